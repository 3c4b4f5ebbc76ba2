package nginxlog

import (
	"errors"
	"fmt"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/source"
)

// chunk is a run of lines from one log, and once parsed is closed, what they became.
type chunk struct {
	name  string
	text  []byte
	lines []line
	// rawBytes is how much of the file was read for it.
	rawBytes int64

	parsed     chan struct{}
	builder    event.Builder
	events     event.Batch
	unreadable []source.Unreadable
	filtered   int
	// taken counts the events that were handed out.
	taken int
}

// line is one that is not blank.
type line struct {
	start, end int // in the chunk's text
	number     int64
	place      beacon.Place
	tooLong    bool
}

func (c *chunk) reset(name string) {
	c.builder.Reset()
	c.name, c.text, c.lines, c.parsed = name, c.text[:0], c.lines[:0], make(chan struct{})
	c.events, c.unreadable, c.filtered, c.taken = c.events[:0], nil, 0, 0
}

func (c *chunk) parse(encoder *beacon.Encoder, options Options) {
	c.builder.MaxDepth = options.MaxDepth
	for _, l := range c.lines {
		if l.tooLong {
			c.reject(l, fmt.Errorf("the line is longer than %s: raise limits.line", options.MaxLine))
			continue
		}
		switch tag, err := encoder.BeginLine(&c.builder, c.text[l.start:l.end], l.place); {
		case err == nil:
			built := c.builder.Finish()
			built.Tag = tag
			c.events = append(c.events, built)
		case errors.Is(err, beacon.ErrSiteNotAllowed):
			c.filtered++
		default:
			c.reject(l, err)
		}
	}
}

// reject leaves the line's text out, since it may hold cookies that could not be masked.
func (c *chunk) reject(l line, cause error) {
	c.unreadable = append(c.unreadable, source.Unreadable{Where: fmt.Sprintf("%s:%d", c.name, l.number), Err: cause})
}

// takeEvents hands out as many as are wanted, and at least one if any is left.
func (c *chunk) takeEvents(want source.Want) event.Batch {
	from := c.taken
	for size := 0; c.taken < len(c.events) && (c.taken == from || c.taken-from < want.Events && size < want.Bytes); c.taken++ {
		size += len(c.events[c.taken].JSON)
	}
	return c.events[from:c.taken]
}
