//go:build cgo

package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
)

// Events lists events, newest first. The cursor is the id of the last event shown.
func (s *Store) Events(ctx context.Context, listing query.Listing) (query.Page, error) {
	older, end, err := olderThan(listing.Cursor)
	if err != nil {
		return query.Page{}, err
	}
	var page query.Page
	err = s.transact(ctx, s.reading, func(conn *duck.Conn) error {
		selected, err := from(ctx, conn, listing.Selection)
		if err == nil && listing.Count {
			err = conn.Query(ctx, "SELECT count(*)"+selected, func(row duck.Row) { page.Total = row.Int(0) })
		}
		if err != nil || listing.Limit == 0 || listing.Count && page.Total == 0 {
			return err
		}
		parts := stretches(selected+older, listing.From.UnixMilli(), min(end, listing.To.UnixMilli()), "DESC")
		page.Events, page.Next, err = firstPageOf(ctx, conn, parts, "DESC", listing.Limit)
		return err
	})
	return page, s.explain("list events in the store", err)
}

// olderThan returns the condition that a cursor adds to a selection, and the time before which its events lie.
func olderThan(cursor string) (condition string, end int64, err error) {
	if cursor == "" {
		return "", math.MaxInt64, nil
	}
	id, ok := event.ParseID([]byte(cursor))
	if !ok {
		return "", 0, query.BadCursor(cursor)
	}
	k := keyOf(id)
	return fmt.Sprintf(" AND (time < %d OR id_high < %[2]d OR id_high = %[2]d AND id_low < %[3]d)", k.time, k.high, k.low), k.time + 1, nil
}

// stretches cuts a selection into ever longer parts, going through the times from start until end in a direction.
// Asked for the first rows of a whole range, DuckDB reads most of it, which makes an export's cost quadratic.
func stretches(selected string, start, end int64, direction string) (parts []string) {
	const growth = 6
	for length := (10 * time.Minute).Milliseconds(); start < end; length *= growth {
		first, last := start, end
		if direction == "DESC" {
			end = max(start, end-length)
			first = end
		} else {
			start = min(end, start+length)
			last = start
		}
		parts = append(parts, fmt.Sprintf("%s AND time >= %d AND time < %d", selected, first, last))
	}
	return parts
}

// firstPageOf reads the parts of a selection in turn, each in a direction, ASC or DESC, until the page is full.
// It finds the keys first, so that the wide columns are read for the rows of the page alone.
func firstPageOf(ctx context.Context, conn *duck.Conn, parts []string, direction string, limit int) (events [][]byte, next string, err error) {
	var entries []entry
	var size, largest int64
	for ; len(parts) > 0 && next == "" && err == nil; parts = parts[1:] {
		sql := fmt.Sprintf("SELECT %s, bytes%s ORDER BY time %[3]s, id_high %[3]s, id_low %[3]s LIMIT %d", keyColumns, parts[0], direction, limit+1-len(entries))
		err = conn.Query(ctx, sql, func(row duck.Row) {
			if len(entries) == limit || size >= query.MaxPageBytes {
				next = entries[len(entries)-1].id().String()
				return
			}
			entries = append(entries, entry{readKey(row), len(entries)})
			size, largest = size+row.Int(3), max(largest, row.Int(3))
		})
	}
	if err != nil || len(entries) == 0 {
		return nil, "", err
	}
	if direction == "DESC" {
		slices.Reverse(entries)
	}
	events = make([][]byte, len(entries))
	if err = loadWanted(ctx, conn, entries); err == nil {
		err = fetchRows(ctx, conn, entries, events)
	}
	if err == nil && largest > maxRowBytes {
		err = fetchPieces(ctx, conn, entries, events)
	}
	return events, next, err
}

// fetchRows puts together the wanted events that fit a row, each at its entry's position.
func fetchRows(ctx context.Context, conn *duck.Conn, entries []entry, events [][]byte) error {
	decoder := newDecoder()
	sql := fmt.Sprintf("SELECT %s FROM (%s) SEMI JOIN wanted USING (time, id_high, id_low) WHERE bytes <= %d",
		eventColumns(), rowsNear(entries, eventsView, "*"), maxRowBytes)
	return conn.Query(ctx, sql, func(row duck.Row) {
		place, _ := slices.BinarySearchFunc(entries, readKey(row), func(e entry, k key) int { return compareKeys(e.key, k) })
		events[entries[place].position] = decoder.event(row)
	})
}
