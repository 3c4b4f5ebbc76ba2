package api

import (
	"context"
	"time"

	"github.com/alogd/alogd/internal/query"
)

// liveWindow is how recent a pageview must be for its visitor to be live.
const liveWindow = 5 * time.Minute

type counts struct {
	Count    int64 `json:"count"`
	Visitors int64 `json:"visitors"`
}

func countsOf(row query.Row) counts { return counts{row.Count, row.Visitors} }

type totals struct {
	From      string `json:"from"`
	To        string `json:"to"`
	Pageviews int64  `json:"pageviews"`
	Visitors  int64  `json:"visitors"`
	Events    int64  `json:"events"`
	Errors    int64  `json:"errors"`
}

type summary struct {
	totals
	Previous totals `json:"previous"`
	Live     int64  `json:"live"`
}

type point struct {
	Time string `json:"time"`
	counts
}

type series struct {
	Interval query.Interval `json:"interval"`
	Points   []point        `json:"points"`
}

type overview struct {
	Summary    summary              `json:"summary"`
	Series     series               `json:"series"`
	Breakdowns map[string]breakdown `json:"breakdowns"`
}

func (s *server) overview(ctx context.Context, r *request) (any, error) {
	limit, err := r.limit(1, 10)
	if err != nil {
		return nil, err
	}
	interval, starts, err := r.buckets()
	if err != nil {
		return nil, err
	}
	groupings := []query.Grouping{{Visitors: true}, {Times: starts, Visitors: true}}
	for _, field := range query.Dimensions() {
		groupings = append(groupings, topRows(limit, field))
	}
	selection := r.selection.In(query.Pageviews)
	results, err := s.backend.Aggregate(ctx, selection, groupings...)
	if err != nil {
		return nil, err
	}
	answer := overview{Series: r.seriesOf(interval, starts, results[1]), Breakdowns: map[string]breakdown{}}
	for i, field := range query.Dimensions() {
		if answer.Breakdowns[field], err = s.breakdownOf(ctx, selection, field, limit, results[2+i]); err != nil {
			return nil, err
		}
	}
	answer.Summary, err = s.summaryOf(ctx, r, results[0].Rows[0])
	return answer, err
}

func (s *server) summary(ctx context.Context, r *request) (any, error) {
	pageviews, err := s.pageviews(ctx, r.selection)
	if err != nil {
		return nil, err
	}
	return s.summaryOf(ctx, r, pageviews)
}

// summaryOf completes a summary whose pageviews are known.
func (s *server) summaryOf(ctx context.Context, r *request, pageviews query.Row) (answer summary, err error) {
	if answer.totals, err = s.totalsOf(ctx, r, r.selection, pageviews); err != nil {
		return answer, err
	}
	previous := r.selection
	previous.From, previous.To = query.Previous(previous.From, previous.To, r.zone), previous.From
	if pageviews, err = s.pageviews(ctx, previous); err != nil {
		return answer, err
	}
	if answer.Previous, err = s.totalsOf(ctx, r, previous, pageviews); err != nil {
		return answer, err
	}
	answer.Live, err = s.liveVisitors(ctx, r)
	return answer, err
}

func (s *server) totalsOf(ctx context.Context, r *request, selection query.Selection, pageviews query.Row) (totals, error) {
	events, err := s.total(ctx, selection.In(query.CustomEvents), query.Grouping{})
	if err != nil {
		return totals{}, err
	}
	exceptions, err := s.total(ctx, selection.In(query.Errors), query.Grouping{})
	return totals{
		From: r.format(selection.From), To: r.format(selection.To),
		Pageviews: pageviews.Count, Visitors: pageviews.Visitors, Events: events.Count, Errors: exceptions.Count,
	}, err
}

func (s *server) live(ctx context.Context, r *request) (any, error) {
	visitors, err := s.liveVisitors(ctx, r)
	return map[string]int64{"live": visitors}, err
}

func (s *server) liveVisitors(ctx context.Context, r *request) (int64, error) {
	recent := r.selection
	recent.From, recent.To = r.now.Add(-liveWindow), r.now
	pageviews, err := s.pageviews(ctx, recent)
	return pageviews.Visitors, err
}

func (s *server) pageviews(ctx context.Context, selection query.Selection) (query.Row, error) {
	return s.total(ctx, selection.In(query.Pageviews), query.Grouping{Visitors: true})
}

// total answers a grouping that has a single row.
func (s *server) total(ctx context.Context, selection query.Selection, grouping query.Grouping) (query.Row, error) {
	results, err := s.backend.Aggregate(ctx, selection, grouping)
	if err != nil {
		return query.Row{}, err
	}
	return results[0].Rows[0], nil
}

func (s *server) series(ctx context.Context, r *request) (any, error) {
	interval, starts, err := r.buckets()
	if err != nil {
		return nil, err
	}
	results, err := s.backend.Aggregate(ctx, r.in(query.Pageviews), query.Grouping{Times: starts, Visitors: true})
	if err != nil {
		return nil, err
	}
	return r.seriesOf(interval, starts, results[0]), nil
}

func (r *request) seriesOf(interval query.Interval, starts []time.Time, result query.Result) series {
	points := make([]point, len(starts))
	for i, row := range result.Rows {
		points[i] = point{r.format(starts[i]), countsOf(row)}
	}
	return series{interval, points}
}
