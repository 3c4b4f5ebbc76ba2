package query

import (
	"context"
	"time"
)

// History asks for the next page of all events from From until before To.
type History struct {
	From, To time.Time
	// Cursor is the Next of the page before, or empty for the first page.
	Cursor string
}

// Archive hands out whole events, oldest first, for a backup or an export.
// Reading to the last page yields each event that was there at the first.
type Archive interface {
	Oldest(ctx context.Context, wanted History) (Page, error)
}
