package kafka

import (
	"bytes"
	"io"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/kafkaconn"
)

// encode writes the events as one record batch. The records get the time of sending, not the event's:
// retention goes by record time, and would delete imported history before it was indexed.
func encode(dst io.Writer, events event.Batch, compression kafka.Compression) error {
	set := protocol.RecordSet{Version: 2, Attributes: protocol.Attributes(compression), Records: &recordReader{events: events}}
	_, err := set.WriteTo(dst)
	return err
}

// recordReader shows events to kafka-go's encoder through one reused record.
type recordReader struct {
	events     event.Batch
	record     protocol.Record
	value      valueReader
	tag, label []byte
}

type valueReader struct{ bytes.Reader }

func (*valueReader) Close() error { return nil }

func (r *recordReader) ReadRecord() (*protocol.Record, error) {
	if len(r.events) == 0 {
		return nil, io.EOF
	}
	next := r.events[0]
	r.events = r.events[1:]
	r.value.Reset(next.JSON)
	r.record = protocol.Record{Value: &r.value, Headers: r.record.Headers[:0]}
	r.addHeader(kafkaconn.TagHeader, next.Tag, &r.tag)
	r.addHeader(kafkaconn.LabelHeader, next.Label, &r.label)
	return &r.record, nil
}

func (r *recordReader) addHeader(key, value string, scratch *[]byte) {
	if value != "" {
		*scratch = append((*scratch)[:0], value...)
		r.record.Headers = append(r.record.Headers, protocol.Header{Key: key, Value: *scratch})
	}
}
