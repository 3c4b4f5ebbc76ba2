// Package event defines the unit that travels through alogd, and the one builder that makes it.
package event

import "time"

// Event is one flat JSON object on one line, with the names that route it.
//
// JSON always begins with @timestamp, event_id and type, in that order and at fixed offsets,
// so a stage that needs only those never parses it.
type Event struct {
	JSON []byte
	// Tag and Label are routing metadata. They travel beside the JSON and are never indexed.
	Tag, Label string
}

// The fields that every event has.
const (
	TimeField = "@timestamp"
	IDField   = "event_id"
	TypeField = "type"
)

const (
	timePrefix = `{"` + TimeField + `":"`
	idPrefix   = `","` + IDField + `":"`
	typePrefix = `","` + TypeField + `":`

	idOffset   = len(timePrefix) + len(TimeLayout) + len(idPrefix)
	typeOffset = idOffset + idTextLen + len(typePrefix)
)

// HasHeader reports whether text begins as the JSON of an Event does.
func HasHeader(text []byte) bool {
	if len(text) <= typeOffset || string(text[idOffset-len(idPrefix):idOffset]) != idPrefix {
		return false
	}
	_, ok := ParseID(Event{JSON: text}.IDText())
	return ok && string(text[:len(timePrefix)]) == timePrefix && string(text[idOffset+idTextLen:typeOffset]) == typePrefix
}

// IDText returns event_id as it is written.
func (e Event) IDText() []byte { return e.JSON[idOffset : idOffset+idTextLen] }

// ID returns event_id.
func (e Event) ID() ID {
	id, _ := ParseID(e.IDText()) // the builder wrote it
	return id
}

// Time returns @timestamp.
func (e Event) Time() time.Time { return e.ID().Time() }

// Type returns the type field.
func (e Event) Type() []byte {
	end, _ := stringEnd(e.JSON, typeOffset)
	return Value(e.JSON[typeOffset:end]).Text(nil)
}

// Get returns a top-level field, or nil. To read many fields, use AppendFields.
func (e Event) Get(name string) Value {
	for s := scan(e.JSON, '{'); s.next(); {
		if string(s.field.Name) == name {
			return s.field.Value
		}
	}
	return nil
}

// Batch is a run of events in the order they arrived.
type Batch []Event

// Bytes returns the size of the events' JSON.
func (b Batch) Bytes() int {
	size := 0
	for i := range b {
		size += len(b[i].JSON)
	}
	return size
}
