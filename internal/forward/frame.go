// Package forward is the wire format of Fluentd and Fluent Bit.
//
// A message is a MessagePack array of a tag, one or many entries, and options. An entry is a time and a record.
// If the options name a chunk, the receiver echoes that name once it holds the entries.
package forward

import (
	"bufio"
	"errors"

	"github.com/tinylib/msgp/msgp"

	"github.com/alogd/alogd/internal/inbound"
)

// DefaultPort is where Fluentd listens by convention.
const DefaultPort = "24224"

// labelOption carries an event's label between two alogd processes. Others ignore options that they do not know.
const labelOption = "alogd_label"

var (
	errNotMessagePack = errors.New("not MessagePack")
	errNoArray        = errors.New("not an array")
)

// A message has no length in front, so its end is found by walking its values. msgp's own walk recurses,
// and cannot go on where it left off when more bytes arrive.

// walk passes over pending values as far as b tells their sizes. The end may lie beyond b.
func walk(b []byte, pending int64) (end, left int64, err error) {
	for pending > 0 && end < int64(len(b)) {
		if b[end] == 0xc1 { // the one byte that MessagePack never uses
			return end, pending, errNotMessagePack
		}
		size, members := measure(b[end:])
		if size == 0 {
			break
		}
		end, pending = end+size, pending+members-1
	}
	return end, pending, nil
}

// measure returns the size of the value that b begins with, leaving out the members that follow an array
// or a map. The size is 0 if b ends before telling it.
func measure(b []byte) (size, members int64) {
	lead := b[0]
	switch {
	case lead < 0x80 || lead >= 0xe0: // small integers
		return 1, 0
	case lead < 0x90:
		return 1, 2 * int64(lead&0x0f)
	case lead < 0xa0:
		return 1, int64(lead & 0x0f)
	case lead < 0xc0:
		return 1 + int64(lead&0x1f), 0
	}
	format := formats[lead-0xc0]
	if len(b) <= int(format.lengthBytes) {
		return 0, 0
	}
	var length int64
	for _, c := range b[1 : 1+format.lengthBytes] {
		length = length<<8 | int64(c)
	}
	size = 1 + format.lengthBytes + format.fixedBytes
	if format.membersEach > 0 {
		return size, length * format.membersEach
	}
	return size + length, 0
}

// formats describes the lead bytes from 0xc0 on.
var formats = [32]struct{ lengthBytes, fixedBytes, membersEach int64 }{
	{}, {}, {}, {}, // nil, unused, false, true
	{1, 0, 0}, {2, 0, 0}, {4, 0, 0}, // bin
	{1, 1, 0}, {2, 1, 0}, {4, 1, 0}, // ext
	{0, 4, 0}, {0, 8, 0}, // float
	{0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0}, // uint
	{0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0}, // int
	{0, 2, 0}, {0, 3, 0}, {0, 5, 0}, {0, 9, 0}, {0, 17, 0}, // fixext
	{1, 0, 0}, {2, 0, 0}, {4, 0, 0}, // str
	{2, 0, 1}, {4, 0, 1}, // array
	{2, 0, 2}, {4, 0, 2}, // map
}

// cut splits off the first value. It returns nil and b unless b holds all of one.
func cut(b []byte) (value, rest []byte) {
	end, left, _ := walk(b, 1)
	if left > 0 || end > int64(len(b)) {
		return nil, b
	}
	return b[:end], b[end:]
}

// buffered returns what r has read ahead.
func buffered(r *bufio.Reader) []byte {
	b, _ := r.Peek(r.Buffered())
	return b
}

// readValue reads one value onto dst, within the window's limits.
func readValue(dst []byte, r *bufio.Reader, w *inbound.Window) ([]byte, error) {
	for pending := int64(1); pending > 0; {
		end, left, err := walk(buffered(r), pending)
		if err != nil {
			return dst, inbound.Refuse(inbound.ReasonMalformed, "read a message: %w", err)
		}
		if err := w.Expect(end + left); err != nil { // each value to come takes a byte or more
			return dst, err
		}
		if pending = left; end == 0 {
			_, err = r.Peek(r.Buffered() + 1)
		} else {
			dst, err = w.Append(dst, r, end)
		}
		if err != nil {
			return dst, err
		}
	}
	return dst, nil
}

// readSmall reads a value that fits r's buffer. It is valid until the next read.
func readSmall(r *bufio.Reader) ([]byte, error) {
	for {
		if value, _ := cut(buffered(r)); value != nil {
			_, err := r.Discard(len(value))
			return value, err
		}
		if _, err := r.Peek(r.Buffered() + 1); err != nil {
			return nil, err
		}
	}
}

// arrayHeader spares the usual value that is no array the cost of msgp's detailed error.
func arrayHeader(b []byte) (count uint32, rest []byte, err error) {
	if msgp.NextType(b) != msgp.ArrayType {
		return 0, b, errNoArray
	}
	return msgp.ReadArrayHeaderBytes(b)
}

// lookUp returns a member of a map, or nil.
func lookUp(object []byte, name string) []byte {
	count, rest, err := msgp.ReadMapHeaderBytes(object)
	for ; err == nil && count > 0; count-- {
		var key, value []byte
		key, rest = cut(rest)
		value, rest = cut(rest)
		if string(textOf(key)) == name {
			return value
		}
	}
	return nil
}

// textOf returns what a str or a bin holds, since senders use either for both. It is nil for any other value.
func textOf(value []byte) []byte {
	text, _, _ := msgp.ReadMapKeyZC(value)
	return text
}
