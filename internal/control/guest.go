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
	"github.com/alogd/alogd/sink"
)

// yieldTime is how long a guest keeps off a folder that it was asked to release, so that the asker gets it.
const yieldTime = 2 * time.Second

// GuestStore writes to the store of a folder that is not this process's own. DuckDB admits one process, so it
// goes through the folder's holder. While there is none it holds the folder itself, and lets go when asked.
type GuestStore struct {
	path    string
	open    func() (sink.Sink, error)
	log     *slog.Logger
	client  *Client
	repeats atomic.Int64

	mu         sync.RWMutex // read-locked for the length of a local write
	held       *holding
	yieldUntil time.Time
	stopping   sync.WaitGroup
}

type holding struct {
	folder      *datadir.Folder
	store       sink.Sink
	stopServing func()
}

// NewGuestStore returns a sink for the store in the data folder at path. open opens that store.
func NewGuestStore(path string, open func() (sink.Sink, error), log *slog.Logger) *GuestStore {
	return &GuestStore{path: path, open: open, log: log, client: NewClient(path)}
}

// Write implements sink.Sink.
func (g *GuestStore) Write(ctx context.Context, batch event.Batch) error {
	if err := g.Hold(ctx); err != nil {
		return err
	}
	g.mu.RLock()
	if g.held != nil {
		defer g.mu.RUnlock()
		return g.held.store.Write(ctx, batch)
	}
	g.mu.RUnlock()
	return g.writeRemotely(ctx, batch)
}

// Hold opens the store here if nobody has its folder.
func (g *GuestStore) Hold(ctx context.Context) error {
	g.mu.RLock()
	settled := g.held != nil || time.Now().Before(g.yieldUntil)
	g.mu.RUnlock()
	if settled {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	folder, err := datadir.Lock(g.path)
	if errors.Is(err, datadir.ErrHeld) {
		return nil
	} else if err != nil {
		return err
	}
	h := &holding{folder: folder}
	if h.store, err = g.open(); err != nil {
		return errors.Join(err, folder.Close())
	}
	release := func() {
		if err := g.release(); err != nil {
			g.log.Warn("releasing the store failed", "error", err)
		}
	}
	if h.stopServing, err = Serve(ctx, folder, Services{Store: func() (sink.Sink, error) { return g, nil }, Release: release}, g.log); err != nil {
		return errors.Join(err, h.store.Close(), folder.Close())
	}
	g.held = h
	return nil
}

func (g *GuestStore) release() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := g.held
	if h == nil {
		return nil
	}
	g.held, g.yieldUntil = nil, time.Now().Add(yieldTime)
	g.repeats.Add(sink.Repeats(h.store))
	g.stopping.Go(h.stopServing) // it waits for the request that called us
	return errors.Join(h.store.Close(), h.folder.Close())
}

func (g *GuestStore) writeRemotely(ctx context.Context, batch event.Batch) error {
	body := make([]byte, 0, batch.Bytes()+len(batch))
	for _, e := range batch {
		body = append(append(body, e.JSON...), '\n')
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var reply storeReply
	if err := g.client.callJSON(ctx, "/store", body, &reply); err != nil {
		return err
	}
	g.repeats.Add(reply.Repeats)
	return (&sink.BatchError{Retry: failures(reply.Retry), Refused: failures(reply.Refused)}).OrNil()
}

func failures(reasons map[int]string) (list []sink.Failure) {
	for position, reason := range reasons {
		list = append(list, sink.Failure{Position: position, Err: errors.New(reason)})
	}
	return list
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
	return g.release()
}
