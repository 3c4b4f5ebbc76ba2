// Package inboundtest stands in for the pipeline and for peers in tests of the protocols over TCP.
package inboundtest

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/source"
)

// Patience is how long a test waits for what must happen.
const Patience = 30 * time.Second

// Address returns scheme://hosts.
func Address(scheme, hosts string) *url.URL { return &url.URL{Scheme: scheme, Host: hosts} }

// Dial returns a connection that ends with the test, and fails rather than block for ever.
func Dial(t testing.TB, address net.Addr) *net.TCPConn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address.String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(Patience)))
	return conn.(*net.TCPConn)
}

// Send dials and writes data.
func Send(t testing.TB, address net.Addr, data []byte) *net.TCPConn {
	t.Helper()
	conn := Dial(t, address)
	_, err := conn.Write(data)
	require.NoError(t, err)
	return conn
}

// Serve listens on loopback until the test ends. It runs handle for each connection, and then closes it.
func Serve(t testing.TB, handle func(net.Conn)) (address string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// Next returns the next window alone, uncommitted.
func Next(t testing.TB, from source.Source) source.Batch {
	t.Helper()
	batch, err := from.Read(t.Context(), source.Want{Wait: Patience})
	require.NoError(t, err)
	require.NotNil(t, batch.Commit, "no window arrived")
	return batch
}

// Drain reads and commits until the test ends, showing each batch to see first.
func Drain(t testing.TB, from source.Source, see func(source.Batch)) {
	var running sync.WaitGroup
	running.Go(func() {
		for t.Context().Err() == nil {
			if batch, err := from.Read(t.Context(), source.Want{Events: 4096, Bytes: 4 << 20, Wait: time.Second}); err == nil && batch.Commit != nil {
				see(batch)
				_ = batch.Commit(context.Background())
			}
		}
	})
	t.Cleanup(running.Wait)
}

// Collect drains a source, and returns a function that tells the events so far.
func Collect(t testing.TB, from source.Source) func() event.Batch {
	var (
		mu     sync.Mutex
		events event.Batch
	)
	Drain(t, from, func(batch source.Batch) {
		mu.Lock()
		defer mu.Unlock()
		for _, e := range batch.Events {
			e.JSON = bytes.Clone(e.JSON)
			events = append(events, e)
		}
	})
	return func() event.Batch {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(events)
	}
}

// Texts returns one field of each event.
func Texts(events event.Batch, field string) []string {
	var texts []string
	for _, e := range events {
		texts = append(texts, string(e.Get(field).Text(nil)))
	}
	return texts
}

// Witness records what an input logs and refuses.
type Witness struct {
	mu      sync.Mutex
	log     bytes.Buffer
	reasons []string
}

// Logger returns a logger that writes to the witness.
func (w *Witness) Logger() *slog.Logger { return slog.New(slog.NewTextHandler(w, nil)) }

func (w *Witness) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(line)
}

// Refused suits the option of that name.
func (w *Witness) Refused(reason string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reasons = append(w.reasons, reason)
}

// Seen returns the reasons and the log so far.
func (w *Witness) Seen() (reasons []string, log string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.reasons), w.log.String()
}

// RequireRefusal waits for the only refusal, which must have this reason and log these words.
func (w *Witness) RequireRefusal(t testing.TB, reason, words string) {
	t.Helper()
	require.Eventually(t, func() bool { reasons, _ := w.Seen(); return len(reasons) > 0 }, Patience, time.Millisecond)
	reasons, log := w.Seen()
	require.Equal(t, []string{reason}, reasons, log)
	require.Contains(t, log, words)
}
