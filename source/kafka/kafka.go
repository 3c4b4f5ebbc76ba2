// Package kafka reads a Kafka topic as a member of a consumer group, and moves its offsets only in Commit.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/alogd/alogd/internal/kafkaconn"
	"github.com/alogd/alogd/internal/spare"
	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/source"
)

// Options are the settings of a Kafka input.
type Options struct {
	kafkaconn.Options `yaml:",inline"`
	// Group is the consumer group. Empty means alogd-TOPIC.
	Group string `yaml:"group"`
	// SessionTimeout is how long a silent member keeps its partitions.
	SessionTimeout time.Duration `yaml:"session_timeout"`
	// FetchBytes bounds one reply from one broker, before decompression.
	FetchBytes units.Size `yaml:"fetch_bytes"`
	// Type is the type of a record that has none.
	Type string `yaml:"type"`
	// MaxDepth limits JSON nesting. Zero means event.DefaultMaxDepth.
	MaxDepth int `yaml:"-"`
}

// DefaultOptions returns the defaults. The session is the shortest that a stock broker allows.
func DefaultOptions() Options {
	return Options{Options: kafkaconn.DefaultOptions(), SessionTimeout: 6 * time.Second, FetchBytes: 512 * units.KiB, Type: "log"}
}

// Source is one member of a consumer group.
//
// Joins and fetches run in the background and report to Read, which alone owns the positions. So Read can
// give up waiting at any moment and lose nothing.
type Source struct {
	client  *kafkaconn.Client
	options Options
	log     *slog.Logger
	group   *group
	chunks  *spare.List[chunk]

	background context.Context
	stop       context.CancelFunc
	running    sync.WaitGroup

	joining chan joined // not nil while a join is under way
	session *session    // nil between generations
	// failure is that of the last join or fetch. Silence after it is no sign of health.
	failure error
}

type joined struct {
	session *session
	err     error
}

// New returns a source for kafka://host:9092,host2:9092/topic. It joins the group at the first Read.
func New(address *url.URL, options Options, log *slog.Logger) (*Source, error) {
	switch {
	case options.SessionTimeout < time.Second || options.SessionTimeout > time.Hour:
		return nil, fmt.Errorf("session_timeout is %s: make it between 1s and 1h", options.SessionTimeout)
	case options.FetchBytes < units.KiB || options.FetchBytes > units.GiB:
		return nil, fmt.Errorf("fetch_bytes is %s: make it between 1KiB and 1GiB", options.FetchBytes)
	case options.Type == "":
		return nil, errors.New("type is empty: name the type of records that have none, such as log")
	}
	client, err := kafkaconn.New(address, options.Options, log)
	if err != nil {
		return nil, err
	}
	options.Group = cmp.Or(options.Group, "alogd-"+client.Topic)
	s := &Source{client: client, options: options, log: log, group: newGroup(client, options)}
	s.chunks = spare.New(func() *chunk { return newChunk(client.Topic, options) })
	s.background, s.stop = context.WithCancel(context.Background())
	return s, nil
}

// Read implements source.Source.
func (s *Source) Read(ctx context.Context, want source.Want) (source.Batch, error) {
	timer := time.NewTimer(want.Wait)
	defer timer.Stop()
	for {
		if s.session != nil && s.session.ctx.Err() != nil {
			s.session = nil // the partitions' next owners start from the committed offsets
		}
		if s.session != nil && s.session.unread != nil {
			return s.handOut(s.session, want), nil
		}
		var (
			fetches <-chan fetched
			ended   <-chan struct{}
		)
		if s.session == nil {
			s.startJoin()
		} else {
			fetches, ended = s.session.fetches, s.session.ctx.Done()
			s.startFetches(s.session)
		}
		select {
		case result := <-s.joining:
			s.joining, s.session, s.failure = nil, result.session, result.err
		case result := <-fetches:
			s.failure = s.session.accept(result)
		case <-ended:
			continue
		case <-timer.C:
			// With no time to wait, what has already been fetched still counts.
			if len(fetches) == 0 {
				return source.Batch{}, s.client.Explain("read from", s.failure)
			}
			timer.Reset(0)
			continue
		case <-ctx.Done():
			return source.Batch{}, ctx.Err()
		}
		if s.failure != nil {
			return source.Batch{}, s.client.Explain("read from", s.failure)
		}
	}
}

