package event

import (
	"errors"
	"fmt"
	"strconv"
	"unsafe"
)

// DefaultMaxDepth is how deep objects and lists may nest, the event itself included.
const DefaultMaxDepth = 32

// Builder writes events one after another into one reusable buffer: Begin, any number of Add calls, Finish.
//
// Whatever it is given, the result is valid UTF-8 JSON on one line with no key twice. A name that is
// added again gives a list of its values. The three fields that Begin writes cannot be added again:
// such a value is kept as source_timestamp, source_event_id or source_type.
//
// The zero Builder is ready for use. It is not safe for concurrent use.
type Builder struct {
	// MaxDepth limits nesting. Zero means DefaultMaxDepth.
	MaxDepth int

	buf     []byte
	start   int // where the open object begins in buf
	names   nameSet
	times   TimeWriter
	scratch []byte
	fields  []Field
	nested  *Builder

	// filled holds the blocks before buf, with filledLen bytes of events, and empty those that Reset freed.
	filled, empty [][]byte
	filledLen     int
}

// Events are written into blocks. One growing buffer would leave each event holding on to the copy
// that it was written in, which for a whole batch is five times its size.
const (
	blockSize = 64 << 10
	eventRoom = 4 << 10
)

// Reset reuses the buffer. The events built so far become invalid.
func (b *Builder) Reset() {
	for _, block := range b.filled {
		if cap(block) == blockSize {
			b.empty = append(b.empty, block[:0])
		}
	}
	clear(b.filled)
	b.buf, b.start, b.filled, b.filledLen = b.buf[:0], 0, b.filled[:0], 0
}

func (b *Builder) nextBlock() {
	b.filled, b.filledLen, b.start = append(b.filled, b.buf), b.filledLen+b.start, 0
	if last := len(b.empty) - 1; last >= 0 {
		b.buf, b.empty = b.empty[last], b.empty[:last]
	} else {
		b.buf = make([]byte, 0, blockSize)
	}
}

// Len returns the bytes written since Reset.
func (b *Builder) Len() int { return b.filledLen + len(b.buf) }

// Begin starts an event, dropping any that was begun and not finished. @timestamp is the time in id.
func (b *Builder) Begin(id ID, eventType string) {
	if b.start > eventRoom && cap(b.buf)-b.start < eventRoom {
		b.nextBlock()
	}
	b.buf = b.times.Append(append(b.buf[:b.start], timePrefix...), id.UnixMilli())
	b.buf = id.Append(append(b.buf, idPrefix...))
	b.buf = AppendQuoted(append(b.buf, typePrefix...), bytesOf(eventType))
	b.names = nameSet{}
}

// Finish ends the event. It stays valid until Reset.
func (b *Builder) Finish() Event {
	if b.buf = append(b.buf, '}'); b.names.mayRepeat {
		b.mergeRepeats()
	}
	object := b.buf[b.start:len(b.buf):len(b.buf)]
	b.start = len(b.buf)
	return Event{JSON: object}
}

// Add adds a string field.
func (b *Builder) Add(name string, text []byte) { b.AddPrefixed("", bytesOf(name), text) }

// Put is Add for a prepared name.
func (b *Builder) Put(key Key, text []byte) {
	b.names.add(key.hash)
	b.buf = AppendQuoted(append(b.buf, key.text...), text)
}

// PutString is AddString for a prepared name.
func (b *Builder) PutString(key Key, text string) { b.Put(key, bytesOf(text)) }

// PutNumber adds text as a number, if it is one.
func (b *Builder) PutNumber(key Key, text []byte) {
	if IsNumber(text) {
		b.names.add(key.hash)
		b.buf = append(append(b.buf, key.text...), text...)
	}
}

// AddString adds a string field.
func (b *Builder) AddString(name, text string) { b.Add(name, bytesOf(text)) }

// AddPrefixed adds a string field whose name has two parts, such as "arg_" and a parameter's name.
func (b *Builder) AddPrefixed(prefix string, name, text []byte) {
	b.key(prefix, name)
	b.buf = AppendQuoted(b.buf, text)
}

// AddInt adds a whole number.
func (b *Builder) AddInt(name string, number int64) {
	b.key("", bytesOf(name))
	b.buf = strconv.AppendInt(b.buf, number, 10)
}

