// Package forward sends events to Fluentd, Fluent Bit or another alogd.
package forward

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/alogd/alogd/event"
	wire "github.com/alogd/alogd/internal/forward"
	"github.com/alogd/alogd/internal/outbound"
	"github.com/alogd/alogd/sink"
)

// Options are the settings of a forward output.
type Options struct {
	outbound.Options `yaml:",inline"`
	wire.Credentials `yaml:",inline"`
	// Ack waits for the receiver to hold each chunk. Without it, what is on its way when either side stops is lost.
	Ack bool `yaml:"ack"`
	// Compression is none or gzip.
	Compression string `yaml:"compression"`
}

// DefaultOptions returns the settings that apply where none is given.
func DefaultOptions() Options {
	return Options{Options: outbound.DefaultOptions(), Ack: true, Compression: "none"}
}

// Batching sends one batch at a time, which keeps the events of a tag in order.
func Batching() sink.Batching {
	return sink.Batching{Workers: 1, Events: 4096, Bytes: 2 << 20, Linger: 100 * time.Millisecond}
}

// maxChunksAhead is how many chunks leave before their acknowledgements are read.
// Those must fit the sockets' buffers, or both sides would wait to write.
const maxChunksAhead = 64

// Sink writes to one or more forward ports.
type Sink struct {
	hosts   *outbound.Pool
	ack     bool
	buffers sync.Pool
}

type buffers struct {
	encoder  wire.Encoder
	messages []byte
}

// New returns a sink for an address like forward://a:24224,b:24224.
func New(address *url.URL, options Options, log *slog.Logger) (*Sink, error) {
	if options.Compression != "none" && options.Compression != "gzip" {
		return nil, fmt.Errorf("compression is %q: use none or gzip", options.Compression)
	}
	credentials, err := options.With(address.User)
	if err != nil {
		return nil, err
	}
	var greet func(*outbound.Conn) error
	if credentials.SharedKey != "" {
		greet = func(conn *outbound.Conn) error {
			keepAlive, err := credentials.Answer(conn.Reader, conn)
			conn.SingleUse = !keepAlive
			return err
		}
	}
	s := &Sink{ack: options.Ack}
	if s.hosts, err = outbound.New(address, wire.DefaultPort, options.Options, greet, log); err != nil {
		return nil, err
	}
	s.buffers.New = func() any { return &buffers{encoder: wire.Encoder{Gzip: options.Compression == "gzip"}} }
	return s, nil
}

// Write returns once every chunk is acknowledged. After a failure only the other chunks are to be retried.
func (s *Sink) Write(ctx context.Context, batch event.Batch) error {
	b := s.buffers.Get().(*buffers)
	defer s.buffers.Put(b)
	chunks, refused := split(batch, s.hosts.WindowBytes())
	outcome := sink.BatchError{Refused: refused}
	for len(chunks) > 0 {
		err := s.hosts.Do(ctx, func(conn *outbound.Conn) error {
			defer func() { chunks = dropDelivered(chunks) }()
			return s.send(conn, b, batch, chunks)
		})
		if err == nil {
			continue
		}
		if outcome.Retry = failures(chunks, err); len(outcome.Retry) == len(batch) {
			return err
		}
		break
	}
	return outcome.OrNil()
}

// send writes the first few chunks, and marks those that are delivered.
func (s *Sink) send(conn *outbound.Conn, b *buffers, batch event.Batch, chunks []*chunk) (err error) {
	most := maxChunksAhead
	if conn.SingleUse {
		most = 1
	}
	chunks = leading(chunks, most, s.hosts.WindowBytes())
	b.messages = b.messages[:0]
	for _, c := range chunks {
		for _, position := range c.positions {
			b.encoder.Add(batch[position])
		}
		if s.ack {
			c.name = wire.NewChunkName()
		}
		if b.messages, err = b.encoder.AppendMessage(b.messages, c.tag, c.label, c.name); err != nil {
			return err
		}
	}
	if _, err := conn.Write(b.messages); err != nil {
		return err
	}
	for _, c := range chunks {
		if !s.ack {
			c.delivered = true
		} else if err := markAcknowledged(conn, chunks); err != nil {
			return err
		}
	}
	return nil
}

func markAcknowledged(conn *outbound.Conn, sent []*chunk) error {
	name, err := wire.ReadAck(conn.Reader)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(sent, func(c *chunk) bool { return c.name == name && !c.delivered })
	if at < 0 {
		return errors.New("the peer acknowledged a chunk that was not awaited")
	}
	sent[at].delivered = true
	return nil
}

// Check connects to every host, with the handshake if there is one.
func (s *Sink) Check(ctx context.Context) error { return s.hosts.Check(ctx) }

// Close closes the connections.
func (s *Sink) Close() error { return s.hosts.Close() }
