package esquery

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/alogd/alogd/internal/query"
)

const (
	// shardValues is how many values each shard puts forward, beyond the limit. A value can be
	// overlooked only if it is outside that many on the shards that hold most of its events.
	shardValues = 2000
	// spareRows are measured beyond the limit, since the first round's counts may be low enough to change the order.
	spareRows = 10
	// combinationPage is how many combinations of several fields one search lists.
	combinationPage = 5000
	// maxCandidates bounds the memory for them.
	maxCandidates = 100_000
)

// findLeaders gives the groups that are by fields their candidates.
func (q *inquiry) findLeaders(ctx context.Context, groups []*group) error {
	var questions []question
	for _, g := range groups {
		switch {
		case len(g.By) == 1:
			for _, p := range q.places(g.By[0]) {
				questions = append(questions, g.leadingIn(p))
			}
		case len(g.By) > 1:
			if err := g.listCombinations(ctx, g.indices, nil); err != nil {
				return err
			}
		}
	}
	return q.ask(ctx, questions...)
}

// leadingIn leaves out the pages that rules gather.
func (g *group) leadingIn(p place) question {
	size := g.Limit + spareRows
	leading := object{"field": p.name, "size": size, "shard_size": size + shardValues}
	condition := all(g.counted, p.guard, not(g.q.fits(g.q.rulesOf(g.By[0]))))
	if p.prefix != "" {
		leading["include"], condition = literal(p.prefix)+".+", all(condition, p.present())
	}
	return question{indices: common(g.indices, p.indices), aggregation: where(condition, object{"terms": leading}), answer: func(a bucket) {
		for _, b := range a.inner() {
			g.propose([]string{p.valueOf(b.Key)}, b.Count)
		}
		if len(a.inner()) > 0 {
			g.seenIn = append(g.seenIn, p)
		}
	}}
}

// listCombinations goes through every combination of the fields' values, for each way that the indices map them.
// chosen holds the places of the first fields, with no name for a field that those indices lack.
// It does not see the overflow, where the fields that are grouped together never are.
func (g *group) listCombinations(ctx context.Context, indices []string, chosen []place) error {
	if len(indices) == 0 {
		return nil
	}
	if len(chosen) == len(g.By) {
		return g.readCombinations(ctx, indices, chosen)
	}
	for _, p := range g.q.mapped(g.By[len(chosen)]) {
		if err := g.listCombinations(ctx, common(indices, p.indices), append(slices.Clip(chosen), p)); err != nil {
			return err
		}
		indices = slices.DeleteFunc(slices.Clone(indices), func(index string) bool { return slices.Contains(p.indices, index) })
	}
	return g.listCombinations(ctx, indices, append(slices.Clip(chosen), place{}))
}

func (g *group) readCombinations(ctx context.Context, indices []string, places []place) error {
	var sources []object
	for i, p := range places {
		if p.name != "" {
			sources = append(sources, object{strconv.Itoa(i): object{"terms": object{"field": p.name, "missing_bucket": true}}})
		}
	}
	composite := object{"sources": sources, "size": combinationPage}
	body := object{"size": 0, "track_total_hits": false, "query": all(g.q.selected, g.counted), "aggs": object{"page": object{"composite": composite}}}
	for more := len(sources) > 0; more; {
		reply, err := g.q.search(ctx, indices, body)
		if err != nil {
			return err
		}
		page := reply.Aggregations["page"]
		for _, b := range page.Buckets {
			values, _ := b.Key.(map[string]any)
			keys := make([]string, len(places))
			for i, p := range places {
				keys[i] = g.q.rulesOf(g.By[i]).Name(p.valueOf(values[strconv.Itoa(i)]))
			}
			g.propose(keys, b.Count)
		}
		composite["after"], more = page.AfterKey, len(page.Buckets) == combinationPage
	}
	return nil
}

func (g *group) propose(keys []string, count int64) {
	if strings.Join(keys, "") == "" {
		return
	}
	if len(g.candidates) >= maxCandidates+g.Limit {
		kept := g.likeliest()
		clear(g.candidates)
		for _, row := range kept {
			g.propose(row.Keys, row.Count)
		}
	}
	name := fmt.Sprintf("%q", keys)
	if g.candidates[name] == nil {
		g.candidates[name] = &query.Row{Keys: keys}
	}
	g.candidates[name].Count += count
}

func (g *group) likeliest() []query.Row {
	var rows []query.Row
	for _, row := range g.candidates {
		rows = append(rows, *row)
	}
	return largest(rows, g.Limit+spareRows)
}

// leaders returns the rows to measure, as yet with nothing but their keys.
func (g *group) leaders() (rows []query.Row) {
	for _, row := range g.likeliest() {
		rows = append(rows, query.Row{Keys: row.Keys})
	}
	for _, rule := range g.q.rulesOf(g.By[0]) {
		keys := []string{rule.String()}
		if len(g.By) == 1 && !slices.ContainsFunc(rows, func(row query.Row) bool { return slices.Equal(row.Keys, keys) }) {
			rows = append(rows, query.Row{Keys: keys})
		}
	}
	return rows
}
