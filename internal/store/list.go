//go:build cgo

package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
)

// Events lists events, newest first. The cursor is the id of the last event shown.
func (s *Store) Events(ctx context.Context, listing query.Listing) (query.Page, error) {
	selected, remaining := from(listing.Selection), ""
	if listing.Cursor != "" {
		id, ok := event.ParseID([]byte(listing.Cursor))
		if !ok {
			return query.Page{}, fmt.Errorf("%w: cursor %.40q is not the next of an earlier page", query.ErrInvalid, listing.Cursor)
		}
		k := keyOf(id)
		remaining = fmt.Sprintf(" AND time <= %[1]d AND (time < %[1]d OR id_high < %[2]d OR id_high = %[2]d AND id_low < %[3]d)", k.time, k.high, k.low)
	}
	var page query.Page
	err := s.transact(ctx, s.reading, func(conn *duck.Conn) error {
		if listing.Count {
			if err := conn.Query(ctx, "SELECT count(*)"+selected, func(row duck.Row) { page.Total = row.Int(0) }); err != nil {
				return err
			}
		}
		if listing.Limit == 0 {
			return nil
		}
		// Finding the keys first reads the wide columns for the rows of the page alone.
		var entries []entry
		sql := fmt.Sprintf("SELECT %s%s%s ORDER BY time DESC, id_high DESC, id_low DESC LIMIT %d", keyColumns, selected, remaining, listing.Limit+1)
		err := conn.Query(ctx, sql, func(row duck.Row) { entries = append(entries, entry{readKey(row), len(entries)}) })
		if err != nil || len(entries) == 0 {
			return err
		}
		if len(entries) > listing.Limit {
			entries = entries[:listing.Limit]
			page.Next = entries[len(entries)-1].id().String()
		}
		slices.Reverse(entries)
		page.Events, err = fetch(ctx, conn, entries)
		return err
	})
	return page, s.explain("list events in the store", err)
}

// fetch returns the event of each sorted entry, at the entry's position.
func fetch(ctx context.Context, conn *duck.Conn, entries []entry) ([][]byte, error) {
	if err := loadWanted(ctx, conn, entries); err != nil {
		return nil, err
	}
	events := make([][]byte, len(entries))
	var times event.TimeWriter
	var buffer []byte
	sql := "SELECT " + eventColumns() + " FROM (" + rowsNear(entries, "*") + ") SEMI JOIN wanted USING (time, id_high, id_low)"
	err := conn.Query(ctx, sql, func(row duck.Row) {
		place, _ := slices.BinarySearchFunc(entries, readKey(row), func(e entry, k key) int { return compareKeys(e.key, k) })
		buffer = appendEvent(buffer[:0], row, &times)
		events[entries[place].position] = slices.Clone(buffer)
	})
	return events, err
}
