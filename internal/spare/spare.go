// Package spare keeps large buffers for reuse. sync.Pool suits them badly: with a small heap, collections
// are so frequent that it drops them between one batch and the next, and growing them again causes more collections.
package spare

import "sync"

const (
	// budget bounds what a list holds, and largest what one unusual batch can leave behind.
	budget  = 32 << 20
	largest = 8 << 20
)

// List is safe for concurrent use. It never holds more items than were once in use together.
type List[T any] struct {
	fresh func() *T

	mu    sync.Mutex
	items []sized[T]
	size  int
}

type sized[T any] struct {
	item *T
	size int
}

// New returns an empty list, which calls fresh when it has nothing to hand out.
func New[T any](fresh func() *T) *List[T] { return &List[T]{fresh: fresh} }

// Get returns the item that was put back last, as it was then, or a fresh one.
func (l *List[T]) Get() *T {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.items) == 0 {
		return l.fresh()
	}
	last := len(l.items) - 1
	taken := l.items[last]
	l.items[last] = sized[T]{}
	l.items, l.size = l.items[:last], l.size-taken.size
	return taken.item
}

// Put offers an item that nothing refers to any more, and that holds about size bytes.
func (l *List[T]) Put(item *T, size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if size <= largest && l.size+size <= budget {
		l.items, l.size = append(l.items, sized[T]{item, size}), l.size+size
	}
}
