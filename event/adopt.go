package event

import (
	"bytes"
	"slices"
	"time"
)

// Arrival holds what an input knows of a record, for the fields that the record itself lacks.
type Arrival struct {
	// Time becomes @timestamp if the record has no readable one. It must be a ValidTime.
	Time time.Time
	// Seed names the record's place in its source, such as a partition and offset, so that reading it
	// again gives the same id. Without a seed the id is random, and a repeat counts as a new event.
	Seed []byte
	// Type is the type of a record that has none.
	Type string
}

// Adopt begins an event from a JSON object that alogd or another product wrote.
// The caller may add more fields, and then calls Finish.
//
// An event_id counts only if it has alogd's form and holds the record's time. Other products use that
// name for a kind of event, and taking it for an identity would drop all but one of each kind.
func (b *Builder) Adopt(object []byte, arrival Arrival) error {
	if b.AdoptOwn(object) {
		return nil
	}
	fields, err := AppendReceivedFields(b.fields[:0], object)
	b.fields = fields
	if err != nil {
		return err
	}
	return b.AdoptFields(fields, arrival)
}

// AdoptOwn is Adopt, in half the time, for an event of alogd's own that holds only numbers and text without escapes.
// It reports false for any other object.
func (b *Builder) AdoptOwn(object []byte) bool {
	if !HasHeader(object) || object[len(object)-1] != '}' {
		return false
	}
	text := object[:len(object)-1]
	start := plainStringEnd(text, typeOffset)
	if start <= typeOffset+len(`""`) {
		return false
	}
	b.Begin(Event{JSON: text}.ID(), string(text[typeOffset+1:start-1]))
	if !bytes.Equal(b.buf[b.start:], text[:start]) {
		return false
	}
	for at := start; at < len(text); {
		colon := plainStringEnd(text, at+1)
		if text[at] != ',' || colon == 0 || colon == len(text) || text[colon] != ':' {
			return false
		}
		name := text[at+2 : colon-1]
		hash, _ := hashName(name)
		b.names.add(hash)
		if at = plainStringEnd(text, colon+1); at == 0 {
			if at = bareEnd(text, colon+1); !IsNumber(text[colon+1 : at]) {
				return false
			}
		}
		if len(unreserved(name)) != len(name) || b.names.mayRepeat {
			return false
		}
	}
	b.buf = append(b.buf, text[start:]...)
	return true
}

// plainStringEnd returns the offset after the string that opens at start, or 0 unless there is one without escapes.
func plainStringEnd(text []byte, start int) int {
	if start >= len(text) || text[start] != '"' {
		return 0
	}
	if end := start + 1 + plainPrefix(text[start+1:]); end < len(text) && text[end] == '"' {
		return end + 1
	}
	return 0
}

// AdoptFields is Adopt for an object that is already split. It overwrites fields.
func (b *Builder) AdoptFields(fields []Field, arrival Arrival) error {
	// take removes the named field if use accepts it. Otherwise the field stays, under its source_ name.
	take := func(name string, use func(Value) bool) bool {
		at := slices.IndexFunc(fields, func(f Field) bool { return string(f.Name) == name })
		if at < 0 || !use(fields[at].Value) {
			return false
		}
		copy(fields[1:], fields[:at])
		fields = fields[1:]
		return true
	}
	when, eventType := arrival.Time, bytesOf(arrival.Type)
	take(TimeField, func(v Value) bool {
		t, ok := ParseTime(v.Text(nil))
		if ok {
			when = t
		}
		return ok
	})
	var id ID
	hasID := take(IDField, func(v Value) (ok bool) {
		id, ok = ParseID(v.Text(nil))
		return ok && id.UnixMilli() == when.UnixMilli()
	})
	take(TypeField, func(v Value) bool {
		ok := v.IsString() && len(v) > len(`""`)
		if ok {
			eventType = v.Text(nil)
		}
		return ok
	})
	if !hasID && arrival.Seed != nil {
		id = NewID(when, arrival.Seed)
	} else if !hasID {
		id = RandomID(when)
	}
	b.Begin(id, string(eventType))
	for _, field := range fields {
		if err := b.AddField(field); err != nil {
			return err
		}
	}
	return nil
}
