package esquery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
)

// Aggregate takes two rounds. The first finds which values lead, and the second measures those rows on every shard.
// In one round, each shard would report only its own leaders, and the counts would come out low.
func (b *Backend) Aggregate(ctx context.Context, selection query.Selection, groupings ...query.Grouping) ([]query.Result, error) {
	fields := []string{query.VisitorField}
	for _, grouping := range groupings {
		fields = append(append(fields, grouping.By...), grouping.Metric)
	}
	results := make([]query.Result, len(groupings))
	err := b.inquire(ctx, selection, fields, func(q *inquiry) (err error) {
		groups := make([]*group, len(groupings))
		for i, grouping := range groupings {
			if groups[i], err = q.newGroup(grouping); err != nil {
				return err
			}
		}
		if err := q.findLeaders(ctx, groups); err != nil {
			return err
		}
		var questions []question
		for _, g := range groups {
			questions = append(questions, g.questions()...)
		}
		err = q.ask(ctx, questions...)
		for i, g := range groups {
			results[i] = g.result()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// group is one grouping and its result so far.
type group struct {
	query.Grouping
	q *inquiry
	// indices and counted leave out the events that have no valid sample of the metric.
	indices []string
	counted object

	// candidates are the rows that may lead, with their counts so far. Their values were found in the places seenIn.
	candidates map[string]*query.Row
	seenIn     []place

	rows    []query.Row
	missing query.Row
}

func (q *inquiry) newGroup(grouping query.Grouping) (*group, error) {
	g := &group{Grouping: grouping, q: q, indices: q.indices, counted: all(), candidates: map[string]*query.Row{}}
	if g.Metric == "" {
		return g, nil
	}
	g.indices, g.counted = nil, within(g.Metric, object{"gte": 0, "lte": query.MaxTiming})
	places := q.mapped(g.Metric)
	for _, p := range places {
		if p.numeric {
			g.indices = append(g.indices, p.indices...)
		}
	}
	if len(places) > 0 && len(g.indices) == 0 {
		return nil, fmt.Errorf("%w: no index maps %.80q as a number: add it to the output's numeric_fields", query.ErrInvalid, g.Metric)
	}
	return g, nil
}

// questions returns those that fill the group's rows.
func (g *group) questions() []question {
	switch {
	case len(g.By) > 0:
		return g.byValues()
	case len(g.Times) > 0:
		starts := make([]any, len(g.Times))
		for i, t := range g.Times {
			starts[i] = milliseconds(t)
		}
		return g.bySpans(starts, func(spans []object) object {
			return object{"date_range": object{"field": event.TimeField, "format": timeFormat, "ranges": spans}}
		})
	case len(g.Ranges) > 0:
		starts := make([]any, len(g.Ranges))
		for i, value := range g.Ranges {
			starts[i] = value
		}
		return g.bySpans(starts, func(spans []object) object { return object{"range": object{"field": g.Metric, "ranges": spans}} })
	default:
		g.rows = make([]query.Row, 1)
		return []question{g.one(all(), &g.rows[0])}
	}
}

// one measures the events that meet a condition.
func (g *group) one(condition object, row *query.Row) question {
	return question{
		indices: g.indices, rows: 1, aggregation: g.measured(object{"filter": all(g.counted, condition)}),
		answer: func(a bucket) { g.fill(row, a) },
	}
}

// several measures the buckets of an aggregation, each into the row that find returns.
func (g *group) several(indices []string, rows int, condition, aggregation object, find func(position int, b bucket) *query.Row) question {
	return question{indices: indices, rows: rows, aggregation: where(all(g.counted, condition), g.measured(aggregation)), answer: func(a bucket) {
		for position, b := range a.inner() {
			if row := find(position, b); row != nil {
				g.fill(row, b)
			}
		}
	}}
}

// bySpans spells out each bucket, so that time zones follow alogd's rules and not those of the node's Java.
func (g *group) bySpans(starts []any, aggregate func(spans []object) object) (questions []question) {
	g.rows = make([]query.Row, len(starts))
	spans, rows := make([]object, len(starts)), map[any]*query.Row{}
	for i, start := range starts {
		key := strconv.Itoa(i)
		spans[i], rows[key] = object{"key": key, "from": start}, &g.rows[i]
		if i > 0 {
			spans[i-1]["to"] = start
		}
	}
	for part := range slices.Chunk(spans, maxRows) {
		questions = append(questions, g.several(g.indices, len(part), nil, aggregate(part), func(_ int, b bucket) *query.Row { return rows[b.Key] }))
	}
	return questions
}

func (g *group) byValues() []question {
	g.rows = g.leaders()
	questions := []question{g.one(g.keyed(make([]string, len(g.By))), &g.missing)}
	var plain, others []*query.Row
	for i := range g.rows {
		if len(g.seenIn) == 1 && g.q.gathered(g.By[0], g.rows[i].Keys[0]) == nil {
			plain = append(plain, &g.rows[i])
		} else {
			others = append(others, &g.rows[i])
		}
	}
	for part := range slices.Chunk(plain, maxRows) {
		questions = append(questions, g.inOnePlace(g.seenIn[0], part))
	}
	for part := range slices.Chunk(others, maxRows) {
		conditions := make([]object, len(part))
		for i, row := range part {
			conditions[i] = g.keyed(row.Keys)
		}
		questions = append(questions, g.several(g.indices, len(part), nil, eachOf(conditions), func(i int, _ bucket) *query.Row { return part[i] }))
	}
	return questions
}

// inOnePlace is the usual case. It looks at an event once, where eachOf would test it for every row.
func (g *group) inOnePlace(p place, rows []*query.Row) question {
	values, byValue := make([]string, len(rows)), map[string]*query.Row{}
	for i, row := range rows {
		values[i], byValue[row.Keys[0]] = p.prefix+row.Keys[0], row
	}
	aggregation := object{"terms": object{"field": p.name, "include": values, "size": len(values)}}
	return g.several(common(g.indices, p.indices), len(rows), p.guard, aggregation, func(_ int, b bucket) *query.Row { return byValue[p.valueOf(b.Key)] })
}

// keyed returns the condition for the events of a row.
func (g *group) keyed(keys []string) object {
	conditions := make([]object, len(keys))
	for i, key := range keys {
		if conditions[i] = g.q.gathered(g.By[i], key); conditions[i] == nil {
			conditions[i] = g.q.is(g.By[i], key)
		}
	}
	return all(conditions...)
}

func (g *group) result() query.Result {
	if len(g.By) == 0 {
		return query.Result{Rows: g.rows}
	}
	rows := slices.DeleteFunc(g.rows, func(row query.Row) bool { return row.Count == 0 })
	return query.Result{Rows: largest(rows, g.Limit), Missing: g.missing}
}

func largest(rows []query.Row, limit int) []query.Row {
	slices.SortFunc(rows, func(a, b query.Row) int { return cmp.Or(cmp.Compare(b.Count, a.Count), slices.Compare(a.Keys, b.Keys)) })
	return rows[:min(len(rows), limit)]
}