func (s *Source) startJoin() {
	if s.joining != nil {
		return
	}
	result := make(chan joined, 1)
	s.joining = result
	s.running.Go(func() {
		generation, lifetime, err := s.group.join(s.background)
		if err != nil {
			result <- joined{err: fmt.Errorf("join group %q: %w", s.options.Group, err)}
			return
		}
		session := newSession(lifetime, generation, s.client.Topic)
		s.log.Info("joined a Kafka consumer group", "group", s.options.Group, "partitions", slices.Sorted(maps.Keys(session.idle)))
		result <- joined{session: session}
	})
}

// handOut returns the start of the session's unread chunk.
func (s *Source) handOut(session *session, want source.Want) source.Batch {
	chunk := session.unread
	batch, offsets := chunk.take(want)
	last := chunk.exhausted()
	if last {
		session.unread = nil
	}
	s.startFetches(session) // the next chunk arrives while this one is being written
	batch.Commit = func(ctx context.Context) error {
		if err := session.commit(ctx, offsets); err != nil {
			return s.client.Explain("commit to", err)
		}
		if last { // commits come in order, so nothing refers to the chunk any more
			last = false
			s.chunks.Put(chunk, chunk.builder.Len())
		}
		return nil
	}
	return batch
}

// Lag returns how many records of the whole topic the group has yet to commit. It may run beside Read.
func (s *Source) Lag(ctx context.Context) (int64, error) {
	lag, err := s.lag(ctx)
	return lag, s.client.Explain("measure the lag of", err)
}

func (s *Source) lag(ctx context.Context) (lag int64, err error) {
	partitions, err := s.client.Partitions(ctx)
	if err != nil {
		return 0, err
	}
	ids := make([]int, len(partitions))
	for i, partition := range partitions {
		ids[i] = partition.ID
	}
	// The commits are read first: later ones could lie past the ends that were seen.
	commits, err := s.committed(ctx, ids...)
	if err != nil {
		return 0, err
	}
	spans, err := s.client.SpansOf(ctx, ids...)
	if err != nil {
		return 0, err
	}
	for _, commit := range commits {
		span, next := spans[commit.Partition], commit.CommittedOffset
		if next < span.First || next > span.End {
			next = span.First
		}
		lag += span.End - next
	}
	return lag, nil
}

func (s *Source) committed(ctx context.Context, partitions ...int) ([]kafka.OffsetFetchPartition, error) {
	response, err := s.client.OffsetFetch(ctx, &kafka.OffsetFetchRequest{
		GroupID: s.options.Group, Topics: map[string][]int{s.client.Topic: partitions},
	})
	if err != nil {
		return nil, err
	}
	commits, err := response.Topics[s.client.Topic], response.Error
	for _, commit := range commits {
		err = cmp.Or(err, commit.Error)
	}
	return commits, err
}

// Check implements sink.Checker. It does not join the group, which would disturb the running members.
func (s *Source) Check(ctx context.Context) error {
	if err := s.client.CheckTopic(ctx); err != nil {
		return s.client.Explain("check", err)
	}
	// Other errors are left to Read: a new cluster has no coordinator until some group has asked for one.
	if _, err := s.committed(ctx, 0); errors.Is(err, kafka.GroupAuthorizationFailed) {
		return s.client.Explain("check", fmt.Errorf("group %q: %w", s.options.Group, err))
	}
	return nil
}

// Close leaves the group, so that the other members take over at once.
func (s *Source) Close() error {
	s.stop()
	s.running.Wait()
	return errors.Join(s.group.leave(), s.client.Close())
}
