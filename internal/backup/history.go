package backup

import (
	"context"
	"io"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/source"
)

// History is a finite source of an archive's events, oldest first.
type History struct {
	archive query.Archive
	wanted  query.History
	// patience is how long the archive may fail, as it does while the server restarts.
	patience time.Duration

	unread  event.Batch
	ended   bool
	failure error
}

// NewHistory returns a source of the events from since until before until. A zero time is no bound.
func NewHistory(archive query.Archive, since, until time.Time) *History {
	if until.IsZero() {
		until = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)
	}
	return &History{archive: archive, wanted: query.History{From: since, To: until}, patience: 30 * time.Second}
}

func (h *History) next(ctx context.Context) (event.Batch, error) {
	page, err := h.archive.Oldest(ctx, h.wanted)
	for failed := time.Now(); err != nil && ctx.Err() == nil && time.Since(failed) < h.patience; {
		time.Sleep(100 * time.Millisecond)
		page, err = h.archive.Oldest(ctx, h.wanted)
	}
	if err != nil {
		return nil, err
	}
	h.wanted.Cursor, h.ended = page.Next, page.Next == ""
	events := make(event.Batch, len(page.Events))
	for i, object := range page.Events {
		events[i].JSON = object
	}
	return events, nil
}

// Read implements source.Source. A lasting failure ends it early, and is left to Err.
func (h *History) Read(ctx context.Context, want source.Want) (source.Batch, error) {
	if len(h.unread) == 0 && !h.ended {
		if h.unread, h.failure = h.next(ctx); h.failure != nil {
			h.ended = true
		}
	}
	count := 0
	for size := 0; count < min(len(h.unread), want.Events) && size < want.Bytes; count++ {
		size += len(h.unread[count].JSON)
	}
	batch := source.Batch{Events: h.unread[:count]}
	if h.unread = h.unread[count:]; len(h.unread) == 0 && h.ended {
		return batch, io.EOF
	}
	return batch, nil
}

// Err returns what ended the source before its last event.
func (h *History) Err() error { return h.failure }

// Close implements source.Source.
func (*History) Close() error { return nil }
