package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/kafkaconn"
	"github.com/alogd/alogd/source"
)

// chunk is the records of one fetch, made into events. Several Reads may share it out.
type chunk struct {
	topic, defaultType string

	builder event.Builder
	entries []entry
	taken   int

	value, seed []byte
}

// entry is an event, an unreadable record, or neither: offsets that hold no data but must be committed.
type entry struct {
	event      event.Event
	unreadable *source.Unreadable
	partition  int
	next       int64
}

func newChunk(topic string, options Options) *chunk {
	return &chunk{topic: topic, defaultType: options.Type, builder: event.Builder{MaxDepth: options.MaxDepth}}
}

func (c *chunk) reset() {
	c.builder.Reset()
	clear(c.entries)
	c.entries, c.taken = c.entries[:0], 0
}

func (c *chunk) exhausted() bool { return c.taken == len(c.entries) }

// add appends a partition's records from position on, and returns the position after them.
func (c *chunk) add(partition int, position int64, set protocol.RecordSet) (int64, error) {
	stream, ok := set.Records.(*protocol.RecordStream)
	if !ok {
		return position, nil
	}
	start := position
	for _, batch := range stream.Records {
		_, marker := batch.(*protocol.ControlBatch) // the end of a transaction
		for {
			record, err := batch.ReadRecord()
			if errors.Is(err, io.EOF) {
				break
			}
			if err == nil {
				err = c.readValue(record)
			}
			if err != nil {
				return position, err
			}
			if record.Offset < position { // a batch comes whole, wherever in it the fetch began
				continue
			}
			position = record.Offset + 1
			next := entry{partition: partition, next: position}
			if !marker {
				next.event, next.unreadable = c.adopt(partition, record)
			}
			c.entries = append(c.entries, next)
		}
	}
	if position == start {
		// Compaction emptied the end of the batch. kafka-go does not tell where that is, so step towards it.
		position++
		c.entries = append(c.entries, entry{partition: partition, next: position})
	}
	return position, nil
}

// readValue copies the record's value to c.value, and gives its memory back to kafka-go.
func (c *chunk) readValue(record *protocol.Record) error {
	if record.Key != nil {
		defer record.Key.Close()
	}
	c.value = c.value[:0]
	if record.Value == nil {
		return nil
	}
	defer record.Value.Close()
	size := record.Value.Len()
	c.value = slices.Grow(c.value, size)[:size]
	_, err := io.ReadFull(record.Value, c.value)
	return err
}

// adopt makes an event of c.value. A record without an id gets the same one each time it is read.
func (c *chunk) adopt(partition int, record *protocol.Record) (event.Event, *source.Unreadable) {
	c.seed = append(c.seed[:0], c.topic...)
	// The time tells apart the records of a topic that was deleted and made again.
	for _, number := range [...]int64{int64(partition), record.Offset, record.Time.UnixMilli()} {
		c.seed = binary.BigEndian.AppendUint64(c.seed, uint64(number))
	}
	arrival := event.Arrival{Time: record.Time, Seed: c.seed, Type: c.defaultType}
	if !event.ValidTime(arrival.Time) { // a producer may send none
		arrival.Time = time.Now()
	}
	if err := c.builder.Adopt(c.value, arrival); err != nil {
		where := fmt.Sprintf("Kafka topic %s, partition %d, offset %d", c.topic, partition, record.Offset)
		return event.Event{}, &source.Unreadable{Where: where, Text: bytes.Clone(c.value), Err: err}
	}
	adopted := c.builder.Finish()
	for _, header := range record.Headers {
		switch header.Key {
		case kafkaconn.TagHeader:
			adopted.Tag = string(header.Value)
		case kafkaconn.LabelHeader:
			adopted.Label = string(header.Value)
		}
	}
	return adopted, nil
}

// take hands out the next entries, at least one, and returns the offsets that commit them.
func (c *chunk) take(want source.Want) (source.Batch, offsets) {
	rest := c.entries[c.taken:]
	rest = rest[:min(len(rest), max(want.Events, 1))]
	batch, next, size := source.Batch{Events: make(event.Batch, 0, len(rest))}, offsets{}, 0
	for _, entry := range rest {
		c.taken++
		next[entry.partition] = entry.next
		if entry.unreadable != nil {
			batch.Unreadable = append(batch.Unreadable, *entry.unreadable)
			size += len(entry.unreadable.Text)
		} else if entry.event.JSON != nil {
			batch.Events = append(batch.Events, entry.event)
			size += len(entry.event.JSON)
		}
		if size >= want.Bytes {
			break
		}
	}
	return batch, next
}