// AddStrings adds a list of strings, unless it is empty.
func (b *Builder) AddStrings(name string, items []string) {
	if len(items) == 0 {
		return
	}
	b.key("", bytesOf(name))
	separator := byte('[')
	for _, item := range items {
		b.buf, separator = AppendQuoted(append(b.buf, separator), bytesOf(item)), ','
	}
	b.buf = append(b.buf, ']')
}

// AddJSON adds a value given as JSON text. After an error the event must be begun again.
func (b *Builder) AddJSON(name string, value Value) error {
	return b.AddField(Field{Name: bytesOf(name), Value: value})
}

// AddField adds a member of another JSON object. After an error the event must be begun again.
func (b *Builder) AddField(field Field) error {
	levels := b.MaxDepth
	if levels == 0 {
		levels = DefaultMaxDepth
	}
	b.key("", field.Name)
	if err := b.value(field.Value, levels-1); err != nil {
		return fmt.Errorf("field %.64q: %w", string(field.Name), err)
	}
	return nil
}

func (b *Builder) key(prefix string, name []byte) {
	if prefix == "" {
		name = unreserved(name)
	}
	b.appendKey(prefix, name)
}

func (b *Builder) appendKey(prefix string, name []byte) {
	hash, plain := hashName(name)
	if start := len(b.buf); plain && prefix == "" {
		b.buf = append(append(append(b.buf, ',', '"'), name...), '"', ':')
	} else {
		b.buf = appendKey(b.buf, prefix, name)
		hash = hashKey(b.buf[start:])
	}
	b.names.add(hash)
}

func unreserved(name []byte) []byte {
	switch string(name) {
	case TimeField:
		return bytesOf("source_timestamp")
	case IDField:
		return bytesOf("source_event_id")
	case TypeField:
		return bytesOf("source_type")
	}
	return name
}

// ErrTooDeep is the cause when a value nests deeper than MaxDepth.
var ErrTooDeep = errors.New("nested deeper than limits.json_depth")

// CheckJSON reports why a Builder would refuse v, given how deep it may nest.
func CheckJSON(v Value, maxDepth int) error { return new(Builder).value(v, maxDepth) }

// value checks and rewrites a value that may nest the given number of levels.
func (b *Builder) value(v Value, levels int) error {
	switch {
	case v.IsString():
		if len(v) < 2 || v[len(v)-1] != '"' {
			return errors.New("not JSON: a string has no end")
		}
		if inside := v[1 : len(v)-1]; plainPrefix(inside) == len(inside) {
			b.buf = append(b.buf, v...)
			return nil
		}
		b.scratch = b.scratch[:0]
		b.buf = AppendQuoted(b.buf, v.Text(&b.scratch))
	case (v.IsList() || v.IsObject()) && levels <= 0:
		return ErrTooDeep
	case v.IsList():
		return b.list(v, levels-1)
	case v.IsObject():
		return b.object(v, levels-1)
	case IsNumber(v) || string(v) == "true" || string(v) == "false" || string(v) == "null":
		b.buf = append(b.buf, v...)
	default:
		return errors.New("not JSON: expected a string, number, true, false or null")
	}
	return nil
}

func (b *Builder) list(v Value, levels int) error {
	b.buf = append(b.buf, '[')
	s := scan(v, '[')
	for first := true; s.next(); first = false {
		if !first {
			b.buf = append(b.buf, ',')
		}
		if err := b.value(s.field.Value, levels); err != nil {
			return err
		}
	}
	b.buf = append(b.buf, ']')
	return s.err
}

// object rewrites a nested object with a builder of its own, since its keys must be unique too.
func (b *Builder) object(v Value, levels int) error {
	if b.nested == nil {
		b.nested = new(Builder)
	}
	inner := b.nested
	inner.Reset()
	inner.names = nameSet{}
	s := scan(v, '{')
	for s.next() {
		if inner.appendKey("", s.field.Name); inner.names.count > MaxFields {
			return ErrTooManyFields
		}
		if err := inner.value(s.field.Value, levels); err != nil {
			return err
		}
	}
	if inner.Len() == 0 {
		inner.buf = append(inner.buf, ',')
	}
	inner.buf[0] = '{' // in place of the first comma
	b.buf = append(b.buf, inner.Finish().JSON...)
	return s.err
}

// bytesOf views a string as bytes for reading, so that one code path serves both without a copy.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
