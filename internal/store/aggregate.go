//go:build cgo

package store

import (
	"context"
	"fmt"
	"strings"

	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
)

// Aggregate answers the groupings from one snapshot. Counting comes first and settles which rows
// there are; the costly measures are then taken for those rows alone.
func (s *Store) Aggregate(ctx context.Context, selection query.Selection, groupings ...query.Grouping) ([]query.Result, error) {
	groups := make([]*group, len(groupings))
	for i, grouping := range groupings {
		groups[i] = newGroup(grouping, selection.Pages)
	}
	err := s.transact(ctx, s.reading, func(conn *duck.Conn) error {
		selected, err := from(ctx, conn, selection)
		if err != nil {
			return err
		}
		for _, step := range []func(context.Context, *duck.Conn, string, []*group) error{countRows, countVisitors, findPercentiles} {
			if err := step(ctx, conn, selected, groups); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, s.explain("query the store", err)
	}
	results := make([]query.Result, len(groups))
	for i, g := range groups {
		results[i] = g.result()
	}
	return results, nil
}

// findPercentiles counts the samples in bins 1% wide, and answers with the least sample in the bin of each rank.
// DuckDB's own quantiles either keep every sample in memory or promise no bound on the value.
func findPercentiles(ctx context.Context, conn *duck.Conn, selected string, groups []*group) error {
	ranks := make([]string, len(query.Percents))
	for i, percent := range query.Percents {
		ranks[i] = fmt.Sprintf("min(least) FILTER (100 * reached >= %d * total)", percent)
	}
	for _, g := range groups {
		if g.Metric == "" || len(g.Ranges) > 0 || g.empty() {
			continue
		}
		sql := fmt.Sprintf(`SELECT place, %s FROM (
				SELECT place, min(sample) AS least,
					sum(count(*)) OVER (PARTITION BY place ORDER BY min(sample)) AS reached, sum(count(*)) OVER (PARTITION BY place) AS total
				FROM %s GROUP BY place, floor(100 * ln(sample + 1e-300))
			) GROUP BY place`, strings.Join(ranks, ", "), g.placed(selected))
		err := conn.Query(ctx, sql, func(row duck.Row) {
			for i := range query.Percents {
				g.rows[row.Int(0)].Percentiles[i] = row.Float(1 + i)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
