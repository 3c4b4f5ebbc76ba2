package api

import (
	"context"

	"github.com/alogd/alogd/internal/query"
)

type percentiles struct {
	Count int64    `json:"count"`
	P50   *float64 `json:"p50"`
	P75   *float64 `json:"p75"`
	P95   *float64 `json:"p95"`
	P99   *float64 `json:"p99"`
}

// percentilesOf gives nulls without samples, since zero is a valid timing.
func percentilesOf(row query.Row) percentiles {
	if row.Count == 0 {
		return percentiles{}
	}
	p := row.Percentiles
	return percentiles{row.Count, &p[0], &p[1], &p[2], &p[3]}
}

type metric struct {
	Metric string  `json:"metric"`
	Unit   string  `json:"unit"`
	Good   float64 `json:"good,omitempty"`
	Poor   float64 `json:"poor,omitempty"`
	percentiles
}

func metricOf(m query.Metric, row query.Row) metric {
	return metric{m.Name, m.Unit, m.Good, m.Poor, percentilesOf(row)}
}

func (s *server) performance(ctx context.Context, r *request) (any, error) {
	var groupings []query.Grouping
	for _, m := range query.Metrics() {
		groupings = append(groupings, query.Grouping{Metric: m.Field()})
	}
	results, err := s.backend.Aggregate(ctx, r.selection.In(query.Beacons), groupings...)
	if err != nil {
		return nil, err
	}
	metrics := make([]metric, len(results))
	for i, m := range query.Metrics() {
		metrics[i] = metricOf(m, results[i].Rows[0])
	}
	return map[string][]metric{"metrics": metrics}, nil
}

type trendPoint struct {
	Time string `json:"time"`
	percentiles
}

type timingRow struct {
	Value string `json:"value"`
	percentiles
}

type timings struct {
	metric
	Histogram []query.Bar    `json:"histogram"`
	Interval  query.Interval `json:"interval"`
	Trend     []trendPoint   `json:"trend"`
	Rows      []timingRow    `json:"rows"`
}

func (s *server) timings(ctx context.Context, r *request) (any, error) {
	m := query.MetricNamed(r.values.Get("metric"))
	if m.Name == "" {
		return nil, badRequestf("metric is missing: name a timing, like metric=drt or metric=lcp")
	}
	if err := query.CheckField(m.Field()); err != nil {
		return nil, badRequestf("metric: %w", err)
	}
	interval, starts, err := r.buckets()
	if err != nil {
		return nil, err
	}
	limit, err := r.limit(1, defaultRows)
	if err != nil {
		return nil, err
	}
	groupings := []query.Grouping{{Metric: m.Field()}, {Metric: m.Field(), Ranges: m.Ranges()}, {Metric: m.Field(), Times: starts}}
	if r.values.Get("by") != "" {
		field, err := r.field("by")
		if err != nil {
			return nil, err
		}
		groupings = append(groupings, query.Grouping{Metric: m.Field(), By: []string{field}, Limit: limit})
	}
	results, err := s.backend.Aggregate(ctx, r.selection.In(query.Beacons), groupings...)
	if err != nil {
		return nil, err
	}

	answer := timings{metric: metricOf(m, results[0].Rows[0]), Histogram: m.Histogram(results[1].Rows), Interval: interval, Rows: []timingRow{}}
	for i, row := range results[2].Rows {
		answer.Trend = append(answer.Trend, trendPoint{r.format(starts[i]), percentilesOf(row)})
	}
	if len(results) > 3 {
		answer.Rows, _ = shown(results[3].Rows, limit, func(row query.Row) timingRow { return timingRow{row.Keys[0], percentilesOf(row)} })
	}
	return answer, nil
}
