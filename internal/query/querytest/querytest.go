// Package querytest holds the tests that every query.Backend must pass, and the naive backend that they compare it with.
package querytest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"
	_ "time/tzdata" // the tests must not depend on the machine's zone files

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
)

const tolerance = 0.02

// Subject is a backend that holds the given events and no others.
type Subject struct {
	Backend query.Backend
	// EstimatesVisitors allows Row.Visitors to be 2% off.
	EstimatesVisitors bool
}

type suite struct {
	Subject
	events event.Batch
	naive  *Naive
}

// Run tests the contract. It calls load once.
func Run(t *testing.T, load func(t *testing.T, events event.Batch) Subject) {
	events := Events()
	s := suite{load(t, events), events, NewNaive(events)}
	t.Run("scopes", s.scopes)
	t.Run("breakdowns", s.breakdowns)
	t.Run("time zones", s.timeZones)
	t.Run("filters", s.filters)
	t.Run("search", s.search)
	t.Run("page rules", s.pageRules)
	t.Run("timings", s.timings)
	t.Run("listing", s.listing)
	t.Run("empty range", s.emptyRange)
	t.Run("cancellation", s.cancellation)
}

// whole selects both stretches, without bots.
func whole(scope query.Scope) query.Selection {
	return query.Selection{From: spring, To: autumn.Add(stretch), Scope: scope}
}

func by(limit int, fields ...string) query.Grouping {
	return query.Grouping{By: fields, Limit: limit, Visitors: true}
}

// compare checks the subject's answer against the naive one, which it returns.
func (s suite) compare(t *testing.T, selection query.Selection, groupings ...query.Grouping) []query.Result {
	t.Helper()
	want, err := s.naive.Aggregate(t.Context(), selection, groupings...)
	require.NoError(t, err)
	got, err := s.Backend.Aggregate(t.Context(), selection, groupings...)
	require.NoError(t, err)
	require.Len(t, got, len(want))
	for i, g := range groupings {
		where := fmt.Sprintf("grouping %d (by %q, metric %q) of %+v", i, g.By, g.Metric, selection)
		require.Len(t, got[i].Rows, len(want[i].Rows), where)
		for j := range want[i].Rows {
			s.compareRow(t, want[i].Rows[j], got[i].Rows[j], fmt.Sprintf("row %d of %s", j, where))
		}
		s.compareRow(t, want[i].Missing, got[i].Missing, "the missing values of "+where)
	}
	return want
}

func (s suite) compareRow(t *testing.T, want, got query.Row, where string) {
	t.Helper()
	for i, percentile := range want.Percentiles {
		require.InDelta(t, percentile, got.Percentiles[i], tolerance*percentile, "p%d in %s", query.Percents[i], where)
	}
	got.Percentiles = want.Percentiles
	if s.EstimatesVisitors {
		require.InDelta(t, want.Visitors, got.Visitors, tolerance*float64(want.Visitors), "visitors in %s", where)
		got.Visitors = want.Visitors
	}
	require.Equal(t, want, got, where)
}

// count compares a selection's totals, and returns its size.
func (s suite) count(t *testing.T, selection query.Selection) int64 {
	t.Helper()
	return s.compare(t, selection, query.Grouping{Visitors: true, Seen: true})[0].Rows[0].Count
}

func (s suite) scopes(t *testing.T) {
	for _, scope := range query.Scopes() {
		selection := whole(scope)
		people := s.count(t, selection)
		selection.Bots = true
		assert.Greater(t, s.count(t, selection), people, scope)
	}
	edges := whole(query.Pageviews).Where(filter(t, "site:is:edge.example"))
	assert.EqualValues(t, 28, s.count(t, edges))
	edges.From, edges.To = spring.Add(12*time.Hour), spring.Add(12*time.Hour+time.Millisecond)
	assert.EqualValues(t, 1, s.count(t, edges), "From is included")
	edges.From, edges.To = spring, edges.From
	assert.EqualValues(t, 1, s.count(t, edges), "To is not")
}

