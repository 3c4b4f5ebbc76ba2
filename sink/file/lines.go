package file

import "github.com/alogd/alogd/event"

// chunkSize makes a write's own cost vanish, while the buffer still fits in the processor's cache.
const chunkSize = 256 << 10

// lines is a reusable buffer of whole lines.
type lines []byte

// fill replaces the content with the first of the given events, about a chunk of them, and returns their number.
func (l *lines) fill(batch event.Batch, positions []int) int {
	text, count := (*l)[:0], 0
	for ; count < len(positions) && len(text) < chunkSize; count++ {
		text = append(append(text, batch[positions[count]].JSON...), '\n')
	}
	*l = text
	return count
}
