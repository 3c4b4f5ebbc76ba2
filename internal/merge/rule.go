package merge

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/alogd/alogd/internal/regex"
)

// chain is one pattern: a start rule, middle rules, and an end rule.
type chain struct {
	pattern string
	rules   []*rule
	// names are the chain's captures. A transaction keeps its values in this order.
	names []string
}

func compileChain(pattern string, gaveUp func(error)) (*chain, error) {
	c := &chain{pattern: pattern}
	for _, text := range arrow.Split(strings.TrimSpace(pattern), -1) {
		if text == ".." && len(c.rules) == 0 {
			return nil, errors.New("it begins with .., which needs a rule before it")
		}
		repeats := text == ".."
		if repeats && len(c.rules) > 1 {
			c.rules[len(c.rules)-1].repeats = true
			continue
		}
		if repeats {
			// The start rule again, held to the values that it captured.
			start := c.rules[0].outline
			text = start.replace(start.captures, func(s span) string { return "${" + s.name + "}" })
		}
		r, err := c.compileRule(text, gaveUp)
		if err != nil {
			return nil, err
		}
		r.repeats = repeats
		c.rules = append(c.rules, r)
	}
	if len(c.rules) < 2 {
		return nil, errors.New("it has one rule: write START -> END, with a space on each side of the arrow")
	}
	return c, nil
}

// reach returns the rules that may take the next record of a transaction at step, as a range of c.rules.
func (c *chain) reach(step int) (from, to int) {
	for to = step; to < len(c.rules)-1 && c.rules[to].repeats; {
		to++
	}
	return step, to + 1
}

// rule is one regular expression of a chain, in which ${name} stands for a captured value.
//
// Compiling an expression for each transaction would cost far more than matching it. So a rule with
// one reference is compiled once with a stand-in character there, which replaces the value in the text.
type rule struct {
	*outline
	chain   *chain
	step    int
	repeats bool
	// captured names the rule's own groups.
	captured []string
	// shared serves every transaction. It is nil when the rule has to be compiled with their values.
	shared   *regex.Regex
	compiled map[string]*regex.Regex
	gaveUp   func(error)
	scratch  []byte
}

const (
	// standIn is a code point that Unicode reserves for a program's internal use.
	standIn = "\uFDD0"
	// maxStandIns bounds how often one text is matched; a value that occurs more often gets its own expression.
	maxStandIns = 8
	maxCompiled = 256
)

func (c *chain) compileRule(text string, gaveUp func(error)) (*rule, error) {
	r := &rule{outline: readOutline(text), chain: c, step: len(c.rules), gaveUp: gaveUp, compiled: map[string]*regex.Regex{}}
	for _, reference := range r.references {
		if !slices.Contains(c.names, reference.name) {
			return nil, fmt.Errorf("no earlier rule captures ${%s}: write (?<%[1]s>...) in one", reference.name)
		}
	}
	for _, capture := range r.captures {
		r.captured = append(r.captured, capture.name)
		if !slices.Contains(c.names, capture.name) {
			c.names = append(c.names, capture.name)
		}
	}
	shared, err := regex.Compile(r.replace(r.references, func(span) string { return standIn }), gaveUp)
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), standIn, "${...}"))
	}
	if len(r.references) == 0 || len(r.references) == 1 && len(r.required) == 1 && !r.contextual && r.captured == nil {
		r.shared = shared
	}
	return r, nil
}

func (r *rule) value(values []string, name string) string {
	return values[slices.Index(r.chain.names, name)]
}

// match reports whether the rule takes text for a transaction with these values, and what it captures.
func (r *rule) match(text []byte, values []string) (captures []string, ok bool) {
	expression := r.shared
	if len(r.references) > 0 {
		if matched, decided := r.matchShared(text, values); decided {
			return nil, matched
		}
		if expression = r.compileWith(values); expression == nil {
			return nil, false
		}
	}
	if r.captured == nil {
		return nil, expression.Match(text)
	}
	captures = expression.Capture(text, r.captured)
	return captures, captures != nil
}

func (r *rule) matchShared(text []byte, values []string) (matched, decided bool) {
	reference := r.references[0]
	value := []byte(r.value(values, reference.name))
	if r.shared == nil || len(value) == 0 || bytes.Contains(text, []byte(standIn)) {
		return false, false
	}
	for from, tries := 0, 0; tries < maxStandIns; from++ {
		at := bytes.Index(text[from:], value)
		if at < 0 {
			return false, true
		}
		from += at
		end := from + len(value)
		if !reference.joinedLeft && insideWord(text, from) || !reference.joinedRight && insideWord(text, end) {
			continue
		}
		r.scratch = append(append(append(r.scratch[:0], text[:from]...), standIn...), text[end:]...)
		if tries++; r.shared.Match(r.scratch) {
			return true, true
		}
	}
	return false, false
}

func (r *rule) compileWith(values []string) *regex.Regex {
	text := r.replace(r.references, func(reference span) string {
		value := r.value(values, reference.name)
		quoted := regexp.QuoteMeta(string([]rune(value))) // a byte that is not UTF-8 matches as U+FFFD
		if value != "" && !reference.joinedLeft && isWord(value[0]) {
			quoted = `\b` + quoted
		}
		if value != "" && !reference.joinedRight && isWord(value[len(value)-1]) {
			quoted += `\b`
		}
		return "(?-i:" + quoted + ")"
	})
	expression, known := r.compiled[text]
	if !known {
		var err error
		if expression, err = regex.Compile(text, r.gaveUp); err != nil {
			r.gaveUp(fmt.Errorf("the rule `%s` does not compile with a captured value", r.text))
		}
		if len(r.compiled) >= maxCompiled {
			clear(r.compiled)
		}
		r.compiled[text] = expression
	}
	return expression
}

// insideWord reports whether at lies between two word characters, as it does after the T1 of T12.
func insideWord(text []byte, at int) bool {
	return at > 0 && at < len(text) && isWord(text[at-1]) && isWord(text[at])
}

func isWord(c byte) bool { return c-'0' <= 9 || c|0x20-'a' <= 'z'-'a' || c == '_' }
