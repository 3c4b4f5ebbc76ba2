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
	switch s.Scope {
	case query.Everything:
	case query.Beacons:
		conditions = append(conditions, fmt.Sprintf("scope > %d", scopeCode(query.Everything)))
	default:
		conditions = append(conditions, fmt.Sprintf("scope = %d", scopeCode(s.Scope)))
		if own := tableOf(s.Scope, false); own == tableOf(s.Scope, s.Bots) {
			table = own
		}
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
	column, part := columnOf(field)
	if part > 0 {
		return fmt.Sprintf("nullif(split_part(%s, %s, %d), '')", column, duck.Text(entryMark), part), true
	}
	return column, column != ""
}

// columnOf returns a field's text column, if it has one. If it shares that column, part counts from 1 to its place in it.
func columnOf(field string) (name string, part int) {
	for _, column := range textColumns {
		switch place := slices.Index(column.fields, field); {
		case place >= 0 && len(column.fields) == 1:
			return column.name, 0
		case place >= 0:
			return column.name, place + 1
		}
	}
	return "", 0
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
	shared, _ := columnOf(filter.Field)
	start := entryStart(filter.Field)
	var conditions []string
	for _, value := range filter.Values {
		switch value = marksReplaced(value); {
		case value == "" && isSingle:
			conditions = append(conditions, column+" IS NULL")
		case value == "":
			conditions = append(conditions, "extra IS NULL OR NOT contains(extra, "+duck.Text(start)+")")
		case filter.Field == event.IDField:
			id, ok := event.ParseID([]byte(value))
			k := keyOf(id)
			conditions = append(conditions, fmt.Sprintf("%t AND time = %d AND id_high = %d AND id_low = %d", ok, k.time, k.high, k.low))
		case filter.Field == query.PageField && slices.ContainsFunc(pages, func(r query.PageRule) bool { return r.String() == value }):
			conditions = append(conditions, column+" = "+duck.Text(value), pageName(pages)+" = "+duck.Text(value))
		case isSingle && shared != column:
			// The first test is far cheaper, and few rows pass it. With AND, DuckDB would choose the order.
			conditions = append(conditions, "CASE WHEN contains("+shared+", "+duck.Text(value)+") THEN "+column+" = "+duck.Text(value)+" END")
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
		sql += " WHEN " + fits(page, rule) + " THEN " + duck.Text(rule.String())
	}
	return sql + " ELSE " + page + " END"
}

// fits is true of a rule's pages. LIKE takes a quarter of a regular expression's time, and can say most rules exactly.
func fits(page string, rule query.PageRule) string {
	text, hasNames := rule.String(), false
	segments := strings.Split(strings.ReplaceAll(text, "*", "%"), "/")
	for i, segment := range segments {
		if query.IsPlaceholder(segment) {
			segments[i], hasNames = "_%", true
		}
	}
	like := page + " LIKE " + duck.Text(strings.Join(segments, "/"))
	switch {
	case strings.ContainsAny(text, "%_") || hasNames && strings.Contains(text, "*"):
		return like + " AND regexp_full_match(" + page + ", " + duck.Text(rule.Regexp()) + ")"
	case hasNames: // a page with no more slashes than the rule has none within a name
		return like + " AND " + page + " NOT LIKE " + duck.Text(strings.Repeat("/%", len(segments)))
	default:
		return like
	}
}
