package merge

import (
	"regexp"
	"slices"
	"strings"

	"github.com/alogd/alogd/internal/regex"
)

// outline is what matters here of a rule's text: where it captures values and where it uses them.
type outline struct {
	text       string
	references []span
	captures   []span
	// required names the values that every match holds.
	required []string
	// contextual is set when the rule tests its surroundings or repeats a group that holds a reference,
	// so that it must see a value's own characters.
	contextual bool

	at int // how far reading has come
}

// span is a ${name} or a whole (?<name>...) in a rule.
type span struct {
	name       string
	start, end int
	// A joined side touches letters or digits that the rule spells out, so no word ends there.
	joinedLeft, joinedRight bool
}

var (
	arrow         = regexp.MustCompile(`\s+->\s+`)
	referenceHead = regexp.MustCompile(`^(?:\\b)?\$\{(\w+)\}(?:\\b)?`)
	groupHead     = regexp.MustCompile(`^\((?:\?P?<(\w+)>|\?(<?[=!])|\?[a-zA-Z-]*[:>]?)?`)
	quantifier    = regexp.MustCompile(`^(?:[?*+]|\{\d+,?\d*\})[?+]?`)
	// wordAtom is a piece of an expression that can match nothing but word characters.
	wordAtom = regexp.MustCompile(`^(?:\w|\\[dw]|\[(?:\w-\w|\w|\\[dw])+\]|\((?:\?:)?\w+(?:\|\w+)*\))$`)
)

func readOutline(text string) *outline {
	o := &outline{text: text}
	o.required = o.alternatives()
	return o
}

// alternatives reads up to the end of the present group, and returns the names that all its branches require.
func (o *outline) alternatives() []string {
	required := o.sequence()
	for o.at < len(o.text) && o.text[o.at] == '|' {
		o.at++
		other := o.sequence()
		required = slices.DeleteFunc(required, func(name string) bool { return !slices.Contains(other, name) })
	}
	return required
}

func (o *outline) sequence() (required []string) {
	afterWord, afterReference := false, false
	for o.at < len(o.text) && o.text[o.at] != '|' && o.text[o.at] != ')' {
		start, known := o.at, len(o.references)
		names, isReference := o.atom()
		isWord := wordAtom.MatchString(o.text[start:o.at])
		repeat := quantifier.FindString(o.text[o.at:])
		o.at += len(repeat)
		if repeat != "" && len(o.references) > known {
			o.contextual = true
		}
		if repeat == "" || repeat[0] == '+' || repeat[0] == '{' && repeat[1] != '0' {
			required = append(required, names...)
		} else {
			isWord = false // it may match nothing
		}
		if afterReference {
			o.references[known-1].joinedRight = isWord || isReference
		}
		if isReference {
			o.references[known].joinedLeft = afterWord || afterReference
		}
		afterWord, afterReference = isWord, isReference
	}
	return required
}

// atom reads a reference, a group, a class or one token, and returns the names that it requires.
func (o *outline) atom() (required []string, isReference bool) {
	start, rest := o.at, o.text[o.at:]
	if match := referenceHead.FindStringSubmatch(rest); match != nil {
		o.at += len(match[0])
		o.references = append(o.references, span{name: match[1], start: start, end: o.at})
		return match[1:], true
	}
	if head := groupHead.FindStringSubmatch(rest); head != nil {
		o.at += len(head[0])
		required = o.alternatives()
		o.at = min(o.at+1, len(o.text))
		if head[1] != "" {
			o.captures = append(o.captures, span{name: head[1], start: start, end: o.at})
		}
		o.contextual = o.contextual || head[2] != ""
		if strings.HasSuffix(head[2], "!") {
			return nil, false
		}
		return required, false
	}
	token := regex.Token(rest)
	o.contextual = o.contextual || token == `\b` || token == `\B`
	o.at += len(token)
	for inClass := token == "["; inClass && o.at < len(o.text); inClass = token != "]" {
		token = regex.Token(o.text[o.at:])
		o.at += len(token)
	}
	return nil, false
}

// replace returns the rule with each of the spans replaced. A span inside another goes with it.
func (o *outline) replace(spans []span, with func(span) string) string {
	var out strings.Builder
	done := 0
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b span) int { return a.start - b.start }) {
		if s.start >= done {
			out.WriteString(o.text[done:s.start] + with(s))
			done = s.end
		}
	}
	return out.String() + o.text[done:]
}
