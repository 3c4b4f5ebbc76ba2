package querytest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
)

// Naive is a backend that looks at every event for every question. It spells
// the definitions out again, so that it can tell when a real backend departs from them.
type Naive struct {
	records []record // newest first
}

type record struct {
	json   []byte
	time   time.Time
	values map[string][]string
}

// NewNaive returns a backend that holds the events.
func NewNaive(events event.Batch) *Naive {
	n := new(Naive)
	for _, e := range events {
		decoder := json.NewDecoder(bytes.NewReader(e.JSON))
		decoder.UseNumber()
		var object map[string]any
		if err := decoder.Decode(&object); err != nil {
			panic(err) // an event is always JSON
		}
		r := record{json: e.JSON, time: e.Time(), values: map[string][]string{}}
		for name, value := range object {
			r.add(name, value)
		}
		if hits := r.values["arg_t"]; len(hits) > 1 {
			r.values["arg_t"] = hits[:1]
		}
		n.records = append(n.records, r)
	}
	slices.SortStableFunc(n.records, func(a, b record) int { return b.time.Compare(a.time) })
	return n
}

func (r record) add(name string, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			r.add(name, item)
		}
	case map[string]any:
		for key, item := range value {
			r.add(name+"."+key, item)
		}
	default:
		text := fmt.Sprint(value)
		if value != nil && text != "" && !strings.Contains("."+name+".", ".user_token.") && !slices.Contains(r.values[name], text) {
			r.values[name] = append(r.values[name], text)
		}
	}
}

func (r record) first(field string) string { return append(slices.Clip(r.values[field]), "")[0] }

func (r record) inScope(scope query.Scope) bool {
	hit := r.first("arg_t")
	beacon := r.first("type") == "web" && strings.HasSuffix(r.first("url"), ".gif") && hit != "" && !slices.Contains(r.values["tags"], "prefetch")
	wanted := map[query.Scope]string{query.Beacons: hit, query.Pageviews: "pageview", query.CustomEvents: "event", query.Errors: "exception"}
	return scope == query.Everything || beacon && hit == wanted[scope]
}

// named returns a field's values as groups show them, or one empty value if it has none.
func (r record) named(field string, rules query.PageRules) []string {
	if len(r.values[field]) == 0 {
		return []string{""}
	}
	for _, rule := range rules {
		if field == "page" && fits(rule.String(), r.first(field)) {
			return []string{rule.String()}
		}
	}
	return r.values[field]
}

func fits(rule, page string) bool {
	switch {
	case rule == "":
		return page == ""
	case rule[0] == '*':
		return fits(rule[1:], page) || page != "" && fits(rule, page[1:])
	case strings.HasPrefix(rule, "/:"):
		end := func(path string) int { return 1 + strings.IndexByte(path[1:]+"/", '/') }
		return strings.HasPrefix(page, "/") && end(page) > 1 && fits(rule[end(rule):], page[end(page):])
	}
	return page != "" && page[0] == rule[0] && fits(rule[1:], page[1:])
}

func anyHolds(values []string, word string) bool {
	return slices.ContainsFunc(values, func(value string) bool { return strings.Contains(strings.ToLower(value), strings.ToLower(word)) })
}

func (r record) passes(filter query.Filter, rules query.PageRules) bool {
	if filter.Operator == query.Contains {
		return anyHolds(r.values[filter.Field], filter.Values[0])
	}
	values := slices.Concat(r.values[filter.Field], r.named(filter.Field, rules))
	has := slices.ContainsFunc(values, func(value string) bool { return slices.Contains(filter.Values, value) })
	return has == (filter.Operator == query.Is)
}

func (r record) mentions(word string) bool {
	for field, values := range r.values {
		if field != "@timestamp" && field != "event_id" && anyHolds(values, word) {
			return true
		}
	}
	return false
}

func (n *Naive) selected(s query.Selection) []record {
	return slices.DeleteFunc(slices.Clone(n.records), func(r record) bool {
		return r.time.Before(s.From) || !r.time.Before(s.To) || !r.inScope(s.Scope) || !s.Bots && r.first("ua_device") == "bot" ||
			slices.ContainsFunc(s.Filters, func(f query.Filter) bool { return !r.passes(f, s.Pages) }) ||
			slices.ContainsFunc(s.Search, func(word string) bool { return !r.mentions(word) })
	})
}

