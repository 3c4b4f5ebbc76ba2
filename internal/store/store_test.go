//go:build cgo

package store

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
	"github.com/alogd/alogd/internal/units"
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

func TestRefusesAFormatItCannotRead(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, openIn(t, folder).Close())
	path := filepath.Join(folder, formatFile)
	for content, want := range map[string]string{"2\n": "run a newer alogd", "junk": "no version"} {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := New(folder, DefaultOptions(), slog.Default())
		assert.ErrorContains(t, err, want)
	}
	require.NoError(t, os.Remove(path))
	_, err := New(folder, DefaultOptions(), slog.Default())
	assert.ErrorContains(t, err, "is missing")
}

func TestRefusesWhatDuckDBCannotUse(t *testing.T) {
	_, err := New(t.TempDir(), Options{Memory: units.MiB}, slog.Default())
	assert.ErrorContains(t, err, "set memory to at least")
	_, err = New(filepath.Join(t.TempDir(), "why?"), DefaultOptions(), slog.Default())
	assert.ErrorContains(t, err, "question mark")
}

func TestFilesAreTheOwnersAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	folder := filepath.Join(t.TempDir(), "it's 100% odd#")
	require.NoError(t, os.Mkdir(folder, 0o755))
	require.NoError(t, openIn(t, folder).Write(t.Context(), sinktest.Events(0, 1)))
	for _, name := range []string{".", formatFile, databaseFile, logFile} {
		info, err := os.Stat(filepath.Join(folder, name))
		require.NoError(t, err)
		assert.Zero(t, info.Mode()&0o077, name)
	}
}

func TestSQLReachesNothingOutside(t *testing.T) {
	s := openIn(t, t.TempDir())
	outside := filepath.Join(t.TempDir(), "outside.csv")
	require.NoError(t, os.WriteFile(outside, []byte("a\n1\n"), 0o600))
	for sql, want := range map[string]string{
		"FROM read_csv('" + outside + "')":     "disabled by configuration",
		"COPY (SELECT 1) TO '" + outside + "'": "disabled by configuration",
		"INSTALL '" + outside + "'":            "disabled",
		"SET autoload_known_extensions = true": "locked",
	} {
		assert.ErrorContains(t, withConn(s.db, func(conn *duck.Conn) error { return conn.Exec(t.Context(), sql) }), want, sql)
	}
}

func TestAQueryEndsWithItsContext(t *testing.T) {
	s := openIn(t, t.TempDir())
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	err := s.transact(ctx, s.reading, func(conn *duck.Conn) error {
		return conn.Exec(ctx, "SELECT sum(hash(range)) FROM range(1000000000000)")
	})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.NoError(t, s.Write(t.Context(), sinktest.Events(0, 1)))
}

func TestAClosedStoreSaysSo(t *testing.T) {
	s := openIn(t, t.TempDir())
	require.NoError(t, s.Close())
	assert.ErrorIs(t, s.Write(t.Context(), sinktest.Events(0, 1)), errClosed)
}