func (s suite) breakdowns(t *testing.T) {
	for _, limit := range []int{1, 10, 70, 1000} {
		overview := []query.Grouping{{Visitors: true}}
		for _, field := range query.Dimensions() {
			overview = append(overview, by(limit, field))
		}
		s.compare(t, whole(query.Pageviews), overview...)
	}
	for _, field := range []string{"site", "type", "status", "size", "arg_t", "arg_title", "arg_task", "arg_tag", "arg_题", "arg_后", "tags", "cookie_uid", "level", "retries", "fields.env", "message", "absent"} {
		t.Run(field, func(t *testing.T) { s.compare(t, whole(query.Everything), by(20, field)) })
	}
	errors := by(10, query.ErrorField)
	errors.Seen = true
	s.compare(t, whole(query.Errors), errors)
	s.compare(t, whole(query.CustomEvents), by(8, query.CategoryField, query.ActionField, query.LabelField), by(100, query.CategoryField, query.LabelField))
	s.compare(t, whole(query.Beacons), query.Grouping{By: []string{"visitor"}, Limit: 30}, by(5, "arg_task", "country"))
}

// timeZones also counts the events by the label that a clock in the zone gives them, which owes nothing to query.Interval.
func (s suite) timeZones(t *testing.T) {
	layouts := map[query.Interval]string{query.Hour: "2006-01-02 15 -0700", query.Day: time.DateOnly, query.Month: "2006-01"}
	for _, name := range []string{"UTC", "America/New_York", "America/Havana", "Europe/Berlin", "Atlantic/Azores", "Asia/Kathmandu", "Pacific/Kiritimati"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		check := func(interval query.Interval, from, to time.Time) {
			selection := query.Selection{From: from, To: to, Scope: query.Pageviews}
			starts, ok := interval.Starts(from, to, zone, 1000)
			require.True(t, ok)
			want, got := map[string]int64{}, map[string]int64{}
			for _, r := range s.naive.selected(selection) {
				want[r.time.In(zone).Format(layouts[interval])]++
			}
			for i, row := range s.compare(t, selection, query.Grouping{Times: starts, Visitors: true})[0].Rows {
				if row.Count > 0 {
					got[starts[i].In(zone).Format(layouts[interval])] = row.Count
				}
			}
			assert.Equal(t, want, got, "by %s in %s", interval, name)
		}
		for _, start := range []time.Time{spring, autumn} {
			check(query.Hour, start.Add(100*time.Minute), start.Add(stretch-100*time.Minute))
			check(query.Day, start.Add(100*time.Minute), start.Add(stretch-100*time.Minute))
		}
		check(query.Day, spring, autumn.Add(stretch))
		check(query.Month, spring, autumn.Add(stretch))
	}
}

func filter(t *testing.T, text string) query.Filter {
	t.Helper()
	parsed, err := query.ParseFilter(text)
	require.NoError(t, err)
	return parsed
}

