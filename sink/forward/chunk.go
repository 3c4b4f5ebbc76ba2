package forward

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/alogd/alogd/event"
	wire "github.com/alogd/alogd/internal/forward"
	"github.com/alogd/alogd/sink"
)

// chunk is the events of one message, which share a tag and a label.
type chunk struct {
	route
	positions []int
	bytes     int

	name      string
	delivered bool
}

type route struct{ tag, label string }

// split groups a batch into chunks of at most maxBytes, or of one event.
func split(batch event.Batch, maxBytes int) (chunks []*chunk, refused []sink.Failure) {
	open := map[route]*chunk{}
	for position, e := range batch {
		r := route{e.Tag, e.Label}
		if r.tag == "" {
			r.tag = e.DefaultTag()
		}
		if size := max(len(r.tag), len(r.label)); size > wire.MaxNameSize {
			err := fmt.Errorf("a tag or label of %d bytes is too long to forward: retag it with at most %d", size, wire.MaxNameSize)
			refused = append(refused, sink.Failure{Position: position, Err: err})
			continue
		}
		c := open[r]
		if c == nil || c.bytes+len(e.JSON) > maxBytes {
			c = &chunk{route: r}
			open[r], chunks = c, append(chunks, c)
		}
		c.positions, c.bytes = append(c.positions, position), c.bytes+len(e.JSON)
	}
	return chunks, refused
}

// leading returns the first chunk, and those after it that keep within both limits.
func leading(chunks []*chunk, most, maxBytes int) []*chunk {
	count := 1
	for room := maxBytes - chunks[0].bytes; count < min(most, len(chunks)) && room >= chunks[count].bytes; count++ {
		room -= chunks[count].bytes
	}
	return chunks[:count]
}

func dropDelivered(chunks []*chunk) []*chunk {
	return slices.DeleteFunc(chunks, func(c *chunk) bool { return c.delivered })
}

// failures returns the events of chunks in the order of their batch.
func failures(chunks []*chunk, cause error) (list []sink.Failure) {
	for _, c := range chunks {
		for _, position := range c.positions {
			list = append(list, sink.Failure{Position: position, Err: cause})
		}
	}
	slices.SortFunc(list, func(a, b sink.Failure) int { return cmp.Compare(a.Position, b.Position) })
	return list
}
