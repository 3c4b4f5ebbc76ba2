// Package generator is a source of made-up events, for trying alogd out and for measuring it.
package generator

import (
	"context"
	"io"
	"iter"
	"time"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/spare"
	"github.com/alogd/alogd/internal/synth"
	"github.com/alogd/alogd/source"
)

// Options say what to make.
type Options struct {
	Count int
	// Span is how far back from now the events' times reach.
	Span   time.Duration
	Seed   uint64
	Parser *beacon.Parser
}

// Source hands out Count events, then io.EOF.
type Source struct {
	next     func() (synth.Beacon, bool)
	stop     func()
	encoder  *synth.Encoder
	builders *spare.List[event.Builder]
}

// New returns a source of realistic beacons.
func New(options Options) *Source {
	now := time.Now()
	s := &Source{encoder: synth.NewEncoder(options.Parser), builders: spare.New(func() *event.Builder { return new(event.Builder) })}
	s.next, s.stop = iter.Pull(synth.New(options.Seed).Spread(options.Count, now.Add(-options.Span), now))
	return s
}

// Read implements source.Source.
func (s *Source) Read(_ context.Context, want source.Want) (source.Batch, error) {
	builder := s.builders.Get()
	builder.Reset()
	batch := source.Batch{Commit: func(context.Context) error { s.builders.Put(builder, builder.Len()); return nil }}
	for len(batch.Events)+batch.Filtered < want.Events && builder.Len() < want.Bytes {
		sent, more := s.next()
		if !more {
			return batch, io.EOF
		}
		if made, err := s.encoder.Event(builder, sent); err == nil {
			batch.Events = append(batch.Events, made)
		} else {
			batch.Filtered++ // by sites or limits.params
		}
	}
	return batch, nil
}

// Close implements source.Source.
func (s *Source) Close() error {
	s.stop()
	return nil
}
