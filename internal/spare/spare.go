// Package spare keeps a few large buffers for reuse. sync.Pool suits them badly: with a small heap, collections
// are so frequent that it drops them between one batch and the next, and growing them again causes more collections.
package spare

const (
	kept = 4
	// largest bounds what one unusual batch can leave behind.
	largest = 8 << 20
)

// List is safe for concurrent use.
type List[T any] struct {
	items chan *T
	fresh func() *T
}

// New returns an empty list, which calls fresh when it has nothing to hand out.
func New[T any](fresh func() *T) *List[T] { return &List[T]{items: make(chan *T, kept), fresh: fresh} }

// Get returns an item as it was put back, or a fresh one.
func (l *List[T]) Get() *T {
	select {
	case item := <-l.items:
		return item
	default:
		return l.fresh()
	}
}

// Put offers an item that nothing refers to any more, and that holds about size bytes.
func (l *List[T]) Put(item *T, size int) {
	if size > largest {
		return
	}
	select {
	case l.items <- item:
	default:
	}
}
