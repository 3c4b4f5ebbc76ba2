//go:build cgo

package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
)

// maxSets keeps the number that tells grouping sets apart within an integer.
const maxSets = 30

// countRows gives each group its rows, with their counts and times.
func countRows(ctx context.Context, conn *duck.Conn, selected string, groups []*group) error {
	var plain []*group
	for _, g := range groups {
		if g.plain() {
			plain = append(plain, g)
		} else if err := countAlone(ctx, conn, selected, g); err != nil {
			return err
		}
	}
	if len(plain) == 1 {
		return countAlone(ctx, conn, selected, plain[0])
	}
	for together := range slices.Chunk(plain, maxSets) {
		if err := countTogether(ctx, conn, selected, together); err != nil {
			return err
		}
	}
	return nil
}

func measures(groups ...*group) string {
	if slices.ContainsFunc(groups, func(g *group) bool { return g.Seen }) {
		return "count(*) AS n, min(time) AS oldest, max(time) AS newest"
	}
	return "count(*) AS n, 0::BIGINT AS oldest, 0::BIGINT AS newest"
}

func countAlone(ctx context.Context, conn *duck.Conn, selected string, g *group) error {
	if g.total() {
		return g.readCounts(ctx, conn, fmt.Sprintf("SELECT %s, 0::BIGINT FROM %s HAVING n > 0", measures(g), g.events(selected)))
	}
	return g.readCounts(ctx, conn, fmt.Sprintf("SELECT %s, %[2]s FROM %s GROUP BY %[2]s", measures(g), strings.Join(g.keyNames(), ", "), g.events(selected)))
}

// countTogether scans and filters the events once for several plain groups.
func countTogether(ctx context.Context, conn *duck.Conn, selected string, groups []*group) error {
	names, keys := make([]string, len(groups)), make([]string, len(groups))
	for i, g := range groups {
		names[i] = fmt.Sprint("key", i)
		keys[i] = g.keys[0] + " AS " + names[i]
	}
	err := conn.Exec(ctx, fmt.Sprintf(
		"CREATE OR REPLACE TEMP TABLE counted AS SELECT %s, GROUPING(%[2]s) AS unused, %[2]s FROM (SELECT time, %s%s) GROUP BY GROUPING SETS (%[2]s)",
		measures(groups...), strings.Join(names, ", "), strings.Join(keys, ", "), selected))
	for i, g := range groups {
		if err == nil {
			// GROUPING has a bit for each key that a row is not grouped by, the first key highest.
			unused := (1<<len(groups) - 1) &^ (1 << (len(groups) - 1 - i))
			err = g.readCounts(ctx, conn, fmt.Sprintf("SELECT n, oldest, newest, %s AS %s FROM counted WHERE unused = %d", names[i], g.keyNames()[0], unused))
		}
	}
	return err
}

// readCounts fills the group's rows from a query for the measures and the keys.
func (g *group) readCounts(ctx context.Context, conn *duck.Conn, sql string) error {
	const firstKey = 3
	measure := func(row duck.Row) query.Row {
		if !g.Seen {
			return query.Row{Count: row.Int(0)}
		}
		return query.Row{Count: row.Int(0), First: time.UnixMilli(row.Int(1)).UTC(), Last: time.UnixMilli(row.Int(2)).UTC()}
	}
	if len(g.By) == 0 {
		return conn.Query(ctx, sql, func(row duck.Row) { g.rows[row.Int(firstKey)] = measure(row) })
	}
	names := g.keyNames()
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
