// Package heartbeat is a source of one event at each interval. How late it arrives shows how far behind a stage is.
package heartbeat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/source"
)

// Options are the settings of a heartbeat input, under Logstash's names.
type Options struct {
	// Message is epoch for a clock field in Unix seconds, sequence for one that counts, or text for a message field.
	Message  string        `yaml:"message"`
	Interval time.Duration `yaml:"interval"`
	// Once ends the source after its first beat.
	Once bool `yaml:"-"`
}

// DefaultOptions returns the defaults.
func DefaultOptions() Options { return Options{Message: "epoch", Interval: time.Minute} }

// Source beats at once, and then at each interval.
type Source struct {
	options Options
	host    string
	due     time.Time
	beats   int64
}

// New returns a source for heartbeat:.
func New(address *url.URL, options Options, _ *slog.Logger) (*Source, error) {
	if address.Opaque+address.Host+address.Path != "" {
		return nil, errors.New("heartbeat: takes no address")
	}
	if options.Interval < time.Millisecond {
		return nil, fmt.Errorf("interval is %s: make it 1ms or more", options.Interval)
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("find the host's name: %w", err)
	}
	return &Source{options: options, host: host, due: time.Now()}, nil
}

// Read implements source.Source. A beat has the time at which it was due, so a blocked pipeline shows as delay.
// The further beats that fell due meanwhile are skipped.
func (s *Source) Read(ctx context.Context, want source.Want) (source.Batch, error) {
	select {
	case <-ctx.Done():
		return source.Batch{}, ctx.Err()
	case <-time.After(min(want.Wait, time.Until(s.due))):
	}
	late := time.Since(s.due)
	if late < 0 {
		return source.Batch{}, nil
	}
	batch := source.Batch{Events: event.Batch{s.beat(time.Now().Add(-late))}} // the wall clock may have been set since
	if s.due = s.due.Add(late.Truncate(s.options.Interval) + s.options.Interval); s.options.Once {
		return batch, io.EOF
	}
	return batch, nil
}

func (s *Source) beat(when time.Time) event.Event {
	s.beats++
	var b event.Builder
	b.Begin(event.RandomID(when), source.HeartbeatType)
	b.AddString("@version", "1")
	switch s.options.Message {
	case "epoch":
		b.AddInt("clock", when.Unix())
	case "sequence":
		b.AddInt("clock", s.beats)
	default:
		b.AddString("message", s.options.Message)
	}
	b.AddString("host", s.host)
	return b.Finish()
}

// Close implements source.Source.
func (*Source) Close() error { return nil }
