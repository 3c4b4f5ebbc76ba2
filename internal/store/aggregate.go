//go:build cgo

package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
)

// Aggregate answers the groupings from one snapshot. Counting comes first and settles which rows
// there are; the costly measures are then taken for those rows alone.
func (s *Store) Aggregate(ctx context.Context, selection query.Selection, groupings ...query.Grouping) ([]query.Result, error) {
	results := make([]query.Result, len(groupings))
	err := s.transact(ctx, s.reading, func(conn *duck.Conn) error {
		selected, err := from(ctx, conn, selection)
		if err != nil {
			return err
		}
		for i, grouping := range groupings {
			g := newGroup(grouping, selection.Pages)
			if err := g.count(ctx, conn, selected); err != nil {
				return err
			}
			if g.Metric != "" && len(g.Ranges) == 0 {
				if err := g.findPercentiles(ctx, conn, selected); err != nil {
					return err
				}
			}
			if g.Visitors {
				if err := g.countVisitors(ctx, conn, selected); err != nil {
					return err
				}
			}
			results[i] = g.result()
		}
		return nil
	})
	if err != nil {
		return nil, s.explain("query the store", err)
	}
	return results, nil
}

func (g *group) count(ctx context.Context, conn *duck.Conn, selected string) error {
	names, seen := g.keyNames(), "0::BIGINT, 0::BIGINT"
	if g.Seen {
		seen = "min(time), max(time)"
	}
	sql := fmt.Sprintf("SELECT count(*) AS n, %s, %[2]s FROM %s GROUP BY %[2]s", seen, strings.Join(names, ", "), g.events(selected))
	measure := func(row duck.Row) query.Row {
		if !g.Seen {
			return query.Row{Count: row.Int(0)}
		}
		return query.Row{Count: row.Int(0), First: time.UnixMilli(row.Int(1)).UTC(), Last: time.UnixMilli(row.Int(2)).UTC()}
	}
	const firstKey = 3
	if len(g.By) == 0 {
		return conn.Query(ctx, sql, func(row duck.Row) { g.rows[row.Int(firstKey)] = measure(row) })
	}
	sql += fmt.Sprintf(" ORDER BY coalesce(%s) IS NULL DESC, n DESC, %s NULLS FIRST LIMIT %d",
		strings.Join(names, ", "), strings.Join(names, " NULLS FIRST, "), g.Limit+1)
	var missing query.Row
	err := conn.Query(ctx, sql, func(row duck.Row) {
		measured := measure(row)
		for i := range g.By {
			measured.Keys = append(measured.Keys, string(row.Text(firstKey+i)))
		}
		if strings.Join(measured.Keys, "") == "" {
			missing = measure(row)
		} else if len(g.rows) < g.Limit {
			g.rows = append(g.rows, measured)
		}
	})
	g.rows = append(g.rows, missing)
	return err
}

func (g *group) countVisitors(ctx context.Context, conn *duck.Conn, selected string) error {
	sql := "SELECT place, count(DISTINCT visitor) FROM " + g.placed(selected) + " GROUP BY place"
	return conn.Query(ctx, sql, func(row duck.Row) { g.rows[row.Int(0)].Visitors = row.Int(1) })
}

// findPercentiles counts the samples in bins 1% wide, and answers with the least sample in the bin of each rank.
// DuckDB's own quantiles either keep every sample in memory or promise no bound on the value.
func (g *group) findPercentiles(ctx context.Context, conn *duck.Conn, selected string) error {
	ranks := make([]string, len(query.Percents))
	for i, percent := range query.Percents {
		ranks[i] = fmt.Sprintf("min(least) FILTER (100 * reached >= %d * total)", percent)
	}
	sql := fmt.Sprintf(`SELECT place, %s FROM (
			SELECT place, min(sample) AS least,
				sum(count(*)) OVER (PARTITION BY place ORDER BY min(sample)) AS reached, sum(count(*)) OVER (PARTITION BY place) AS total
			FROM %s GROUP BY place, floor(100 * ln(sample + 1e-300))::INTEGER
		) GROUP BY place`, strings.Join(ranks, ", "), g.placed(selected))
	return conn.Query(ctx, sql, func(row duck.Row) {
		for i := range query.Percents {
			g.rows[row.Int(0)].Percentiles[i] = row.Float(1 + i)
		}
	})
}
