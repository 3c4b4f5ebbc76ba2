//go:build cgo

package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/store/duck"
	"github.com/alogd/alogd/sink"
)

// Write adds the events that the store does not hold yet, in one transaction. They are synced and visible when it returns.
func (s *Store) Write(ctx context.Context, batch event.Batch) error {
	if len(batch) == 0 {
		return nil
	}
	var outcome sink.BatchError
	entries := distinctEntries(batch)
	err := s.transact(ctx, s.writing, func(conn *duck.Conn) (err error) {
		if entries, err = dropStored(ctx, conn, entries); err != nil {
			return err
		}
		outcome.Refused, err = insert(conn, batch, entries)
		return err
	})
	if err != nil {
		return s.explain("write to the store", err)
	}
	s.restrictLog()
	s.repeats.Add(int64(len(batch) - len(entries)))
	return outcome.OrNil()
}

// Repeats returns how many of the events written were already there.
func (s *Store) Repeats() int64 { return s.repeats.Load() }

// entry is an event of the batch being written.
type entry struct {
	key
	position int
}

func compareKeys(a, b key) int {
	if a.time != b.time {
		return cmp.Compare(a.time, b.time)
	}
	return cmp.Or(cmp.Compare(a.high, b.high), cmp.Compare(a.low, b.low))
}

// distinctEntries returns the first event with each id, oldest first.
func distinctEntries(batch event.Batch) []entry {
	entries := make([]entry, len(batch))
	for position, e := range batch {
		entries[position] = entry{keyOf(e.ID()), position}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(compareKeys(a.key, b.key), a.position-b.position) })
	return slices.CompactFunc(entries, func(a, b entry) bool { return a.key == b.key })
}

// dropStored removes the entries that the store holds. An index of ids would grow with history, and DuckDB
// keeps indices in memory. But an id holds its time, so only the rows of the same times need be read.
func dropStored(ctx context.Context, conn *duck.Conn, entries []entry) ([]entry, error) {
	if err := loadWanted(ctx, conn, entries); err != nil {
		return nil, err
	}
	stored := make([]bool, len(entries))
	sql := "SELECT place FROM (" + rowsNear(entries, eventsView, "time, id_high, id_low") + ") JOIN wanted USING (time, id_high, id_low)"
	if err := conn.Query(ctx, sql, func(row duck.Row) { stored[row.Int(0)] = true }); err != nil {
		return nil, err
	}
	fresh := entries[:0]
	for place, e := range entries {
		if !stored[place] {
			fresh = append(fresh, e)
		}
	}
	return fresh, nil
}

// loadWanted puts the entries' keys and places in the connection's temporary table "wanted".
func loadWanted(ctx context.Context, conn *duck.Conn, entries []entry) error {
	if err := conn.Exec(ctx, "CREATE TEMP TABLE wanted ("+keyDefinition+", place BIGINT)"); err != nil {
		return err
	}
	wanted, err := conn.NewAppender("wanted")
	if err != nil {
		return err
	}
	defer wanted.Close()
	for place, e := range entries {
		setKey(wanted, e.key)
		wanted.SetInt(numberColumn, int64(place))
		if err := wanted.EndRow(); err != nil {
			return err
		}
	}
	return wanted.Flush()
}

// rowsNear returns a query for the rows in the entries' spans. Each span is a scan of its own, which skips all other row groups.
func rowsNear(entries []entry, table, columns string) string {
	var scans []string
	for _, s := range spans(entries) {
		scans = append(scans, fmt.Sprintf("SELECT %s FROM %s WHERE time BETWEEN %d AND %d", columns, table, s.first, s.last))
	}
	return strings.Join(scans, " UNION ALL ")
}

// span is a range of times, both ends included.
type span struct{ first, last int64 }

const (
	maxSpans = 16
	// minGap is the least time, in milliseconds, that is worth the cost of another span.
	minGap = 10 * 60 * 1000
)

// spans covers the times of sorted entries, leaving out the widest gaps between them.
// A stray event from last year thus adds a millisecond to the search, not a year.
func spans(entries []entry) []span {
	gap := func(i int) int64 { return entries[i].time - entries[i-1].time }
	var cuts []int
	for i := 1; i < len(entries); i++ {
		if gap(i) >= minGap {
			cuts = append(cuts, i)
		}
	}
	slices.SortFunc(cuts, func(a, b int) int { return cmp.Compare(gap(b), gap(a)) })
	cuts = append(cuts[:min(len(cuts), maxSpans-1)], len(entries))
	slices.Sort(cuts)
	result, start := make([]span, len(cuts)), 0
	for i, end := range cuts {
		result[i], start = span{entries[start].time, entries[end-1].time}, end
	}
	return result
}

// minShare is how many events make it worth another core to split them into columns.
const minShare = 4096

// insert makes the rows in up to two shares at once, and adds them in order.
func insert(conn *duck.Conn, batch event.Batch, entries []entry) (refused []sink.Failure, err error) {
	var shares []*share
	for part := range slices.Chunk(entries, max(minShare, (len(entries)+1)/2)) {
		next := &share{entries: part, tables: map[string]*duck.Appender{}}
		for _, name := range allTables() {
			if next.tables[name], err = conn.NewAppender(name); err != nil {
				return nil, err
			}
			defer next.tables[name].Close()
		}
		shares = append(shares, next)
	}
	var workers errgroup.Group
	for _, s := range shares {
		workers.Go(func() error { return s.makeRows(batch) })
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	for _, s := range shares {
		refused = append(refused, s.refused...)
		for _, table := range s.tables {
			if err := table.Flush(); err != nil {
				return nil, err
			}
		}
	}
	return refused, nil
}

// share is one goroutine's part of a batch.
type share struct {
	entries []entry
	tables  map[string]*duck.Appender
	refused []sink.Failure
}

func (s *share) makeRows(batch event.Batch) error {
	row := newEncoder()
	for _, e := range s.entries {
		if err := row.split(batch[e.position]); err != nil {
			s.refused = append(s.refused, sink.Failure{Position: e.position, Err: err})
		} else if err := row.appendTo(s.tables, e.key, batch[e.position]); err != nil {
			return err
		}
	}
	return nil
}
