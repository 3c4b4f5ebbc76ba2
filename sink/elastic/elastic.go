// Package elastic writes events to Elasticsearch 7-9 and OpenSearch 2-3, each exactly once.
package elastic

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/esclient"
	"github.com/alogd/alogd/internal/pattern"
	"github.com/alogd/alogd/sink"
)

// Sink indexes events under their ids, so that the cluster recognises a repeat.
type Sink struct {
	client    *esclient.Client
	index     *pattern.Pattern
	expired   func(index string) bool
	templates *templates
	mappings  *mappings
	repeats   atomic.Int64
}

// New checks the settings without reaching the cluster.
func New(address *url.URL, options Options, log *slog.Logger) (*Sink, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	index, err := pattern.Compile(options.Index, options.Zone)
	if err == nil {
		err = checkIndexName(string(index.Append(nil, sampleEvent())))
	}
	if err != nil {
		return nil, fmt.Errorf("index: %w", err)
	}
	configured, err := options.configuredFields()
	if err != nil {
		return nil, err
	}
	client, err := esclient.New(address, options.Options)
	if err != nil {
		return nil, err
	}
	mappings := newMappings(client, configured, options.MaxFields, log)
	return &Sink{
		client:    client,
		index:     index,
		expired:   options.Expired,
		mappings:  mappings,
		templates: newTemplates(client, options, configured, mappings.limit, log),
	}, nil
}

func sampleEvent() event.Event {
	var builder event.Builder
	builder.Begin(event.RandomID(time.Now()), "web")
	return builder.Finish()
}

// Write implements sink.Sink.
func (s *Sink) Write(ctx context.Context, batch event.Batch) error {
	request := newBulk(batch)
	var result sink.BatchError
	for _, target := range s.targets(batch) {
		err := s.encode(ctx, request, batch, target)
		if err == nil {
			continue
		}
		expired := errors.Is(err, errExpired)
		if !expired && esclient.AsError(err).Type == "" {
			return err // the cluster is out of reach: the other indices would only wait for the same
		}
		for _, position := range target.positions {
			s.fail(&result, batch, position, err, expired || refusesIndex(err))
		}
	}
	if err := s.send(ctx, request.body, request.items, batch, &result); err != nil {
		return err
	}
	return sorted(&result).OrNil()
}

// target is the part of a batch that goes to one index.
type target struct {
	index     string
	positions []int
}

func (s *Sink) targets(batch event.Batch) []*target {
	var targets []*target
	var name []byte
	byName := map[string]*target{}
	for position, e := range batch {
		name = s.index.Append(name[:0], e)
		t := byName[string(name)]
		if t == nil {
			t = &target{index: string(name)}
			byName[t.index], targets = t, append(targets, t)
		}
		t.positions = append(t.positions, position)
	}
	return targets
}

// encode readies an index and adds its events to the request.
func (s *Sink) encode(ctx context.Context, request *bulk, batch event.Batch, t *target) error {
	schema, err := s.open(ctx, t.index, batch[t.positions[0]])
	if err != nil {
		return err
	}
	mark := len(request.items)
	unmapped := request.add(batch, t, &schema.Schema)
	grown, err := s.mappings.learn(ctx, schema, unmapped)
	if err != nil || grown != nil {
		request.truncate(mark)
	}
	if grown != nil {
		request.add(batch, t, &grown.Schema)
	}
	return err
}

var errExpired = errors.New("is past its retention: to keep the event, lengthen the delete rule or exclude the index from it, then replay")

// open makes sure that an index and its template exist, and returns what its mapping takes.
//
// It asks the cluster for every batch. That costs one small request, and is what lets a wiped cluster,
// a deleted index and the fields that other indexers mapped be noticed before a write.
func (s *Sink) open(ctx context.Context, index string, first event.Event) (*mapped, error) {
	// It is refused even while it exists, or a delete between here and the write would bring it back.
	if s.expired != nil && s.expired(index) {
		return nil, fmt.Errorf("index %s %w", index, errExpired)
	}
	schema, err := s.mappings.read(ctx, index)
	if err != nil {
		return nil, err
	}
	if err := s.templates.ensure(ctx, s.wildcard(index, first), schema == nil); err != nil {
		return nil, err
	}
	if schema == nil {
		if schema, err = s.mappings.create(ctx, index); err != nil {
			return nil, err
		}
	}
	return schema, s.mappings.require(ctx, schema)
}

func (s *Sink) wildcard(index string, e event.Event) string {
	return narrowWildcard(index, string(s.index.AppendWildcard(nil, e)))
}

// Repeats implements sink.Deduplicator.
func (s *Sink) Repeats() int64 { return s.repeats.Load() }

// Close implements sink.Sink.
func (s *Sink) Close() error {
	s.client.Close()
	return nil
}
