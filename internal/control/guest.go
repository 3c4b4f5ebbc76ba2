package control

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/datadir"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/sink"
)

const (
	// yieldTime is how long a guest keeps off a folder that it was asked to release, so that the asker gets it.
	yieldTime = 2 * time.Second
	// callTimeout bounds one write or read through the holder.
	callTimeout = time.Minute
)

var errReleased = errors.New("the store has just been released")

// GuestStore is the store of a folder that is not this process's own. DuckDB admits one process, so it
// goes through the folder's holder. While there is none it holds the folder itself, and lets go when asked.
// A call may fail as the folder changes hands, and is then worth trying again.
type GuestStore struct {
	path    string
	open    func() (Store, error)
	log     *slog.Logger
	client  *Client
	repeats atomic.Int64

	mu         sync.RWMutex // read-locked for the length of a local call
	held       *holding
	yieldUntil time.Time
	closed     bool
	stopping   sync.WaitGroup
}

type holding struct {
	folder      *datadir.Folder
	store       Store
	stopServing func()
}

// NewGuestStore returns the store in the data folder at path. open opens that store.
func NewGuestStore(path string, open func() (Store, error), log *slog.Logger) *GuestStore {
	return &GuestStore{path: path, open: open, log: log, client: NewClient(path)}
}

// Write implements sink.Sink.
func (g *GuestStore) Write(ctx context.Context, batch event.Batch) error {
	if err := g.Hold(ctx); err != nil {
		return err
	}
	if err := (local{g}).Write(ctx, batch); !errors.Is(err, errReleased) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	repeats, err := g.client.writeStore(ctx, batch)
	g.repeats.Add(repeats)
	return err
}

// Oldest implements query.Archive.
func (g *GuestStore) Oldest(ctx context.Context, wanted query.History) (query.Page, error) {
	if err := g.Hold(ctx); err != nil {
		return query.Page{}, err
	}
	if page, err := (local{g}).Oldest(ctx, wanted); !errors.Is(err, errReleased) {
		return page, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return g.client.oldest(ctx, wanted)
}

// local is the store for as long as the guest holds it. Other guests get this, so that no call is passed on in a circle.
type local struct{ *GuestStore }

func (l local) Write(ctx context.Context, batch event.Batch) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.held == nil {
		return errReleased
	}
	return l.held.store.Write(ctx, batch)
}

func (l local) Oldest(ctx context.Context, wanted query.History) (query.Page, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.held == nil {
		return query.Page{}, errReleased
	}
	return l.held.store.Oldest(ctx, wanted)
}

// Hold opens the store here if nobody has its folder.
func (g *GuestStore) Hold(ctx context.Context) error {
	g.mu.RLock()
	settled := g.settled()
	g.mu.RUnlock()
	if settled {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.settled() {
		return nil
	}
	folder, err := lock(g.path)
	if errors.Is(err, datadir.ErrHeld) {
		return nil
	} else if err != nil {
		return err
	}
	// The socket comes first: opening the store can take longer than a silent holder is waited for.
	h := &holding{folder: folder}
	services := Services{Store: func() (Store, error) { return local{g}, nil }, Release: g.yield}
	if h.stopServing, err = Serve(ctx, folder, services, g.log); err != nil {
		return errors.Join(err, folder.Close())
	}
	if h.store, err = g.open(); err != nil {
		g.stopping.Go(h.stopServing)
		return errors.Join(err, folder.Close())
	}
	g.held = h
	return nil
}

func (g *GuestStore) settled() bool {
	return g.held != nil || g.closed || time.Now().Before(g.yieldUntil)
}

func (g *GuestStore) yield() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.release(); err != nil {
		g.log.Warn("releasing the store failed", "error", err)
	}
}

func (g *GuestStore) release() error {
	h := g.held
	if h == nil {
		return nil
	}
	g.held = nil
	g.repeats.Add(sink.Repeats(h.store))
	err := errors.Join(h.store.Close(), h.folder.Close())
	g.yieldUntil = time.Now().Add(yieldTime)
	g.stopping.Go(h.stopServing) // it waits for the request that called us
	return err
}

// Repeats implements sink.Deduplicator.
func (g *GuestStore) Repeats() int64 {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.held == nil {
		return g.repeats.Load()
	}
	return g.repeats.Load() + sink.Repeats(g.held.store)
}

// Close implements sink.Sink.
func (g *GuestStore) Close() error {
	defer g.stopping.Wait()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	return g.release()
}
