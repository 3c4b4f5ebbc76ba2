package event

import (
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
	fields, err := AppendFields(b.fields[:0], object)
	b.fields = fields
	if err != nil {
		return err
	}
	return b.AdoptFields(fields, arrival)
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
