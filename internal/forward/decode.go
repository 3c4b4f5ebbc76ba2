package forward

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/tinylib/msgp/msgp"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/inbound"
)

const (
	// MaxNameSize bounds a tag, a label and a chunk's name.
	MaxNameSize = 1024
	// maxZstdWindow is what zstd's specification asks every decoder to allow.
	maxZstdWindow = 8 << 20
	// maxGrowth is the most that a byte of a message can add to its event, and eventBase covers the rest.
	maxGrowth, eventBase = 8, 256
)

var errNotLogs = errors.New("the chunk holds Fluent Bit's metrics or traces: match only logs in its forward output")

// decoders are borrowed for one window, so that an idle connection holds no large buffer.
var decoders = sync.Pool{New: func() any { return new(decoder) }}

type decoder struct {
	window     *inbound.Window
	arrived    time.Time
	tag, label string

	message, inflated []byte
	gzip              gzip.Reader
	zstd              *zstd.Decoder

	builder event.Builder
	fields  []event.Field
	values  []byte
}

// message is the envelope of any mode.
type message struct {
	tag, label []byte
	// In Message mode there is a time and a record. Otherwise entries is an array, or a stream of them in a str or bin.
	when, record, entries []byte
	// chunk is its name as it was encoded.
	chunk, compression, signal []byte
}

// Decode reads one message into w. If that holds a single record, such messages that have already
// arrived behind it join it, since loggers send each record on its own.
func Decode(r *bufio.Reader, w *inbound.Window) (err error) {
	first, err := r.Peek(1)
	switch {
	case err != nil:
		return err
	case msgp.IsNil(first): // a heartbeat
		_, err = r.Discard(1)
		return err
	case msgp.NextType(first) != msgp.ArrayType:
		return inbound.Refuse(inbound.ReasonMalformed, "a message begins with %q: this port takes only the forward protocol, in MessagePack", first)
	}
	d := decoders.Get().(*decoder)
	defer func() {
		if !w.Outsized() {
			decoders.Put(d)
		}
	}()
	d.window, d.arrived, d.builder.MaxDepth = w, time.Now(), w.MaxDepth()
	if d.message, err = readValue(d.message[:0], r, w); err != nil {
		return err
	}
	m, err := parseMessage(d.message)
	if err != nil {
		return err
	}
	if err := d.add(d.message, &m); err != nil || m.record == nil {
		return err
	}
	return d.addArrived(r)
}

// addArrived takes only messages that cannot be refused, or one would take those before it along.
func (d *decoder) addArrived(r *bufio.Reader) error {
	for {
		whole, _ := cut(buffered(r))
		if whole == nil || int64(len(whole)*maxGrowth+eventBase) > d.window.Room() {
			return nil
		}
		m, err := parseMessage(whole)
		if err != nil || m.record == nil {
			return nil //nolint:nilerr // the next window reports it
		}
		if err := d.add(whole, &m); err != nil {
			return err
		}
		if _, err := r.Discard(len(whole)); err != nil {
			return err
		}
	}
}

// parseMessage splits a value that is known to be whole.
func parseMessage(whole []byte) (m message, err error) {
	count, rest, err := arrayHeader(whole)
	tag, rest := cut(rest)
	if m.tag = textOf(tag); err != nil || m.tag == nil {
		return m, inbound.Refuse(inbound.ReasonMalformed, "a message must be an array that begins with a tag")
	}
	required := uint32(2)
	switch kind := msgp.NextType(rest); {
	case kind == msgp.StrType || kind == msgp.BinType || (kind == msgp.ArrayType && !isTimeAndMetadata(rest)):
		m.entries, rest = cut(rest)
	default:
		m.when, rest = cut(rest)
		m.record, rest = cut(rest)
		required = 3
	}
	if count != required && count != required+1 {
		return m, inbound.Refuse(inbound.ReasonMalformed, "a message tagged %.64q has %d parts, which fits no mode", m.tag, count)
	}
	if msgp.NextType(rest) == msgp.MapType { // old Docker sends nil for options
		m.chunk, m.signal = lookUp(rest, "chunk"), lookUp(rest, "fluent_signal")
		m.compression, m.label = textOf(lookUp(rest, "compressed")), textOf(lookUp(rest, labelOption))
	}
	if size := max(len(m.tag), len(m.label), len(m.chunk)); size > MaxNameSize {
		return m, inbound.Refuse(inbound.ReasonTooLarge, "a tag, label or chunk name has %d bytes: the most is %d", size, MaxNameSize)
	}
	return m, nil
}

// isTimeAndMetadata tells Fluent Bit's [time, metadata] from an array of two entries.
func isTimeAndMetadata(b []byte) bool {
	count, rest, _ := arrayHeader(b)
	if count != 2 || msgp.NextType(rest) == msgp.ArrayType {
		return false
	}
	_, rest = cut(rest)
	return msgp.NextType(rest) == msgp.MapType
}

func (d *decoder) add(whole []byte, m *message) error {
	if m.chunk != nil && !msgp.IsNil(m.chunk) {
		d.window.Ack = append(msgp.AppendString(msgp.AppendMapHeader(d.window.Ack, 1), "ack"), m.chunk...)
	}
	d.tag, d.label = reuse(d.tag, m.tag), reuse(d.label, m.label)
	if signal, _, _ := msgp.ReadInt64Bytes(m.signal); signal != 0 {
		return d.reject(whole, errNotLogs)
	}
	if m.record != nil {
		return d.addEntry(whole, m.when, m.record)
	}
	if _, stream, err := arrayHeader(m.entries); err == nil {
		return d.addEntries(stream)
	}
	stream, err := d.decompress(textOf(m.entries), m.compression)
	if err != nil {
		return err
	}
	return d.addEntries(stream)
}

// reuse returns name as a valid string, without a new one if it is the same as last.
func reuse(last string, name []byte) string {
	if last == string(name) {
		return last
	}
	return strings.ToValidUTF8(string(name), "\ufffd")
}

// decompress reads every member of the stream: Fluentd compresses each append to a chunk separately.
func (d *decoder) decompress(stream, compression []byte) (_ []byte, err error) {
	var decompressor io.Reader
	switch string(compression) {
	case "", "text":
		return stream, nil
	case "gzip":
		decompressor, err = &d.gzip, d.gzip.Reset(bytes.NewReader(stream))
	case "zstd":
		if err := d.window.Hold(maxZstdWindow); err != nil {
			return nil, err
		}
		if d.zstd == nil {
			if d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)); err != nil {
				return nil, err
			}
		}
		decompressor, err = d.zstd, d.zstd.Reset(bytes.NewReader(stream))
	default:
		return nil, inbound.Refuse(inbound.ReasonMalformed, "a chunk is compressed with %.32q: use gzip or zstd", compression)
	}
	if err != nil {
		return nil, inbound.Refuse(inbound.ReasonMalformed, "decompress: %w", err)
	}
	d.inflated, err = d.window.Inflate(d.inflated[:0], decompressor, len(stream))
	return d.inflated, err
}
