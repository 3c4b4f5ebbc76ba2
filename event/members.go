package event

import (
	"bytes"
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

// member locates `,"name":value` in the builder's buffer. Its value runs to the next member's start.
type member struct {
	start, value int
	hash         uint64
	// Members of one name form a chain from the first: next is the following one, or 0.
	next, last int32
	repeat     bool
}

// memberIndex finds repeated names in constant time per field, without allocating.
type memberIndex struct {
	list     []member
	slots    []int32 // open addressing; a position in list plus one
	seed     uint64  // random, since senders choose the names
	repeated bool
}

const minSlots = 128

func (x *memberIndex) reset() {
	if x.slots == nil {
		x.slots, x.seed = make([]int32, minSlots), rand.Uint64()
	}
	x.list, x.slots, x.repeated = x.list[:0], x.slots[:minSlots], false
	clear(x.slots)
}

// add records the key that runs from start to the end of buf.
func (x *memberIndex) add(buf []byte, start int) {
	position := int32(len(x.list))
	x.list = append(x.list, member{start: start, value: len(buf), hash: xxh3.HashSeed(buf[start:], x.seed), last: position})
	if 2*len(x.list) > len(x.slots) {
		x.grow(buf)
	}
	slot := x.slot(buf, position)
	if *slot == 0 {
		*slot = position + 1
		return
	}
	first := &x.list[*slot-1]
	x.list[first.last].next, first.last = position, position
	x.list[position].repeat, x.repeated = true, true
}

// slot returns the slot that holds the member's name, or the free one where it belongs.
func (x *memberIndex) slot(buf []byte, position int32) *int32 {
	m := &x.list[position]
	mask := uint64(len(x.slots) - 1)
	for i := m.hash & mask; ; i = (i + 1) & mask {
		slot := &x.slots[i]
		if *slot == 0 {
			return slot
		}
		if other := &x.list[*slot-1]; other.hash == m.hash && bytes.Equal(buf[other.start:other.value], buf[m.start:m.value]) {
			return slot
		}
	}
}

func (x *memberIndex) grow(buf []byte) {
	x.slots = append(x.slots[:0], make([]int32, 2*len(x.slots))...)
	for position := range int32(len(x.list) - 1) {
		if !x.list[position].repeat {
			*x.slot(buf, position) = position + 1
		}
	}
}

// mergeRepeats rewrites the open object with the values of each repeated name as one flat list.
func (b *Builder) mergeRepeats() {
	list := b.members.list
	valueAt := func(position int32) Value {
		if int(position) == len(list)-1 {
			return b.buf[list[position].value:]
		}
		return b.buf[list[position].value:list[position+1].start]
	}
	merged := b.scratch[:0]
	for position, m := range list {
		if m.repeat {
			continue
		}
		merged = append(merged, b.buf[m.start:m.value]...)
		if m.next == 0 {
			merged = append(merged, valueAt(int32(position))...)
			continue
		}
		merged = append(merged, '[')
		for at, more := int32(position), true; more; at, more = list[at].next, list[at].next != 0 {
			for item := range valueAt(at).Items() {
				merged = append(append(merged, item...), ',')
			}
		}
		merged = append(bytes.TrimSuffix(merged, []byte(",")), ']')
	}
	b.buf, b.scratch = append(b.buf[:list[0].start], merged...), merged
}
