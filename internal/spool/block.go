package spool

import (
	"slices"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/spare"
)

// blockSize makes a read's own cost vanish, while the block still fits in the processor's cache.
const blockSize = 256 << 10

// block is the memory of consecutive batches. Blocks are all alike, so reusing them leaves no garbage.
type block struct {
	data   []byte
	events event.Batch
}

// blocks gives reads their memory.
type blocks struct {
	spare   *spare.List[block]
	current *block
	// filled are the blocks given up since the last batch. Commits come in order, so the next batch's frees them.
	filled []*block
}

func newBlocks() blocks {
	return blocks{spare: spare.New(func() *block { return &block{data: make([]byte, 0, blockSize)} })}
}

// room returns unused memory in the current block: at least the size of one record, and at most wanted.
func (b *blocks) room(record, wanted int) []byte {
	if b.current == nil || cap(b.current.data)-len(b.current.data) < record {
		if b.current != nil {
			b.filled = append(b.filled, b.current)
		}
		b.current = b.spare.Get()
		b.current.data = slices.Grow(b.current.data, record)
	}
	data := b.current.data
	return data[len(data):min(cap(data), len(data)+max(record, wanted))]
}

func (b *blocks) takeFilled() []*block {
	filled := b.filled
	b.filled = nil
	return filled
}

func (b *blocks) free(filled []*block) {
	for _, block := range filled {
		if cap(block.data) == blockSize {
			block.data, block.events = block.data[:0], block.events[:0]
			b.spare.Put(block, blockSize)
		}
	}
}
