package esquery

import (
	"math"
	"strconv"
	"strings"

	"github.com/alogd/alogd/event"
)

// place is one way in which indices hold the values of a field. A field may have several: its mapping
// can differ from day to day, and what a mapping does not take is in the overflow.
//
// Its methods return nil for a condition that nothing can meet.
type place struct {
	name    string
	indices []string
	// guard leaves out the documents in which name means something else. It may be nil.
	guard   object
	numeric bool
	// prefix comes before each value, in the overflow.
	prefix string
	// text names the field that holds the words of the values, if there is one.
	text string
}

func (p place) present() object {
	switch {
	case p.prefix != "":
		// The prefix ends in =, and > is the next character.
		return all(p.guard, within(p.name, object{"gt": p.prefix, "lt": strings.TrimSuffix(p.prefix, "=") + ">"}))
	case p.numeric:
		return all(p.guard, exists(p.name))
	default:
		return all(p.guard, exists(p.name), not(terms(p.name, []string{""})))
	}
}

// stored returns those of the values that can be here, as they would be.
func (p place) stored(values []string) (stored []string) {
	for _, value := range values {
		if value != "" && (!p.numeric || isNumber(value)) {
			stored = append(stored, p.prefix+value)
		}
	}
	return stored
}

func isNumber(text string) bool {
	number, err := strconv.ParseFloat(text, 64)
	return err == nil && event.IsNumber([]byte(text)) && math.Abs(number) <= math.MaxFloat32
}

func (p place) equal(values []string) object {
	if stored := p.stored(values); len(stored) > 0 {
		return all(p.guard, terms(p.name, stored))
	}
	return nil
}

func (p place) matching(expression string) object {
	if p.numeric {
		return nil
	}
	return all(p.guard, matches(p.name, literal(p.prefix)+expression))
}

// holding finds a number only whole. A value that is too long to be kept whole is searched by its words.
func (p place) holding(text string) object {
	switch {
	case p.numeric:
		return p.equal([]string{text})
	case p.text == "":
		return p.matching(holding(text))
	}
	inWords := anyOf(object{"match_phrase": object{p.text: text}}, matches(p.text, holding(text)))
	return anyOf(p.matching(holding(text)), all(p.guard, not(exists(p.name)), inWords))
}

// valueOf returns the value that a bucket's key stands for.
func (p place) valueOf(key any) string {
	switch key := key.(type) {
	case string:
		return strings.TrimPrefix(key, p.prefix)
	case float64:
		return strconv.FormatFloat(key, 'f', -1, 64)
	}
	return ""
}

// anywhere returns the condition that one of the places meets a test.
func anywhere(places []place, test func(place) object) object {
	conditions := make([]object, len(places))
	for i, p := range places {
		conditions[i] = test(p)
	}
	return anyOf(conditions...)
}
