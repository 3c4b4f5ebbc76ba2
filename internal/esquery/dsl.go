package esquery

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// object is a part of a request. Users' text enters one only as a JSON string, or through literal.
type object = map[string]any

// all ignores nil conditions.
func all(conditions ...object) object {
	conditions = slices.DeleteFunc(slices.Clone(conditions), func(c object) bool { return c == nil })
	switch len(conditions) {
	case 0:
		return object{"match_all": object{}}
	case 1:
		return conditions[0]
	}
	return object{"bool": object{"filter": conditions}}
}

// anyOf ignores nil conditions.
func anyOf(conditions ...object) object {
	conditions = slices.DeleteFunc(slices.Clone(conditions), func(c object) bool { return c == nil })
	switch len(conditions) {
	case 0:
		return object{"match_none": object{}}
	case 1:
		return conditions[0]
	}
	return object{"bool": object{"should": conditions, "minimum_should_match": 1}}
}

func not(condition object) object { return object{"bool": object{"must_not": condition}} }

func exists(field string) object { return object{"exists": object{"field": field}} }

func terms(field string, values []string) object { return object{"terms": object{field: values}} }

func within(field string, bounds object) object { return object{"range": object{field: bounds}} }

// matches takes an expression in Lucene's syntax, which must match the whole value.
func matches(field, expression string) object {
	return object{"regexp": object{field: object{"value": expression, "flags": "NONE"}}}
}

// literal returns the expression for a text.
func literal(text string) string {
	var expression strings.Builder
	for _, c := range text {
		if strings.ContainsRune(`\.?+*|{}[]()"#@&<>~^$`, c) {
			expression.WriteByte('\\')
		}
		expression.WriteRune(c)
	}
	return expression.String()
}

// holding returns the expression for the values that hold a text in any case. The
// cases are spelt out, since case_insensitive fails on a field that has only doc values.
func holding(text string) string {
	var expression strings.Builder
	for _, c := range text {
		cases := string(c)
		for other := unicode.SimpleFold(c); other != c; other = unicode.SimpleFold(other) {
			cases += string(other)
		}
		if cases == string(c) {
			expression.WriteString(literal(cases))
		} else {
			expression.WriteString("[" + cases + "]")
		}
	}
	return ".*" + expression.String() + ".*"
}

const timeFormat = "epoch_millis"

// milliseconds writes a time in timeFormat. No event is older than 1970, and not every release reads such a time.
func milliseconds(t time.Time) string { return strconv.FormatInt(max(t.UnixMilli(), 0), 10) }