// Events lists events. Its cursor is a position.
func (n *Naive) Events(ctx context.Context, listing query.Listing) (query.Page, error) {
	var page query.Page
	records := n.selected(listing.Selection)
	if listing.Count {
		page.Total = int64(len(records))
	}
	start, err := strconv.Atoi(cmp.Or(listing.Cursor, "0"))
	if err != nil || start < 0 || start > len(records) {
		return page, fmt.Errorf("%w: bad cursor", query.ErrInvalid)
	}
	end := min(start+listing.Limit, len(records))
	for _, r := range records[start:end] {
		page.Events = append(page.Events, r.json)
	}
	if start < end && end < len(records) {
		page.Next = strconv.Itoa(end)
	}
	return page, ctx.Err()
}

// Aggregate groups events. Its percentiles are exact.
func (n *Naive) Aggregate(ctx context.Context, selection query.Selection, groupings ...query.Grouping) ([]query.Result, error) {
	selected := n.selected(selection)
	results := make([]query.Result, len(groupings))
	for i, g := range groupings {
		records := slices.DeleteFunc(slices.Clone(selected), func(r record) bool { return g.Metric != "" && r.timing(g.Metric) < 0 })
		if len(g.By) > 0 {
			results[i] = groupByFields(records, g, selection.Pages)
		} else {
			results[i] = groupByBuckets(records, g)
		}
	}
	return results, ctx.Err()
}

var decimal = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// timing returns -1 if there is no valid one.
func (r record) timing(field string) float64 {
	value, err := strconv.ParseFloat(r.first(field), 64)
	if err != nil || !decimal.MatchString(r.first(field)) || value > float64(time.Hour.Milliseconds()) {
		return -1
	}
	return value
}

func groupByBuckets(records []record, g query.Grouping) (result query.Result) {
	buckets := make([][]record, max(1, len(g.Times), len(g.Ranges)))
	for _, r := range records {
		i := len(buckets) - 1
		for i > 0 && (len(g.Times) > 0 && r.time.Before(g.Times[i]) || len(g.Ranges) > 0 && r.timing(g.Metric) < g.Ranges[i]) {
			i--
		}
		buckets[i] = append(buckets[i], r)
	}
	for _, bucket := range buckets {
		result.Rows = append(result.Rows, measure(bucket, g))
	}
	return result
}

func groupByFields(records []record, g query.Grouping, rules query.PageRules) (result query.Result) {
	groups, keysOf := map[string][]record{}, map[string][]string{}
	for _, r := range records {
		combinations := [][]string{nil}
		for _, field := range g.By {
			var longer [][]string
			for _, keys := range combinations {
				for _, value := range r.named(field, rules) {
					longer = append(longer, append(slices.Clip(keys), value))
				}
			}
			combinations = longer
		}
		for _, keys := range combinations {
			name := fmt.Sprintf("%q", keys)
			groups[name], keysOf[name] = append(groups[name], r), keys
		}
	}
	for name, group := range groups {
		if row := measure(group, g); strings.Join(keysOf[name], "") == "" {
			result.Missing = row
		} else {
			row.Keys = keysOf[name]
			result.Rows = append(result.Rows, row)
		}
	}
	slices.SortFunc(result.Rows, func(a, b query.Row) int { return cmp.Or(cmp.Compare(b.Count, a.Count), slices.Compare(a.Keys, b.Keys)) })
	result.Rows = result.Rows[:min(len(result.Rows), g.Limit)]
	return result
}

func measure(records []record, g query.Grouping) query.Row {
	row := query.Row{Count: int64(len(records))}
	if len(records) == 0 {
		return row
	}
	if g.Seen {
		row.First, row.Last = records[len(records)-1].time, records[0].time
	}
	if g.Visitors {
		visitors := map[string]bool{}
		for _, r := range records {
			visitors[r.first("visitor")] = true
		}
		maps.DeleteFunc(visitors, func(visitor string, _ bool) bool { return visitor == "" })
		row.Visitors = int64(len(visitors))
	}
	if g.Metric != "" && len(g.Ranges) == 0 {
		var samples []float64
		for _, r := range records {
			samples = append(samples, r.timing(g.Metric))
		}
		slices.Sort(samples)
		for i, percent := range query.Percents {
			row.Percentiles[i] = samples[int(math.Ceil(float64(len(samples)*percent)/100))-1]
		}
	}
	return row
}