func (s suite) filters(t *testing.T) {
	all := whole(query.Everything)
	size := s.count(t, all)
	for _, text := range []string{
		"page:is:/pricing", "page:not:/pricing", "page:is:", "page:not:", "page:is:/首页", "page:contains:DOCS", "page:contains:.",
		"country:any:US|DE", "country:any:US|", "country:none:US|DE", "country:not:US", "source:is:", "size:is:43", "type:is:log",
		"arg_title:is:" + awkward, "arg_title:contains:100% _*?.(X)|", `arg_title:contains:" \ `, "arg_title:contains:首页",
		"arg_task:is:test", "arg_task:not:test", "arg_task:any:test|Checkout", "arg_task:is:", "arg_task:contains:CHECK", "arg_task:is:" + awkward,
		"arg_tag:is:b", "arg_tag:not:b", "arg_tag:contains:C", "tags:is:prefetch", "cookie_uid:is:u1",
		"level:is:warn", "retries:is:3", "fields.env:is:prod", "message:is:upstream is slow", "message:contains:refused by up",
		"event_id:is:" + string(s.events[len(s.events)-1].IDText()),
	} {
		t.Run(text, func(t *testing.T) {
			kept := s.count(t, all.Where(filter(t, text)))
			assert.True(t, 0 < kept && kept < size, "the case tells nothing: it keeps %d of %d", kept, size)
		})
	}
	for _, text := range []string{
		"absent:is:x", "absent:contains:x", "page:is:/PRICING", "page:is:/pric", "page:contains:p_icing", "page:contains:p*g", "arg_task:is:tes",
		"arg_task:contains:u1", "size:is:many", "event_id:is:x", "fields:contains:" + Secret,
	} {
		t.Run(text, func(t *testing.T) { assert.Zero(t, s.count(t, all.Where(filter(t, text)))) })
	}
	assert.Equal(t, size, s.count(t, all.Where(filter(t, "absent:not:x"))))
	several := whole(query.Pageviews).Where(filter(t, "site:is:shop.example"), filter(t, "ua_device:not:tablet"), filter(t, "arg_task:contains:test"))
	s.compare(t, several, query.Grouping{Visitors: true}, by(10, "page"), by(10, "ua_browser"), by(10, "cookie_uid"))
}

func (s suite) search(t *testing.T) {
	for _, c := range []struct {
		found bool
		words []string
	}{
		{true, []string{"upstream"}}, {true, []string{"UPSTREAM", "refused"}}, {true, []string{"is slow"}}, {true, []string{"失败"}},
		{true, []string{"typeerror"}}, {true, []string{"checkout"}}, {true, []string{"pricing", "firefox"}}, {true, []string{"prod"}},
		{true, []string{"ool.jav"}}, {true, []string{"_*?.(x)|"}},
		{false, []string{"upstream", "pricing"}}, {false, []string{"slow is"}}, {false, []string{"arg_task"}}, {false, []string{"level"}},
		{false, []string{Secret}}, {false, []string{Secret[:4]}}, {false, []string{"user_token"}},
	} {
		t.Run(fmt.Sprint(c.words), func(t *testing.T) {
			selection := whole(query.Everything)
			selection.Search = c.words
			assert.Equal(t, c.found, s.count(t, selection) > 0)
		})
	}
}

func (s suite) pageRules(t *testing.T) {
	selection := whole(query.Pageviews)
	for _, pattern := range []string{"/item/:id", "/item/1*", "/item/:id/reviews", "/docs/*", "/a.b(*", "/unused/:x"} {
		rule, err := query.ParsePageRule(pattern)
		require.NoError(t, err)
		selection.Pages = append(selection.Pages, rule)
	}
	rows := s.compare(t, selection, by(100, "page"), by(3, "page"), query.Grouping{By: []string{"page"}, Limit: 4, Metric: "arg_drt"})[0].Rows
	assert.Len(t, rows, 12)
	for _, text := range []string{"page:is:/item/:id", "page:not:/item/:id", "page:is:/item/1*", "page:any:/docs/*|/pricing|", "page:is:/item/7/reviews", "page:contains:item/1"} {
		filtered := selection.Where(filter(t, text))
		assert.Positive(t, s.count(t, filtered), text)
		s.compare(t, filtered, by(10, "page"))
	}
}

