package api

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/alogd/alogd/internal/query"
)

const defaultRows = 100

type breakdownRow struct {
	Value string `json:"value"`
	counts
}

type reason struct {
	Reason      string `json:"reason"`
	Count       int64  `json:"count"`
	Explanation string `json:"explanation"`
}

type missing struct {
	counts
	Reasons []reason `json:"reasons,omitempty"`
}

type breakdown struct {
	By      string         `json:"by"`
	Scope   query.Scope    `json:"scope"`
	Rows    []breakdownRow `json:"rows"`
	More    bool           `json:"more"`
	Missing missing        `json:"missing"`
}

// topRows asks for one row more than will be shown, to tell whether there are more.
func topRows(limit int, fields ...string) query.Grouping {
	return query.Grouping{By: fields, Limit: limit + 1, Visitors: true}
}

// shown converts the first rows, and reports whether there are more.
func shown[T any](rows []query.Row, limit int, convert func(query.Row) T) ([]T, bool) {
	converted := make([]T, min(len(rows), limit))
	for i := range converted {
		converted[i] = convert(rows[i])
	}
	return converted, len(rows) > limit
}

func (s *server) breakdown(ctx context.Context, r *request) (any, error) {
	field, err := r.field("by")
	if err != nil {
		return nil, err
	}
	limit, err := r.limit(1, defaultRows)
	if err != nil {
		return nil, err
	}
	format, err := choice(r, "format", "json", "csv")
	if err != nil {
		return nil, err
	}
	selection := r.in(defaultScope(field))
	results, err := s.backend.Aggregate(ctx, selection, topRows(limit, field))
	if err != nil {
		return nil, err
	}
	answer, err := s.breakdownOf(ctx, selection, field, limit, results[0])
	if format == "csv" {
		return http.HandlerFunc(answer.serveCSV), err
	}
	return answer, err
}

// defaultScope makes a breakdown by a property of pageviews add up to the summary, and any other one show all there is.
func defaultScope(field string) query.Scope {
	ofPageviews := append(query.Dimensions(), query.SiteField, query.VisitorField, "arg_page", "arg_title", "arg_referrer")
	if slices.Contains(ofPageviews, field) || strings.HasPrefix(field, "ua_") || strings.HasPrefix(field, "arg_utm_") {
		return query.Pageviews
	}
	return query.Everything
}

func (s *server) breakdownOf(ctx context.Context, selection query.Selection, field string, limit int, result query.Result) (answer breakdown, err error) {
	answer = breakdown{By: field, Scope: selection.Scope, Missing: missing{counts: countsOf(result.Missing)}}
	answer.Rows, answer.More = shown(result.Rows, limit, func(row query.Row) breakdownRow { return breakdownRow{row.Keys[0], countsOf(row)} })
	if field == query.PageField && selection.Scope != query.Everything && result.Missing.Count > 0 {
		answer.Missing.Reasons, err = s.whyNoPage(ctx, selection, result.Missing.Count)
	}
	return answer, err
}

func (s *server) whyNoPage(ctx context.Context, selection query.Selection, total int64) ([]reason, error) {
	const fix = " Use alogd's tracker with data-auto, or send the page parameter."
	withReferer, err := s.total(ctx, selection.Where(
		query.Filter{Field: query.PageField, Values: []string{""}},
		query.Filter{Field: query.RefererField, Operator: query.IsNot, Values: []string{"", "-"}},
	), query.Grouping{})
	originOnly := min(withReferer.Count, total) // more may have arrived since the total was counted
	return slices.DeleteFunc([]reason{
		{"origin_only", originOnly, "The beacon named no page, and a browser tells another host only the origin of the page." + fix},
		{"no_referer", total - originOnly, "The beacon named no page, and came without a Referer header." + fix},
	}, func(r reason) bool { return r.Count == 0 }), err
}

// serveCSV ends with a row for the missing values, if there are any.
func (b breakdown) serveCSV(w http.ResponseWriter, _ *http.Request) {
	startDownload(w, "breakdown.csv", csvType)
	text := appendCSV([]byte(byteOrderMark), b.By, "count", "visitors")
	for _, row := range append(b.Rows, breakdownRow{counts: b.Missing.counts}) {
		if row.Count > 0 {
			text = appendCSV(text, row.Value, strconv.FormatInt(row.Count, 10), strconv.FormatInt(row.Visitors, 10))
		}
	}
	_, _ = w.Write(text) // nothing more can be told to a client that went away
}

// table is the answer of a route that lists groups beside their totals.
type table[T any] struct {
	counts
	Rows []T  `json:"rows"`
	More bool `json:"more"`
}

// tableOf lists the events that lack all the fields as a row like any other, with empty keys.
func tableOf[T any](ctx context.Context, s *server, r *request, scope query.Scope, fields []string, convert func(query.Row) T) (any, error) {
	limit, err := r.limit(1, defaultRows)
	if err != nil {
		return nil, err
	}
	grouping := topRows(limit, fields...)
	grouping.Seen = scope == query.Errors
	results, err := s.backend.Aggregate(ctx, r.selection.In(scope), query.Grouping{Visitors: true}, grouping)
	if err != nil {
		return nil, err
	}
	rows, unnamed := results[1].Rows, results[1].Missing
	if unnamed.Count > 0 {
		unnamed.Keys = make([]string, len(fields))
		rows = append(rows, unnamed)
		slices.SortStableFunc(rows, func(a, b query.Row) int { return int(b.Count - a.Count) })
	}
	answer := table[T]{counts: countsOf(results[0].Rows[0])}
	answer.Rows, answer.More = shown(rows, limit, convert)
	return answer, nil
}

type errorGroup struct {
	Message string `json:"message"`
	counts
	FirstSeen string `json:"first_seen"`
	LastSeen  string `json:"last_seen"`
}

func (s *server) errorGroups(ctx context.Context, r *request) (any, error) {
	return tableOf(ctx, s, r, query.Errors, []string{query.ErrorField}, func(row query.Row) errorGroup {
		return errorGroup{row.Keys[0], countsOf(row), r.format(row.First), r.format(row.Last)}
	})
}

type customEvent struct {
	Category string `json:"category"`
	Action   string `json:"action"`
	Label    string `json:"label"`
	counts
}

func (s *server) customEvents(ctx context.Context, r *request) (any, error) {
	fields := []string{query.CategoryField, query.ActionField, query.LabelField}
	return tableOf(ctx, s, r, query.CustomEvents, fields, func(row query.Row) customEvent {
		return customEvent{row.Keys[0], row.Keys[1], row.Keys[2], countsOf(row)}
	})
}
