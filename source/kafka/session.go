package kafka

import (
	"context"
	"maps"

	"github.com/segmentio/kafka-go"
)

// offsets maps partitions to the offset of the next record that is wanted from each.
type offsets = map[int]int64

// session is this member's share of one generation of the group.
type session struct {
	ctx        context.Context // ends with the generation
	generation *kafka.Generation
	topic      string

	// idle holds the read positions of the partitions that no fetch is under way for.
	idle    offsets
	fetches chan fetched
	unread  *chunk
}

// fetched is the outcome of one fetch. It may hold both records and an error, from different partitions.
type fetched struct {
	positions offsets
	chunk     *chunk
	err       error
}

func newSession(ctx context.Context, generation *kafka.Generation, topic string) *session {
	idle := offsets{}
	for _, assignment := range generation.Assignments[topic] {
		idle[assignment.ID] = assignment.Offset
	}
	return &session{ctx: ctx, generation: generation, topic: topic, idle: idle, fetches: make(chan fetched, len(idle))}
}

// accept takes over a fetch's records and gives its partitions back for the next one.
func (s *session) accept(result fetched) error {
	maps.Copy(s.idle, result.positions)
	s.unread = result.chunk
	if s.ctx.Err() != nil {
		return nil //nolint:nilerr // the end of a generation cancels its fetches, which is no fault
	}
	return result.err
}

// commit stores offsets for the group. Once the generation is over there is nothing left to do, and to fail
// would block the pipeline for ever: the partitions' new owners read again from the last commit that counted.
func (s *session) commit(ctx context.Context, next offsets) error {
	if s.ctx.Err() != nil {
		return nil //nolint:nilerr // see above
	}
	// CommitOffsets takes no context. It ends at its time-out, or when the source closes its socket.
	result := make(chan error, 1)
	go func() { result <- s.generation.CommitOffsets(map[string]offsets{s.topic: next}) }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-result:
		if !superseded(err) && s.ctx.Err() == nil {
			return err
		}
		return nil
	}
}
