// Package kafka writes events to a Kafka topic, one record each, and waits for all in-sync replicas.
package kafka

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/kafkaconn"
	"github.com/alogd/alogd/internal/spare"
	"github.com/alogd/alogd/sink"
)

// requestBytes bounds the JSON in one request, so that it fits a stock broker's 1 MiB even uncompressed.
const requestBytes = 768 << 10

// Options are the settings of a Kafka output.
type Options struct {
	kafkaconn.Options `yaml:",inline"`
	// Compression is none, gzip, snappy, lz4 or zstd.
	Compression kafka.Compression `yaml:"compression"`
}

// DefaultOptions returns the defaults.
func DefaultOptions() Options {
	return Options{Options: kafkaconn.DefaultOptions(), Compression: kafka.Snappy}
}

// Batching returns the batch size that makes one request.
func Batching() sink.Batching {
	return sink.Batching{Workers: 2, Events: 2000, Bytes: 512 << 10, Linger: 50 * time.Millisecond}
}

// Sink writes each batch to the next partition in turn.
//
// It does without kafka.Writer, which lingers, retries, and may send from the caller's memory after it has returned.
type Sink struct {
	client      *kafkaconn.Client
	compression kafka.Compression
	turn        atomic.Uint32
	buffers     *spare.List[bytes.Buffer]
}

// New returns a sink for kafka://host:9092,host2:9092/topic.
func New(address *url.URL, options Options, log *slog.Logger) (*Sink, error) {
	client, err := kafkaconn.New(address, options.Options, log)
	if err != nil {
		return nil, err
	}
	s := &Sink{client: client, compression: options.Compression}
	s.buffers = spare.New(func() *bytes.Buffer { return new(bytes.Buffer) })
	s.turn.Store(rand.Uint32()) // or short-lived processes would all fill the first partition
	return s, nil
}

// Write implements sink.Sink. It refuses only an event that is too large for the topic by itself.
func (s *Sink) Write(ctx context.Context, batch event.Batch) error {
	if len(batch) == 0 {
		return nil
	}
	partition, err := s.nextPartition(ctx)
	if err != nil {
		return s.client.Explain("write to", err)
	}
	var failed sink.BatchError
	// Only the broker knows its limit, which applies after compression: halve a request that it finds too large.
	for start, limit := 0, len(batch); start < len(batch); {
		part := firstRequest(batch[start:min(start+limit, len(batch))])
		err := s.client.Explain("write to", s.produce(ctx, partition, part))
		switch {
		case err == nil:
			start, limit = start+len(part), min(2*limit, len(batch))
		case tooLarge(err) && len(part) > 1:
			limit = len(part) / 2
		case tooLarge(err):
			failed.Refused = append(failed.Refused, sink.Failure{Position: start, Err: err})
			start++
		case start == 0:
			return err
		default:
			for ; start < len(batch); start++ {
				failed.Retry = append(failed.Retry, sink.Failure{Position: start, Err: err})
			}
		}
	}
	return failed.OrNil()
}

func tooLarge(err error) bool {
	return errors.Is(err, kafka.MessageSizeTooLarge) || errors.Is(err, kafka.RecordListTooLarge)
}

// firstRequest returns the leading events that fit one request, and at least one.
func firstRequest(batch event.Batch) event.Batch {
	size := 0
	for i := range batch {
		if size += len(batch[i].JSON); size > requestBytes {
			return batch[:max(i, 1)]
		}
	}
	return batch
}

func (s *Sink) nextPartition(ctx context.Context) (int, error) {
	partitions, err := s.client.EnsureTopic(ctx)
	if err != nil {
		return 0, err
	}
	partitions = slices.DeleteFunc(partitions, func(p kafka.Partition) bool { return !kafkaconn.HasLeader(p) })
	if len(partitions) == 0 {
		return 0, kafka.LeaderNotAvailable
	}
	return partitions[s.turn.Add(1)%uint32(len(partitions))].ID, nil
}

// produce encodes before it sends, so that a request that outlives the call holds none of the caller's memory.
func (s *Sink) produce(ctx context.Context, partition int, events event.Batch) error {
	buffer := s.buffers.Get()
	buffer.Reset()
	if err := encode(buffer, events, s.compression); err != nil {
		return err
	}
	response, err := s.client.RawProduce(ctx, &kafka.RawProduceRequest{
		Topic: s.client.Topic, Partition: partition, RequiredAcks: kafka.RequireAll,
		RawRecords: protocol.RawRecordSet{Reader: buffer},
	})
	if err != nil {
		return err // the transport may still be reading the buffer
	}
	s.buffers.Put(buffer, buffer.Cap())
	return response.Error
}

// Check implements sink.Checker.
func (s *Sink) Check(ctx context.Context) error {
	return s.client.Explain("check", s.client.CheckTopic(ctx))
}

// Close implements sink.Sink.
func (s *Sink) Close() error { return s.client.Close() }
