//go:build cgo

package store

import (
	"context"
	"fmt"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
)

// oldestPageEvents is as many events as fill a page when they are the size of a beacon.
const oldestPageEvents = 20_000

// Oldest returns a page of the events in a range of time, oldest first. Each page is a short transaction
// of its own, so reading the whole history holds up neither writes nor checkpoints.
func (s *Store) Oldest(ctx context.Context, wanted query.History) (page query.Page, err error) {
	start, selected := wanted.From.UnixMilli(), " FROM "+eventsView+" WHERE true"
	if wanted.Cursor != "" {
		id, ok := event.ParseID([]byte(wanted.Cursor))
		if !ok {
			return page, query.BadCursor(wanted.Cursor)
		}
		k := keyOf(id)
		start = max(start, k.time)
		selected += fmt.Sprintf(" AND (time > %[1]d OR id_high > %[2]d OR id_high = %[2]d AND id_low > %[3]d)", k.time, k.high, k.low)
	}
	err = s.transact(ctx, s.reading, func(conn *duck.Conn) (err error) {
		page.Events, page.Next, err = firstPageOf(ctx, conn, stretches(selected, start, wanted.To.UnixMilli(), "ASC"), "ASC", oldestPageEvents)
		return err
	})
	return page, s.explain("read the store", err)
}
