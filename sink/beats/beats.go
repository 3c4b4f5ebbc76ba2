// Package beats sends events to Logstash, jlogstash or another alogd, over lumberjack version 1 or 2.
package beats

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"sync"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/lumberjack"
	"github.com/alogd/alogd/internal/outbound"
	"github.com/alogd/alogd/sink"
)

// Options are the settings of a beats output.
type Options struct {
	outbound.Options `yaml:",inline"`
	// Version 2 is Filebeat's protocol. Version 1 is jfilebeat's, and sends what jfilebeat would.
	Version int `yaml:"version"`
	// CompressionLevel is zlib's, from 0 for none to 9.
	CompressionLevel int `yaml:"compression_level"`
}

// DefaultOptions returns the settings that apply where none is given.
func DefaultOptions() Options {
	return Options{Options: outbound.DefaultOptions(), Version: 2, CompressionLevel: 1}
}

// Batching sends one batch at a time, which keeps the lines of a file in order.
func Batching() sink.Batching {
	return sink.Batching{Workers: 1, Events: 4096, Bytes: 2 << 20, Linger: 100 * time.Millisecond}
}

// Sink writes to one or more Beats ports.
type Sink struct {
	hosts     *outbound.Pool
	encoders  sync.Pool
	jfilebeat *jfilebeat // nil with version 2
}

// New returns a sink for an address like beats://a:5044,b:5044.
func New(address *url.URL, options Options, log *slog.Logger) (*Sink, error) {
	switch {
	case address.User != nil:
		return nil, errors.New("the Beats protocol has no passwords: use a client certificate, with tls.cert and tls.key")
	case options.Version != 1 && options.Version != 2:
		return nil, fmt.Errorf("version is %d: use 2, or 1 for a pipeline written for jfilebeat", options.Version)
	case options.CompressionLevel < 0 || options.CompressionLevel > 9:
		return nil, fmt.Errorf("compression_level is %d: it must be from 0 to 9", options.CompressionLevel)
	}
	hosts, err := outbound.New(address, lumberjack.DefaultPort, options.Options, nil, log)
	if err != nil {
		return nil, err
	}
	s := &Sink{hosts: hosts}
	s.encoders.New = func() any { return lumberjack.NewEncoder(options.Version, options.CompressionLevel) }
	if options.Version == 1 {
		s.jfilebeat = newJfilebeat(log)
	}
	return s, nil
}

// Write returns once every event is acknowledged. After a partial acknowledgement only the rest is to be retried.
func (s *Sink) Write(ctx context.Context, batch event.Batch) error {
	if s.jfilebeat != nil {
		s.jfilebeat.Lock()
		defer s.jfilebeat.Unlock()
	}
	encoder := s.encoders.Get().(*lumberjack.Encoder)
	defer s.encoders.Put(encoder)
	for delivered := 0; delivered < len(batch); {
		err := s.hosts.Do(ctx, func(conn *outbound.Conn) error {
			acknowledged, err := s.sendWindow(conn, encoder, batch[delivered:])
			delivered += acknowledged
			return err
		})
		if err != nil {
			return undelivered(delivered, len(batch), err)
		}
	}
	return nil
}

// sendWindow sends as many events as suit one window, and returns how many were acknowledged.
func (s *Sink) sendWindow(conn *outbound.Conn, encoder *lumberjack.Encoder, events event.Batch) (acknowledged int, err error) {
	count := 1
	for room := s.hosts.WindowBytes() - len(events[0].JSON); count < len(events) && room >= len(events[count].JSON); count++ {
		room -= len(events[count].JSON)
	}
	encoder.Begin()
	if s.jfilebeat != nil {
		s.jfilebeat.encode(encoder, events[:count])
		defer func() { s.jfilebeat.takeBackNumbers(acknowledged) }()
	} else {
		for _, e := range events[:count] {
			encoder.AddJSON(e.JSON)
		}
	}
	window, err := encoder.Finish()
	if err != nil {
		return 0, err
	}
	if _, err := conn.Write(window); err != nil {
		return 0, err
	}
	return lumberjack.AwaitAcks(conn.Reader, count)
}

func undelivered(from, to int, cause error) error {
	if from == 0 {
		return cause
	}
	partial := new(sink.BatchError)
	for position := from; position < to; position++ {
		partial.Retry = append(partial.Retry, sink.Failure{Position: position, Err: cause})
	}
	return partial
}

// Check connects to every host.
func (s *Sink) Check(ctx context.Context) error { return s.hosts.Check(ctx) }

// Close closes the connections.
func (s *Sink) Close() error { return s.hosts.Close() }
