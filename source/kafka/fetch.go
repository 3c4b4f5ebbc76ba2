package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"github.com/alogd/alogd/internal/kafkaconn"
)

const (
	// fetchWait is how long a broker holds a fetch that finds nothing.
	fetchWait = 500 * time.Millisecond
	noLeader  = -1
)

// startFetches sends one fetch to each broker that leads idle partitions. Sockets and memory
// therefore grow with the brokers, not with the partitions as they do in kafka.Reader.
func (s *Source) startFetches(session *session) {
	if len(session.idle) == 0 {
		return
	}
	leaders := map[int]int{}
	partitions, topicErr := s.client.Partitions(session.ctx)
	for _, partition := range partitions {
		if kafkaconn.HasLeader(partition) {
			leaders[partition.ID] = partition.Leader.ID
		}
	}
	byLeader := map[int]offsets{}
	for partition, position := range session.idle {
		leader, ok := leaders[partition]
		if !ok {
			leader = noLeader
		}
		if byLeader[leader] == nil {
			byLeader[leader] = offsets{}
		}
		byLeader[leader][partition] = position
	}
	clear(session.idle)
	for leader, positions := range byLeader {
		s.running.Go(func() {
			result := fetched{positions: positions}
			if leader == noLeader {
				result.err = awaitLeader(session.ctx, positions, topicErr)
			} else {
				result.chunk, result.err = s.fetch(session.ctx, positions)
			}
			session.fetches <- result
		})
	}
}

// awaitLeader reports partitions that nobody serves, slowly enough not to hold up the others.
func awaitLeader(ctx context.Context, positions offsets, topicErr error) error {
	select {
	case <-ctx.Done():
	case <-time.After(4 * fetchWait):
	}
	return cmp.Or(topicErr, fmt.Errorf("partitions %v: %w", slices.Sorted(maps.Keys(positions)), kafka.LeaderNotAvailable))
}

// fetch reads from partitions that share a leader, and moves positions past what the chunk holds.
// The chunk is nil if there was nothing.
func (s *Source) fetch(ctx context.Context, positions offsets) (*chunk, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchWait+s.options.Timeout)
	defer cancel()
	for partition, position := range positions {
		if position == kafka.FirstOffset {
			if err := s.rewind(ctx, positions, partition); err != nil {
				return nil, err
			}
		}
	}
	message, err := s.client.Transport.RoundTrip(ctx, s.client.Addr, s.fetchRequest(positions))
	if err != nil {
		return nil, err
	}
	response := message.(*fetch.Response)
	if response.ErrorCode != 0 {
		return nil, kafka.Error(response.ErrorCode)
	}
	chunk := s.chunks.Get()
	chunk.reset()
	for _, topic := range response.Topics {
		for _, reply := range topic.Partitions {
			err = cmp.Or(err, s.absorb(ctx, chunk, positions, reply))
		}
	}
	if chunk.exhausted() {
		s.chunks.Put(chunk, 0)
		return nil, err
	}
	return chunk, err
}

func (s *Source) fetchRequest(positions offsets) *fetch.Request {
	const none = -1
	limit := int32(s.options.FetchBytes)
	var partitions []fetch.RequestPartition
	for partition, position := range positions {
		partitions = append(partitions, fetch.RequestPartition{
			Partition: int32(partition), FetchOffset: position, PartitionMaxBytes: limit,
			CurrentLeaderEpoch: none, LogStartOffset: none,
		})
	}
	// The broker fills the reply in this order, and lets only its first batch exceed the limit.
	rand.Shuffle(len(partitions), func(i, j int) { partitions[i], partitions[j] = partitions[j], partitions[i] })
	return &fetch.Request{
		ReplicaID: none, SessionEpoch: none, MaxWaitTime: int32(fetchWait.Milliseconds()), MinBytes: 1, MaxBytes: limit,
		Topics: []fetch.RequestTopic{{Topic: s.client.Topic, Partitions: partitions}},
	}
}

// absorb adds one partition's part of a reply to the chunk.
func (s *Source) absorb(ctx context.Context, chunk *chunk, positions offsets, reply fetch.ResponsePartition) (err error) {
	partition := int(reply.Partition)
	switch code := kafka.Error(reply.ErrorCode); code {
	case 0:
		positions[partition], err = chunk.add(partition, positions[partition], reply.RecordSet)
	case kafka.OffsetOutOfRange:
		return s.rewind(ctx, positions, partition)
	default:
		err = code
	}
	if err != nil {
		return fmt.Errorf("partition %d: %w", partition, err)
	}
	return nil
}

// rewind moves a position to the oldest record that is left. That may repeat records, but skips none.
func (s *Source) rewind(ctx context.Context, positions offsets, partition int) error {
	spans, err := s.client.SpansOf(ctx, partition)
	if err != nil {
		return err
	}
	position, first := positions[partition], spans[partition].First
	switch log := s.log.With("topic", s.client.Topic, "partition", partition); {
	case position == kafka.FirstOffset: // the group is new here
	case position < first:
		log.Error("Kafka deleted records before they were read: raise the topic's retention.ms or retention.bytes", "lost", first-position)
	default:
		log.Warn("the group's offset is past the end of the Kafka partition, which was truncated or made anew: reading it from the start", "offset", position)
	}
	positions[partition] = first
	return nil
}
