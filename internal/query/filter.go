package query

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Operator is how a filter compares.
type Operator int

const (
	// Is keeps events in which the field has any of the values. An empty value stands for a missing field.
	Is Operator = iota
	// IsNot keeps exactly the events that Is would not, so also those that lack the field.
	IsNot
	// Contains keeps events in which a value of the field holds the filter's one value, in any case.
	Contains
)

// Filter is a condition on one field. It has at least one value.
type Filter struct {
	Field    string
	Operator Operator
	Values   []string
}

// ParseFilter reads FIELD:is:VALUE, FIELD:not:VALUE, FIELD:contains:TEXT, FIELD:any:A|B or FIELD:none:A|B.
// The first operator ends the field's name, so both name and value may hold colons.
func ParseFilter(text string) (Filter, error) {
	if !utf8.ValidString(text) {
		return Filter{}, fmt.Errorf("filter %.80q is not UTF-8", text)
	}
	for at, c := range text {
		if c != ':' {
			continue
		}
		word, value, found := strings.Cut(text[at+1:], ":")
		if !found {
			break
		}
		filter := Filter{Field: text[:at], Values: []string{value}}
		switch word {
		case "is":
		case "not":
			filter.Operator = IsNot
		case "any":
			filter.Values = splitAlternatives(value)
		case "none":
			filter.Operator, filter.Values = IsNot, splitAlternatives(value)
		case "contains":
			if filter.Operator = Contains; value == "" {
				return Filter{}, fmt.Errorf("filter %.80q has no text to look for", text)
			}
		default:
			continue
		}
		return filter, CheckField(filter.Field)
	}
	return Filter{}, fmt.Errorf("filter %.80q has no operator: write FIELD:is:VALUE, or use not, contains, any or none", text)
}

// splitAlternatives splits at each |. A backslash makes the | or backslash after it plain.
func splitAlternatives(text string) []string {
	var values []string
	var value []byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '|':
			values, value = append(values, string(value)), value[:0]
		case c == '\\' && i+1 < len(text) && (text[i+1] == '|' || text[i+1] == '\\'):
			i++
			value = append(value, text[i])
		default:
			value = append(value, c)
		}
	}
	return append(values, string(value))
}
