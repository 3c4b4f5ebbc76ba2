package inbound

import (
	"context"
	"sync"
)

// budget shares max_memory among windows, which take it piece by piece as their bytes arrive.
// Half-read windows could use it all up and wait for each other, so one window at a time may overdraw.
type budget struct {
	mu        sync.Mutex
	free      int
	overdrawn *Window
	released  chan struct{} // closed at the next release; nil while nobody waits
}

// take blocks until w may hold size more bytes, and reports whether it had to wait.
func (b *budget) take(ctx context.Context, w *Window, size int) (waited bool, err error) {
	for ; ; waited = true {
		released := b.tryTake(w, size)
		if released == nil {
			return waited, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return waited, ctx.Err()
		}
	}
}

// tryTake returns nil on success, or else what to wait for.
func (b *budget) tryTake(w *Window, size int) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.free < size && b.overdrawn == nil {
		b.overdrawn = w
	}
	if b.free >= size || b.overdrawn == w {
		b.free -= size
		w.taken += size
		return nil
	}
	if b.released == nil {
		b.released = make(chan struct{})
	}
	return b.released
}

func (b *budget) release(w *Window) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free += w.taken
	if b.overdrawn == w {
		b.overdrawn = nil
	}
	if b.released != nil {
		close(b.released)
		b.released = nil
	}
}

// contended reports whether any window is waiting for memory.
func (b *budget) contended() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.released != nil
}
