// Package brokertest holds what the tests of the Kafka and Redis packages share.
package brokertest

import (
	"bytes"
	"log/slog"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/source"
)

// Patience is how long a test waits for something that must happen.
const Patience = time.Minute

// Quiet returns a logger that drops everything.
func Quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

// URL parses an address.
func URL(t testing.TB, text string) *url.URL {
	t.Helper()
	address, err := url.Parse(text)
	require.NoError(t, err)
	return address
}

// Log records what a logger is given.
type Log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

// Logger returns a logger that writes to l.
func (l *Log) Logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

func (l *Log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Held is batches that were read and are not yet committed.
type Held []source.Batch

// Read takes count records from a source. Like the pipeline, it goes on after an error.
func Read(t testing.TB, from source.Source, count int) (held Held) {
	t.Helper()
	var lastErr error
	for deadline := time.Now().Add(Patience); count > 0; {
		require.True(t, time.Now().Before(deadline), "%d records did not come; the last error: %v", count, lastErr)
		batch, err := from.Read(t.Context(), source.Want{Events: count, Bytes: 4 << 20, Wait: 100 * time.Millisecond})
		if err != nil {
			lastErr = err
			time.Sleep(20 * time.Millisecond)
		} else if batch.Commit != nil {
			held, count = append(held, batch), count-len(batch.Events)-len(batch.Unreadable)
		}
	}
	return held
}

// Events returns copies of the events, which outlast the commit.
func (h Held) Events() (events event.Batch) {
	for _, batch := range h {
		for _, e := range batch.Events {
			e.JSON = bytes.Clone(e.JSON)
			events = append(events, e)
		}
	}
	return events
}

// Unreadable returns the records that were no events.
func (h Held) Unreadable() (records []source.Unreadable) {
	for _, batch := range h {
		records = append(records, batch.Unreadable...)
	}
	return records
}

// Commit commits the batches in order, each at the first attempt.
func (h Held) Commit(t testing.TB) {
	t.Helper()
	for _, batch := range h {
		require.NoError(t, batch.Commit(t.Context()))
	}
}

// Texts returns the events' JSON.
func Texts(events event.Batch) []string {
	texts := make([]string, len(events))
	for i, e := range events {
		texts[i] = string(e.JSON)
	}
	return texts
}

// RequireNothing reads for a while and fails if the source has a record.
func RequireNothing(t testing.TB, from source.Source, wait time.Duration) {
	t.Helper()
	batch, err := from.Read(t.Context(), source.Want{Events: 100, Bytes: 1 << 20, Wait: wait})
	require.NoError(t, err)
	require.Empty(t, Texts(batch.Events))
	require.Empty(t, batch.Unreadable)
}
