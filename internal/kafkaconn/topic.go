package kafkaconn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
)

// Partitions describes the topic from cached metadata, so only the first call waits for the network.
func (c *Client) Partitions(ctx context.Context) ([]kafka.Partition, error) {
	metadata, err := c.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{c.Topic}})
	if err != nil {
		return nil, err
	}
	return metadata.Topics[0].Partitions, metadata.Topics[0].Error
}

// HasLeader reports whether some broker serves the partition now.
func HasLeader(partition kafka.Partition) bool { return partition.Leader.Host != "" }

// EnsureTopic is Partitions, after creating the topic if it is missing and the options allow that.
func (c *Client) EnsureTopic(ctx context.Context) ([]kafka.Partition, error) {
	partitions, err := c.Partitions(ctx)
	if !c.shouldCreate(err) {
		return partitions, err
	}
	if err := c.create(ctx, false); err != nil {
		return nil, err
	}
	// The controller answers before the brokers have opened the new partitions.
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	for {
		if _, err = c.Spans(ctx); err == nil {
			return c.Partitions(ctx)
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for the new topic: %w", err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// CheckTopic succeeds if the topic is being served, or would be created on first use. It changes nothing.
func (c *Client) CheckTopic(ctx context.Context) error {
	_, err := c.Spans(ctx)
	if c.shouldCreate(err) {
		return c.create(ctx, true)
	}
	return err
}

func (c *Client) shouldCreate(err error) bool {
	return c.options.CreateTopic && errors.Is(err, kafka.UnknownTopicOrPartition)
}

func (c *Client) create(ctx context.Context, validateOnly bool) error {
	const brokersDefault = -1
	response, err := c.CreateTopics(ctx, &kafka.CreateTopicsRequest{
		Topics:       []kafka.TopicConfig{{Topic: c.Topic, NumPartitions: c.options.Partitions, ReplicationFactor: brokersDefault}},
		ValidateOnly: validateOnly,
	})
	if err != nil {
		return fmt.Errorf("create the missing topic: %w", err)
	}
	switch err := response.Errors[c.Topic]; {
	case errors.Is(err, kafka.TopicAlreadyExists): // another process was quicker
	case err != nil:
		return fmt.Errorf("the topic is missing and the broker will not make it, so create it yourself: %w", err)
	case validateOnly:
		c.log.Warn("the topic is missing, and will be created at first use: check its spelling", "topic", c.Topic)
	default:
		c.log.Info("created a Kafka topic", "topic", c.Topic, "partitions", c.options.Partitions)
	}
	return nil
}

// Span is the offsets that a partition holds: from First up to, but not including, End.
type Span struct{ First, End int64 }

// Spans asks the leaders of all partitions what they hold.
func (c *Client) Spans(ctx context.Context) (map[int]Span, error) {
	partitions, err := c.Partitions(ctx)
	if err != nil {
		return nil, err
	}
	ids := make([]int, len(partitions))
	for i, partition := range partitions {
		ids[i] = partition.ID
	}
	return c.SpansOf(ctx, ids...)
}

// SpansOf is Spans for some partitions.
func (c *Client) SpansOf(ctx context.Context, partitions ...int) (map[int]Span, error) {
	spans := make(map[int]Span, len(partitions))
	// One by one, because kafka-go would open two sockets for each partition of a single request.
	for _, id := range partitions {
		response, err := c.ListOffsets(ctx, &kafka.ListOffsetsRequest{
			Topics: map[string][]kafka.OffsetRequest{c.Topic: {kafka.FirstOffsetOf(id), kafka.LastOffsetOf(id)}},
		})
		if err == nil {
			offsets := response.Topics[c.Topic][0]
			spans[id], err = Span{First: offsets.FirstOffset, End: offsets.LastOffset}, offsets.Error
		}
		if err != nil {
			return nil, fmt.Errorf("partition %d: %w", id, err)
		}
	}
	return spans, nil
}
