package lumberjack

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/zlib"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/inbound"
)

// decoders are borrowed for one window, so that an idle connection holds no large buffer.
var decoders = sync.Pool{New: func() any {
	return &decoder{compressed: bufio.NewReaderSize(nil, 16<<10), inflated: bufio.NewReaderSize(nil, 64<<10)}
}}

type decoder struct {
	window   *inbound.Window
	arrival  event.Arrival
	left     uint32 // records that the window still lacks
	sequence uint32 // of the last record

	compressed, inflated *bufio.Reader
	inflater             io.ReadCloser

	builder        event.Builder
	fields         []event.Field
	record, values []byte
}

// Decode reads one window of either version into w.
func Decode(r *bufio.Reader, w *inbound.Window) error {
	h, err := readHeader(r)
	if err != nil {
		return err
	}
	if !h.is(kindWindow) {
		return inbound.Refuse(inbound.ReasonMalformed, "a window begins with %q: this port takes only the Beats (lumberjack) protocol", h.start())
	}
	if err := w.Expect(int64(h.number) * inbound.EventOverhead); err != nil || h.number == 0 {
		return err
	}
	w.KeepAliveWith(header{h.version, kindAck, 0}.appendTo(nil))

	d := decoders.Get().(*decoder)
	defer func() {
		if !w.Outsized() {
			decoders.Put(d)
		}
	}()
	d.window, d.left, d.builder.MaxDepth = w, h.number, w.MaxDepth()
	d.arrival = event.Arrival{Time: time.Now(), Type: inbound.DefaultType}
	w.Events = make(event.Batch, 0, min(h.number, 2048))
	for d.left > 0 {
		if err := d.readFrame(r); err != nil {
			return err
		}
	}
	w.Ack = header{h.version, kindAck, d.sequence}.appendTo(nil)
	return nil
}

func (d *decoder) readFrame(r *bufio.Reader) error {
	h, err := readHeader(r)
	switch {
	case err != nil:
		return err
	case h.is(kindCompressed):
		return d.readCompressed(r, int64(h.number))
	}
	return d.readRecord(r, h)
}

func (d *decoder) readCompressed(r io.Reader, size int64) error {
	if err := d.window.Expect(size); err != nil {
		return err
	}
	frame := &frameReader{LimitedReader: io.LimitedReader{R: r, N: size}}
	d.compressed.Reset(frame)
	err := d.readInflated()
	if err == nil {
		_, err = io.Copy(io.Discard, frame)
	}
	var refusal *inbound.Refusal
	switch {
	case frame.err != nil:
		return frame.err
	case err == nil || errors.As(err, &refusal):
		return err
	}
	return inbound.Refuse(inbound.ReasonMalformed, "read a compressed frame: %w", err)
}

// frameReader remembers a failure of the connection, to tell it from damage to the frame.
type frameReader struct {
	io.LimitedReader
	err error
}

func (f *frameReader) Read(p []byte) (int, error) {
	n, err := f.LimitedReader.Read(p)
	if err != nil && f.N > 0 {
		f.err = err
	}
	return n, err
}

// readInflated reads the zlib stream to its end, where its checksum is.
func (d *decoder) readInflated() (err error) {
	if d.inflater == nil {
		d.inflater, err = zlib.NewReader(d.compressed)
	} else {
		err = d.inflater.(zlib.Resetter).Reset(d.compressed, nil)
	}
	if err != nil {
		d.inflater = nil
		return err
	}
	d.inflated.Reset(d.inflater)
	for {
		if _, err := d.inflated.Peek(1); errors.Is(err, io.EOF) {
			return d.window.Receive(headerSize) // so that empty frames cannot go on for ever
		} else if err != nil {
			return err
		}
		h, err := readHeader(d.inflated)
		if err != nil {
			return err
		}
		if err := d.readRecord(d.inflated, h); err != nil {
			return err
		}
	}
}