func (s suite) timings(t *testing.T) {
	selection := whole(query.Beacons)
	selection.To = spring.Add(stretch)
	days, _ := query.Day.Starts(selection.From, selection.To.Add(24*time.Hour), time.UTC, 10)
	for _, metric := range query.Metrics() {
		field := metric.Field()
		s.compare(t, selection,
			query.Grouping{Metric: field, Visitors: true}, query.Grouping{Metric: field, Ranges: metric.Ranges()}, query.Grouping{Metric: field, Times: days},
			query.Grouping{Metric: field, By: []string{"page"}, Limit: 6}, query.Grouping{Metric: field, By: []string{"ua_browser"}, Limit: 10})
	}
	edges := s.compare(t, selection.Where(filter(t, "site:is:edge.example")), query.Grouping{Metric: "arg_drt"})[0].Rows[0]
	assert.Equal(t, query.Row{Count: 4, Percentiles: [...]float64{12.5, 800, 1000, 1000}}, edges, "only 0, 12.5, 800 and 1e3 are valid")
}

func (s suite) listing(t *testing.T) {
	all := whole(query.Everything)
	all.Bots = true
	s.comparePages(t, all, 1000)
	s.comparePages(t, all.Where(filter(t, "site:is:edge.example")), 4)
	s.comparePages(t, whole(query.Errors).Where(filter(t, "ua_os:is:iOS")), 25)

	page, err := s.Backend.Events(t.Context(), query.Listing{Selection: all, Count: true})
	require.NoError(t, err)
	assert.EqualValues(t, len(s.events), page.Total)
	assert.Empty(t, page.Events)
	_, err = s.Backend.Events(t.Context(), query.Listing{Selection: all, Limit: 1, Cursor: "' nonsense"})
	assert.ErrorIs(t, err, query.ErrInvalid)
}

// comparePages reads all pages, and expects each event once, newest first, with the members it was written with.
func (s suite) comparePages(t *testing.T, selection query.Selection, limit int) {
	t.Helper()
	var want, got, times []string
	for _, r := range s.naive.selected(selection) {
		text, _ := canonical(t, r.json)
		want = append(want, text)
	}
	for listing := (query.Listing{Selection: selection, Limit: limit, Count: true}); len(got) <= len(want); {
		page, err := s.Backend.Events(t.Context(), listing)
		require.NoError(t, err)
		require.EqualValues(t, len(want), page.Total)
		require.LessOrEqual(t, len(page.Events), limit)
		for _, object := range page.Events {
			text, at := canonical(t, object)
			got, times = append(got, text), append(times, at)
		}
		if listing.Cursor = page.Next; page.Next == "" {
			break
		}
		require.NotEmpty(t, page.Events)
	}
	slices.Reverse(times)
	assert.True(t, slices.IsSorted(times), "the newest comes first")
	require.Greater(t, len(want), limit)
	require.Equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))
}

func canonical(t *testing.T, text []byte) (sorted, timestamp string) {
	t.Helper()
	var decoded object
	require.NoError(t, json.Unmarshal(text, &decoded))
	encoded, err := json.Marshal(decoded)
	require.NoError(t, err)
	return string(encoded), fmt.Sprint(decoded[event.TimeField])
}

func (s suite) emptyRange(t *testing.T) {
	selection := query.Selection{From: spring.AddDate(0, 1, 0), To: spring.AddDate(0, 1, 2), Scope: query.Pageviews}
	days, _ := query.Day.Starts(selection.From, selection.To, time.UTC, 10)
	s.compare(t, selection, query.Grouping{Visitors: true, Seen: true}, by(10, "page"), query.Grouping{Times: days, Visitors: true},
		query.Grouping{Metric: "arg_drt"}, query.Grouping{Metric: "arg_drt", Ranges: []float64{0, 1}})
	page, err := s.Backend.Events(t.Context(), query.Listing{Selection: selection, Limit: 10, Count: true})
	require.NoError(t, err)
	assert.Empty(t, page.Events)
	assert.Zero(t, page.Total)
	assert.Empty(t, page.Next)
}

func (s suite) cancellation(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, err := s.Backend.Aggregate(ctx, whole(query.Everything), query.Grouping{})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	_, err = s.Backend.Events(ctx, query.Listing{Selection: whole(query.Everything), Limit: 1})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}
