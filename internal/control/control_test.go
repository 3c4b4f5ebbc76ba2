package control

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/datadir"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/sink/sinktest"
)

func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

// soleStore stands for a store's file, which only one process may have open.
type soleStore struct {
	isOpen  atomic.Bool
	repeats atomic.Int64

	mu      sync.Mutex
	events  [][]byte
	ids     map[event.ID]bool
	failure error
}

func (s *soleStore) opener(t *testing.T) func() (Store, error) {
	return func() (Store, error) {
		assert.False(t, s.isOpen.Swap(true), "the store was opened twice")
		s.repeats.Store(0)
		return s, nil
	}
}

func (s *soleStore) Write(_ context.Context, batch event.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isOpen.Load() {
		panic("a write to a closed store")
	}
	if s.failure != nil {
		return s.failure
	}
	for _, e := range batch {
		if s.ids[e.ID()] {
			s.repeats.Add(1)
		} else {
			s.ids[e.ID()], s.events = true, append(s.events, e.JSON)
		}
	}
	return nil
}

func (s *soleStore) Oldest(_ context.Context, wanted query.History) (query.Page, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return query.Page{Events: s.events, Next: "after " + wanted.Cursor}, s.failure
}

func (s *soleStore) failWith(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = err
}

func (s *soleStore) Repeats() int64 { return s.repeats.Load() }
func (s *soleStore) Close() error   { s.isOpen.Store(false); return nil }

func newSoleStore() *soleStore { return &soleStore{ids: map[event.ID]bool{}} }

// holdLikeAServer takes the folder for good, and offers its store.
func holdLikeAServer(t *testing.T, path string, store *soleStore) (stop func()) {
	folder, err := Take(t.Context(), path)
	require.NoError(t, err)
	opened, _ := store.opener(t)()
	stopServing, err := Serve(t.Context(), folder, Services{Store: func() (Store, error) { return opened, nil }}, quiet())
	require.NoError(t, err)
	stop = sync.OnceFunc(func() { stopServing(); assert.NoError(t, errors.Join(opened.Close(), folder.Close())) })
	t.Cleanup(stop)
	return stop
}

func newGuest(t *testing.T, path string, store *soleStore) *GuestStore {
	guest := NewGuestStore(path, store.opener(t), quiet())
	t.Cleanup(func() { assert.NoError(t, guest.Close()) })
	return guest
}

func TestAGuestGetsTheHoldersAnswersThroughTheSocket(t *testing.T) {
	path, store, events := t.TempDir(), newSoleStore(), sinktest.Events(0, 5)
	holdLikeAServer(t, path, store)
	guest := newGuest(t, path, store)
	require.NoError(t, guest.Write(t.Context(), events[:3]))
	require.NoError(t, guest.Write(t.Context(), events))
	assert.EqualValues(t, 3, guest.Repeats())
	page, err := guest.Oldest(t.Context(), query.History{Cursor: "x"})
	require.NoError(t, err)
	assert.Equal(t, "after x", page.Next)
	require.Len(t, page.Events, 5)
	assert.Equal(t, events[4].JSON, page.Events[4])

	partial := &sink.BatchError{Retry: []sink.Failure{{Position: 1, Err: errors.New("later")}}, Refused: []sink.Failure{{Position: 4, Err: errors.New("never")}}}
	store.failWith(partial)
	assert.Equal(t, partial, guest.Write(t.Context(), events))
	store.failWith(errors.New("磁盘\r\nis full"))
	assert.EqualError(t, guest.Write(t.Context(), events), "磁盘\r\nis full")
	_, err = guest.Oldest(t.Context(), query.History{})
	assert.EqualError(t, err, "磁盘\r\nis full")
	_, err = guest.Events(t.Context(), query.Listing{})
	assert.ErrorContains(t, err, "use that one's dashboard")
	assert.ErrorContains(t, NewClient(path).callJSON(t.Context(), "/store", []byte("{}\n"), new(writeReply)), "no event")
}

func TestGuestsWriteOnWhileAServerComesAndGoes(t *testing.T) {
	path, store := t.TempDir(), newSoleStore()
	var written atomic.Int64
	var writers sync.WaitGroup
	ctx, stopWriting := context.WithCancel(t.Context())
	defer stopWriting()
	for range 2 {
		guest := newGuest(t, path, store)
		writers.Go(func() {
			for ctx.Err() == nil {
				for batch := sinktest.Events(0, 3); guest.Write(t.Context(), batch) != nil && t.Context().Err() == nil; {
					time.Sleep(pollGap)
				}
				written.Add(3)
			}
		})
	}
	awaitProgress := func() {
		goal := written.Load() + 30
		require.Eventually(t, func() bool { return written.Load() > goal }, time.Minute, time.Millisecond)
	}
	awaitProgress()
	stop := holdLikeAServer(t, path, store)
	awaitProgress()
	stop()
	awaitProgress()
	stopWriting()
	writers.Wait()
	assert.Len(t, store.events, int(written.Load()))
}

func TestAServerIsNotMadeToLetGo(t *testing.T) {
	path := t.TempDir()
	holdLikeAServer(t, path, newSoleStore())
	_, err := Take(t.Context(), path)
	assert.ErrorIs(t, err, datadir.ErrHeld)
	_, err = NewClient(path).Ledger(t.Context())
	assert.ErrorIs(t, err, errNotOffered)
}

func TestAStoreThatFailsToOpenLeavesTheFolderFree(t *testing.T) {
	path, broken := t.TempDir(), errors.New("damaged")
	guest := NewGuestStore(path, func() (Store, error) { return nil, broken }, quiet())
	require.ErrorIs(t, guest.Hold(t.Context()), broken)
	require.NoError(t, guest.Close())
	folder, err := datadir.Lock(path)
	require.NoError(t, err)
	assert.NoError(t, folder.Close())
}

func TestRootStaysOutOfAnotherUsersFolder(t *testing.T) {
	path := t.TempDir()
	holdLikeAServer(t, path, newSoleStore())()
	const nobody = 65534
	givenAway := os.Chown(filepath.Join(path, "run", "lock"), nobody, nobody) == nil && os.Geteuid() == 0
	folder, err := Take(t.Context(), path)
	if givenAway {
		assert.ErrorContains(t, err, "sudo -u '#65534'")
	} else { // the folder is our own
		require.NoError(t, err)
		assert.NoError(t, folder.Close())
	}
}
