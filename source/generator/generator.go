// Package generator is a source of made-up events, for trying alogd out and for measuring it.
package generator

import (
	"context"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/spare"
	"github.com/alogd/alogd/internal/synth"
	"github.com/alogd/alogd/source"
)

// Source hands out a number of events, then io.EOF.
type Source struct {
	left int
	// build makes the next event. An error leaves it out.
	build  func(b *event.Builder, now time.Time) (event.Event, error)
	stop   func()
	chunks *spare.List[chunk]
}

// chunk is the memory of one batch.
type chunk struct {
	builder event.Builder
	events  event.Batch
}

func newSource(count int, build func(*event.Builder, time.Time) (event.Event, error), stop func()) *Source {
	return &Source{left: count, build: build, stop: stop, chunks: spare.New(func() *chunk { return new(chunk) })}
}

// Traffic describes realistic beacons.
type Traffic struct {
	// Span is how far back from now the events' times reach.
	Span   time.Duration
	Seed   uint64
	Parser *beacon.Parser
}

// NewTraffic returns a source of count beacons. Those that the parser's settings refuse count as filtered.
func NewTraffic(count int, traffic Traffic) *Source {
	now, encoder := time.Now(), synth.NewEncoder(traffic.Parser)
	next, stop := iter.Pull(synth.New(traffic.Seed).Spread(count, now.Add(-traffic.Span), now))
	return newSource(count, func(b *event.Builder, _ time.Time) (event.Event, error) {
		sent, _ := next() // there are count of them
		return encoder.Event(b, sent)
	}, stop)
}

// Line describes one line, which is read anew for each event as an input would read it.
type Line struct {
	Text string
	// Codec is json for an object of fields, or plain for the text of a message field.
	Codec string
	// Type is for a line that has none, and Tag may be empty.
	Type, Tag string
	MaxDepth  int
}

// NewLine returns a source of count events, each with an id of its own unless the line has one.
func NewLine(count int, line Line) (*Source, error) {
	if line.Codec != "json" && line.Codec != "plain" {
		return nil, fmt.Errorf("the codec is %q: use json or plain", line.Codec)
	}
	text := []byte(line.Text)
	build := func(b *event.Builder, now time.Time) (event.Event, error) {
		b.MaxDepth = line.MaxDepth
		if line.Codec == "plain" {
			b.Begin(event.RandomID(now), line.Type)
			b.Add("message", text)
		} else if err := b.Adopt(text, event.Arrival{Time: now, Type: line.Type}); err != nil {
			return event.Event{}, err
		}
		return event.Event{JSON: b.Finish().JSON, Tag: line.Tag}, nil
	}
	if _, err := build(new(event.Builder), time.Now()); err != nil {
		return nil, fmt.Errorf("read the message: %w: give a JSON object, or use --codec plain", err)
	}
	return newSource(count, build, func() {}), nil
}

// Read implements source.Source.
func (s *Source) Read(_ context.Context, want source.Want) (source.Batch, error) {
	c, now, filtered := s.chunks.Get(), time.Now(), 0
	c.builder.Reset()
	for c.events = c.events[:0]; s.left > 0 && len(c.events)+filtered < want.Events && c.builder.Len() < want.Bytes; s.left-- {
		if made, err := s.build(&c.builder, now); err == nil {
			c.events = append(c.events, made)
		} else {
			filtered++
		}
	}
	batch := source.Batch{Events: c.events, Filtered: filtered, Commit: func(context.Context) error {
		s.chunks.Put(c, c.builder.Len())
		return nil
	}}
	if s.left <= 0 {
		return batch, io.EOF
	}
	return batch, nil
}

// Close implements source.Source.
func (s *Source) Close() error {
	s.stop()
	return nil
}
