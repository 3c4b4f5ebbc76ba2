package inbound

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/source"
)

const (
	// EventOverhead is the least that a record counts against max_window_size, however short it was sent.
	EventOverhead = 64
	// DefaultType is the type of a record that names none.
	DefaultType = "log"

	slabSize = 16 << 10
	readStep = 64 << 10
	// scratchFactor is the working memory that a byte of a record may need, if it is all tiny fields.
	scratchFactor = 32
)

// slabs hold the JSON of events. Being of one size, they are reused whatever the size of the windows.
var slabs = sync.Pool{New: func() any { return new([slabSize]byte) }}

// Window collects the records that one reply acknowledges. They reach the pipeline together or not at all.
type Window struct {
	Events     event.Batch
	Unreadable []source.Unreadable
	// Ack is sent once the window is committed. It is empty if the sender does not wait.
	Ack []byte

	options   *Options
	conn      *conn // nil for a window outside a listener
	committed chan struct{}

	received int64 // bytes of input, after decompression
	kept     int   // bytes of events and unreadable records
	largest  int   // the size of the largest record that was built
	slabs    []*[slabSize]byte
	spare    []byte // the unused end of the last slab
	taken    int    // from the budget
	credit   int    // taken and not used yet
}

// NewWindow returns a window that has the limits of options and belongs to no listener.
func NewWindow(options Options) *Window { return &Window{options: &options} }

// MaxDepth returns how deep a record may nest.
func (w *Window) MaxDepth() int {
	if w.options.MaxDepth == 0 {
		return event.DefaultMaxDepth
	}
	return w.options.MaxDepth
}

// KeepAliveWith sets the reply that tells this sender to go on waiting.
func (w *Window) KeepAliveWith(reply []byte) {
	if w.conn != nil {
		w.conn.keepAlive.Store(&reply)
	}
}

// Room returns how many more bytes the window can certainly take, as input or as events.
func (w *Window) Room() int64 { return int64(w.options.MaxWindowSize) - max(w.received, int64(w.kept)) }

// Expect refuses a size that the sender claims if the window has no room for it.
func (w *Window) Expect(size int64) error {
	if total := w.received + size; total > int64(w.options.MaxWindowSize) {
		return w.tooLarge(total)
	}
	return nil
}

// Receive is Expect for bytes that are then read. It counts them.
func (w *Window) Receive(size int64) error {
	err := w.Expect(size)
	w.received += size
	return err
}

func (w *Window) tooLarge(size int64) error {
	return Refuse(ReasonTooLarge, "a window of at least %s is over max_window_size (%s): raise it, or have the sender send less at once",
		units.Size(size), w.options.MaxWindowSize)
}

// Append reads exactly size bytes onto dst. Memory follows what arrives, not what was claimed.
func (w *Window) Append(dst []byte, r io.Reader, size int64) (_ []byte, err error) {
	if err := w.Receive(size); err != nil {
		return dst, err
	}
	for left := int(size); left > 0; {
		step := min(left, readStep)
		if err := w.Hold(step); err != nil {
			return dst, err
		}
		if dst, err = w.grow(dst, step, int64(left)+w.Room()); err != nil {
			return dst, err
		}
		if _, err := io.ReadFull(r, dst[len(dst):len(dst)+step]); err != nil {
			return dst, err
		}
		dst, left = dst[:len(dst)+step], left-step
	}
	return dst, nil
}

// Inflate reads a decompressor to its end onto dst. What it yields is counted in place of the compressed bytes.
func (w *Window) Inflate(dst []byte, r io.Reader, compressed int) (_ []byte, err error) {
	w.received -= int64(compressed)
	for {
		if dst, err = w.grow(dst, readStep, w.Room()+readStep); err != nil {
			return dst, err
		}
		n, readErr := r.Read(dst[len(dst) : len(dst)+readStep])
		dst = dst[:len(dst)+n]
		if err := w.Receive(int64(n)); err != nil {
			return dst, err
		}
		if err := w.Hold(n); err != nil || readErr == io.EOF {
			return dst, err
		}
		if readErr != nil {
			return dst, Refuse(ReasonMalformed, "decompress: %w", readErr)
		}
	}
}

// grow makes room for the next bytes. It doubles, where append would copy a large buffer many more times,
// but adds no more than the most that can still come. The old buffer lingers, so it counts against max_memory.
func (w *Window) grow(buffer []byte, next int, most int64) ([]byte, error) {
	if cap(buffer)-len(buffer) >= next {
		return buffer, nil
	}
	if err := w.Hold(len(buffer)); err != nil {
		return buffer, err
	}
	room := len(buffer)
	if 2*int64(room) > most { // or another copy would follow, for the last few bytes
		room = int(most)
	}
	return append(make([]byte, 0, len(buffer)+max(next, room)), buffer...), nil
}

// Take keeps a copy of the event that build makes of a record of this size. If the record is too large
// or build fails, it keeps a copy of text as an unreadable record, and the window goes on.
func (w *Window) Take(size int, build func() (event.Event, error), text func() []byte) error {
	if units.Size(size) > w.options.MaxEventSize {
		return w.reject(text(), fmt.Errorf("a record of %s is over max_event_size (%s)", units.Size(size), w.options.MaxEventSize))
	}
	if size > w.largest {
		if err := w.Hold(min(size-w.largest, math.MaxInt32/scratchFactor/2) * scratchFactor); err != nil {
			return err
		}
		w.largest = size
	}
	e, err := build()
	if err != nil {
		return w.reject(text(), err)
	}
	return w.add(e)
}

// Outsized reports whether the buffers that decoded this window have grown too large to keep for the next.
func (w *Window) Outsized() bool { return w.received > 16<<20 || w.largest > 1<<20 }

func (w *Window) add(e event.Event) error {
	size := len(e.JSON)
	if err := w.keep(size); err != nil {
		return err
	}
	if size > slabSize/4 {
		e.JSON = bytes.Clone(e.JSON)
	} else {
		if size > len(w.spare) {
			slab := slabs.Get().(*[slabSize]byte)
			w.slabs, w.spare = append(w.slabs, slab), slab[:]
		}
		e.JSON, w.spare = append(w.spare[:0:size], e.JSON...), w.spare[size:]
	}
	w.Events = append(w.Events, e)
	return nil
}

func (w *Window) reject(text []byte, cause error) error {
	where := fmt.Sprintf("record %d of a window", len(w.Events)+len(w.Unreadable)+1)
	if w.conn != nil {
		where += " from " + w.conn.RemoteAddr().String()
	}
	if err := w.keep(len(where) + len(text) + len(cause.Error())); err != nil {
		return err
	}
	w.Unreadable = append(w.Unreadable, source.Unreadable{Where: where, Text: bytes.Clone(text), Err: cause})
	return nil
}

func (w *Window) keep(size int) error {
	size += EventOverhead
	if w.kept += size; units.Size(w.kept) > w.options.MaxWindowSize {
		return w.tooLarge(int64(w.kept))
	}
	return w.Hold(size)
}

// Hold waits until max_memory allows size more bytes. It takes a slab's worth ahead, to lock less often.
func (w *Window) Hold(size int) error {
	if w.credit -= size; w.credit >= 0 || w.conn == nil {
		return nil
	}
	size, w.credit = slabSize-w.credit, slabSize
	return w.conn.takeMemory(w, size)
}

// release gives the window's memory back. Its events become invalid.
func (w *Window) release() {
	for _, slab := range w.slabs {
		slabs.Put(slab)
	}
	w.Events, w.Unreadable, w.slabs, w.spare = nil, nil, nil, nil
	w.conn.listener.memory.release(w)
}
