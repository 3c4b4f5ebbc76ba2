//go:build cgo

package store

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/sink/sinktest"
)

var (
	_ sink.Sink         = (*Store)(nil)
	_ sink.Deduplicator = (*Store)(nil)
)

func openIn(t testing.TB, folder string) *Store {
	t.Helper()
	s, err := New(folder, DefaultOptions(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func everything() query.Selection {
	return query.Selection{From: time.UnixMilli(0), To: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC), Scope: query.Everything, Bots: true}
}

// stored returns every event, newest first.
func stored(t testing.TB, s *Store) [][]byte {
	t.Helper()
	var events [][]byte
	for listing := (query.Listing{Selection: everything(), Limit: 10_000}); ; {
		page, err := s.Events(t.Context(), listing)
		require.NoError(t, err)
		events = append(events, page.Events...)
		if listing.Cursor = page.Next; page.Next == "" {
			return events
		}
	}
}

func TestSinkContract(t *testing.T) {
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		s := openIn(t, t.TempDir())
		return sinktest.Subject{Sink: s, Stored: func() [][]byte { return stored(t, s) }}
	})
}
