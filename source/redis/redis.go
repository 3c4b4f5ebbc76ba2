// Package redis reads events from a Redis list that alogd or Logstash fills.
// Any number of consumers may share the list, and what a dead one held goes to the others.
package redis

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/redisconn"
	"github.com/alogd/alogd/internal/spare"
	"github.com/alogd/alogd/source"
)

const (
	// pollInterval is the pause while the list is empty. A script cannot block, and Redis refuses
	// the one command that could wait without removing anything, BLMOVE, when it is full.
	pollInterval = 50 * time.Millisecond
	// releaseTimeout is how long a shutdown tries to end its leases early.
	releaseTimeout = time.Second
)

// Options are the settings of a Redis input.
type Options struct {
	redisconn.Options `yaml:",inline"`
	// Lease is how long after a consumer's last sign of life its batches go to another.
	Lease time.Duration `yaml:"lease"`
	// Type is the type of an element that has none.
	Type string `yaml:"type"`
	// MaxDepth limits JSON nesting. Zero means event.DefaultMaxDepth.
	MaxDepth int `yaml:"-"`
}

// DefaultOptions returns the defaults. The lease can be short, since ending one too early only repeats events.
func DefaultOptions() Options {
	return Options{Options: redisconn.DefaultOptions(), Lease: 5 * time.Second, Type: "log"}
}

// Source is one consumer of a list.
type Source struct {
	client      *redisconn.Client
	queue       *queue
	defaultType string
	log         *slog.Logger
	decoders    *spare.List[redisconn.Decoder]
	element     []byte

	mu   sync.Mutex
	held map[event.ID]bool // the batches handed out and not yet committed

	stop     context.CancelFunc
	renewing sync.WaitGroup
}

// New returns a source for redis://host:6379/0 or rediss://host:6379/0.
func New(address *url.URL, options Options, log *slog.Logger) (*Source, error) {
	switch {
	case options.Lease < 100*time.Millisecond:
		return nil, fmt.Errorf("lease is %s: make it 100ms or more", options.Lease)
	case options.Type == "":
		return nil, errors.New("type is empty: name the type of elements that have none, such as log")
	}
	client, err := redisconn.New(address, options.Options, log)
	if err != nil {
		return nil, err
	}
	s := &Source{client: client, queue: newQueue(client, options.Lease), defaultType: options.Type, log: log, held: map[event.ID]bool{}}
	s.decoders = spare.New(func() *redisconn.Decoder {
		return &redisconn.Decoder{Builder: event.Builder{MaxDepth: options.MaxDepth}}
	})
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.renewing.Go(func() { s.keepLeases(ctx) })
	return s, nil
}

// Read implements source.Source. A batch that is taken over from another consumer comes whole, whatever is wanted.
func (s *Source) Read(ctx context.Context, want source.Want) (source.Batch, error) {
	for deadline := time.Now().Add(want.Wait); ; {
		// If the reply is lost, nobody renews the batch's lease and it comes again.
		batch, err := s.queue.take(ctx, want)
		if err != nil {
			return source.Batch{}, s.client.Explain("read from", err)
		}
		s.client.WarnOnce(ctx)
		if batch != nil && s.hold(batch.name) {
			return s.decode(batch), nil
		}
		if batch != nil {
			continue // our own, whose lease ran out while Redis was away
		}
		left := time.Until(deadline)
		select {
		case <-ctx.Done():
			return source.Batch{}, ctx.Err()
		case <-time.After(min(left, pollInterval)):
		}
		if left <= pollInterval {
			return source.Batch{}, nil
		}
	}
}

func (s *Source) decode(from *leased) source.Batch {
	name, decoder := from.name, s.decoders.Get()
	decoder.Builder.Reset()
	batch := source.Batch{Events: make(event.Batch, 0, len(from.elements))}
	arrival := event.Arrival{Time: name.Time(), Type: s.defaultType}
	for i, element := range from.elements {
		arrival.Seed = binary.BigEndian.AppendUint32(append(arrival.Seed[:0], name[:]...), uint32(i))
		s.element = append(s.element[:0], element...)
		if e, err := decoder.Decode(s.element, arrival); err == nil {
			batch.Events = append(batch.Events, e)
		} else {
			where := fmt.Sprintf("Redis list %s, batch %s, element %d", s.client.Key, name, i+1)
			batch.Unreadable = append(batch.Unreadable, source.Unreadable{Where: where, Text: []byte(element), Err: err})
		}
	}
	recycle := sync.OnceFunc(func() { s.decoders.Put(decoder, decoder.Builder.Len()) })
	batch.Commit = func(ctx context.Context) error {
		if err := s.queue.finish(ctx, name); err != nil {
			return s.client.Explain("commit to", err)
		}
		s.forget(name)
		recycle()
		return nil
	}
	return batch
}

// hold notes a batch as ours, and reports whether it was not already.
func (s *Source) hold(name event.ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	already := s.held[name]
	s.held[name] = true
	return !already
}

func (s *Source) forget(name event.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.held, name)
}

func (s *Source) heldNames() []event.ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.held))
}

// keepLeases runs apart from Read, which is not called while the output is down.
func (s *Source) keepLeases(ctx context.Context) {
	ticker := time.NewTicker(s.queue.lease / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.renew(ctx, s.queue.lease)
		}
	}
}

// renew only logs a failure, which at worst repeats events. Read and Commit report a Redis that is down.
func (s *Source) renew(ctx context.Context, after time.Duration) {
	if err := s.queue.renew(ctx, s.heldNames(), after); err != nil {
		s.log.Debug(s.client.Explain("renew the leases on", err).Error())
	}
}

// Lag returns how many elements are waiting, or in flight at any consumer. It may run beside Read.
func (s *Source) Lag(ctx context.Context) (int64, error) {
	length, err := s.queue.length(ctx)
	return length, s.client.Explain("measure the lag of", err)
}

// Check implements sink.Checker.
func (s *Source) Check(ctx context.Context) error {
	if err := s.client.Check(ctx); err != nil {
		return err
	}
	_, err := s.queue.length(ctx) // this tries the rights to scripts and to the other keys
	return s.client.Explain("check", err)
}

// Close ends the leases of uncommitted batches, so that they come again at once.
func (s *Source) Close() error {
	s.stop()
	s.renewing.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	s.renew(ctx, 0)
	return s.client.Close()
}
