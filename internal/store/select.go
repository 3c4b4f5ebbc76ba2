//go:build cgo

package store

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
)

// from returns the FROM and WHERE clauses of a selection. More conditions may follow, each after AND.
func from(s query.Selection) string {
	conditions := []string{fmt.Sprintf("time >= %d AND time < %d", s.From.UnixMilli(), s.To.UnixMilli())}
	table := eventsView
	switch {
	case s.Scope == query.Pageviews && !s.Bots:
		table = pageviewsTable
	case s.Scope == query.Beacons:
		conditions = append(conditions, fmt.Sprintf("scope > %d", scopeCode(query.Everything)))
	case s.Scope != query.Everything:
		conditions = append(conditions, fmt.Sprintf("scope = %d", scopeCode(s.Scope)))
	}
	if !s.Bots {
		conditions = append(conditions, "bot = 0")
	}
	for _, filter := range s.Filters {
		conditions = append(conditions, "("+condition(filter, s.Pages)+")")
	}
	for _, word := range s.Search {
		conditions = append(conditions, "("+search(word)+")")
	}
	return " FROM " + table + " WHERE " + strings.Join(conditions, " AND ")
}

// idText is the SQL for event_id.
const idText = "translate(to_base64(from_hex(printf('%012x%02x%016x', time, id_high, id_low))), '+/', '-_')"

// single returns the SQL for a field that has at most one value, or false for a field of the extra column.
func single(field string) (string, bool) {
	if field == event.IDField {
		return idText, true
	}
	return textColumn(field), slices.Contains(textFields[:], field)
}

// entryStart returns what comes before each of a field's values in the extra column.
func entryStart(field string) string { return entryMark + marksReplaced(field) + valueMark }

func marksReplaced(text string) string { return string(withoutMarks([]byte(text))) }

func condition(filter query.Filter, pages query.PageRules) string {
	if filter.Operator == query.Contains {
		if column, ok := single(filter.Field); ok {
			return holds(column, filter.Values[0])
		}
		return extraHolds(entryStart(filter.Field), filter.Values[0])
	}
	anyOf := strings.Join(alternatives(filter, pages), " OR ")
	if filter.Operator == query.IsNot {
		return "(" + anyOf + ") IS NOT TRUE"
	}
	return anyOf
}

// alternatives returns conditions of which one is true if the filter's field has any of its values.
func alternatives(filter query.Filter, pages query.PageRules) []string {
	column, isSingle := single(filter.Field)
	start := entryStart(filter.Field)
	conditions := []string{"false"}
	for _, value := range filter.Values {
		switch {
		case value == "" && isSingle:
			conditions = append(conditions, column+" IS NULL")
		case value == "":
			conditions = append(conditions, "extra IS NULL OR NOT contains(extra, "+duck.Text(start)+")")
		case filter.Field == event.IDField:
			if id, ok := event.ParseID([]byte(value)); ok {
				k := keyOf(id)
				conditions = append(conditions, fmt.Sprintf("time = %d AND id_high = %d AND id_low = %d", k.time, k.high, k.low))
			}
		case filter.Field == query.PageField && slices.ContainsFunc(pages, func(r query.PageRule) bool { return r.String() == value }):
			conditions = append(conditions, column+" = "+duck.Text(value), pageName(pages)+" = "+duck.Text(value))
		case isSingle:
			conditions = append(conditions, column+" = "+duck.Text(value))
		default:
			conditions = append(conditions, "contains(extra, "+duck.Text(start+marksReplaced(value)+entryMark)+")")
		}
	}
	return conditions
}

// holds is true where a text holds a word in any case.
func holds(text, word string) string {
	return "regexp_matches(" + text + ", " + duck.Text("(?i)"+regexp.QuoteMeta(word)) + ")"
}

// extraHolds is true where the extra column has a value that follows start and holds a word in any case.
func extraHolds(start, word string) string {
	pattern := regexp.QuoteMeta(start) + "[^" + entryMark + "]*(?i:" + regexp.QuoteMeta(marksReplaced(word)) + ")"
	return "regexp_matches(extra, " + duck.Text(pattern) + ")"
}

func search(word string) string {
	conditions := []string{extraHolds(valueMark, word)}
	for _, field := range textFields {
		conditions = append(conditions, holds(textColumn(field), word))
	}
	return strings.Join(conditions, " OR ")
}

// pageName returns the SQL for a page's name under the rules.
func pageName(pages query.PageRules) string {
	page := textColumn(query.PageField)
	if len(pages) == 0 {
		return page
	}
	sql := "CASE"
	for _, rule := range pages {
		sql += " WHEN regexp_full_match(" + page + ", " + duck.Text(rule.Regexp()) + ") THEN " + duck.Text(rule.String())
	}
	return sql + " ELSE " + page + " END"
}