func (d *decoder) readRecord(r *bufio.Reader, h header) error {
	if !h.is(kindJSON) && !h.is(kindPairs) {
		return inbound.Refuse(inbound.ReasonMalformed, "expected a record, found a frame that begins with %q", h.start())
	}
	if d.left == 0 {
		return inbound.Refuse(inbound.ReasonMalformed, "a window holds more records than it announced")
	}
	d.left, d.sequence = d.left-1, h.number
	size, err := readNumber(r)
	if err != nil {
		return err
	}
	read, build := d.readBytes, d.buildJSON
	if h.kind == kindPairs {
		read, build = d.readPairs, d.buildPairs
	}
	record, err := read(r, size)
	if err != nil {
		return err
	}
	return d.window.Take(len(record), func() (event.Event, error) { return build(record) }, func() []byte { return record })
}

// readBytes does not copy what fits r's buffer. The result is valid until the next read.
func (d *decoder) readBytes(r *bufio.Reader, size int64) (_ []byte, err error) {
	if size > int64(r.Size()) {
		d.record, err = d.window.Append(d.record[:0], r, size)
		return d.record, err
	}
	if err := d.window.Receive(size); err != nil {
		return nil, err
	}
	return next(r, int(size))
}

func (d *decoder) buildJSON(object []byte) (_ event.Event, err error) {
	if d.builder.Reset(); d.builder.AdoptOwn(object) {
		return d.builder.Finish(), nil
	}
	if d.fields, err = event.AppendReceivedFields(d.fields[:0], object); err != nil {
		return event.Event{}, err
	}
	// Beats put notes for Logstash under @metadata, which it never indexes. In an event of ours it is data.
	if ours := len(d.fields) > 1 && string(d.fields[1].Name) == event.IDField; !ours {
		d.fields = slices.DeleteFunc(d.fields, func(f event.Field) bool { return string(f.Name) == "@metadata" })
	}
	return d.build()
}

func (d *decoder) build() (event.Event, error) {
	d.builder.Reset() // the window has copied the last event
	if err := d.builder.AdoptFields(d.fields, d.arrival); err != nil {
		return event.Event{}, err
	}
	return d.builder.Finish(), nil
}

// readPairs returns a record of version 1 as it was sent. It is valid until the next read.
func (d *decoder) readPairs(r *bufio.Reader, pairs int64) (_ []byte, err error) {
	if size, whole := bufferedPairs(r, pairs); whole {
		return d.readBytes(r, size)
	}
	if err := d.window.Expect(2 * pairs * numberSize); err != nil {
		return nil, err
	}
	d.record = d.record[:0]
	for range 2 * pairs {
		if d.record, err = d.window.Append(d.record, r, numberSize); err != nil {
			return nil, err
		}
		size := binary.BigEndian.Uint32(d.record[len(d.record)-numberSize:])
		if d.record, err = d.window.Append(d.record, r, int64(size)); err != nil {
			return nil, err
		}
	}
	return d.record, nil
}

// bufferedPairs returns the size of a record that r has read ahead in full, as it has most.
func bufferedPairs(r *bufio.Reader, pairs int64) (size int64, whole bool) {
	ahead, _ := r.Peek(r.Buffered())
	for range 2 * pairs {
		if size+numberSize > int64(len(ahead)) {
			return 0, false
		}
		size += numberSize + int64(binary.BigEndian.Uint32(ahead[size:]))
	}
	return size, size <= int64(len(ahead))
}

func (d *decoder) buildPairs(record []byte) (event.Event, error) {
	d.fields, d.values = d.fields[:0], d.values[:0]
	for rest := record; len(rest) > 0; {
		if len(d.fields) == event.MaxFields {
			return event.Event{}, event.ErrTooManyFields
		}
		var name, value []byte
		name, rest = cutSized(rest)
		value, rest = cutSized(rest)
		start := len(d.values)
		d.values = event.AppendQuoted(d.values, value)
		d.fields = append(d.fields, event.Field{Name: name, Value: d.values[start:]})
	}
	return d.build()
}

func cutSized(b []byte) (text, rest []byte) {
	end := numberSize + binary.BigEndian.Uint32(b)
	return b[numberSize:end], b[end:]
}
