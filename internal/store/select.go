//go:build cgo

package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
)

// from returns the FROM and WHERE clauses of a selection. More conditions may follow, each after AND.
func from(ctx context.Context, conn *duck.Conn, s query.Selection) (string, error) {
	during := fmt.Sprintf("time >= %d AND time < %d", s.From.UnixMilli(), s.To.UnixMilli())
	conditions := []string{during}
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
	var searches []search
	for _, filter := range s.Filters {
		if filter.Operator == query.Contains {
			searches = append(searches, searchField(filter.Field, filter.Values[0]))
		} else {
			conditions = append(conditions, "("+equality(filter, s.Pages)+")")
		}
	}
	for _, search := range append(searches, searchAll(s.Search)...) {
		condition, err := search.condition(ctx, conn, during)
		if err != nil {
			return "", err
		}
		conditions = append(conditions, "("+condition+")")
	}
	return " FROM " + table + " WHERE " + strings.Join(conditions, " AND "), nil
}

// idText is the SQL for event_id.
const idText = "translate(to_base64(from_hex(printf('%012x%02x%016x', time, id_high, id_low))), '+/', '-_')"

// single returns the SQL for a field that has at most one value, or false for a field of the extra column.
func single(field string) (string, bool) {
	if field == event.IDField {
		return idText, true
	}
	for _, column := range textColumns {
		switch part := slices.Index(column.fields, field); {
		case part >= 0 && len(column.fields) == 1:
			return column.name, true
		case part >= 0:
			return fmt.Sprintf("nullif(split_part(%s, %s, %d), '')", column.name, duck.Text(entryMark), part+1), true
		}
	}
	return "", false
}

// entryStart returns what comes before each of a field's values in the extra column.
func entryStart(field string) string { return entryMark + marksReplaced(field) + valueMark }

func marksReplaced(text string) string { return string(withoutMarks([]byte(text))) }

func equality(filter query.Filter, pages query.PageRules) string {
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
		switch value = marksReplaced(value); {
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
			conditions = append(conditions, "contains(extra, "+duck.Text(start+value+entryMark)+")")
		}
	}
	return conditions
}

// pageName returns the SQL for a page's name under the rules.
func pageName(pages query.PageRules) string {
	page, _ := single(query.PageField)
	if len(pages) == 0 {
		return page
	}
	sql := "CASE"
	for _, rule := range pages {
		sql += " WHEN regexp_full_match(" + page + ", " + duck.Text(rule.Regexp()) + ") THEN " + duck.Text(rule.String())
	}
	return sql + " ELSE " + page + " END"
}
