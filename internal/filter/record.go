package filter

import (
	"bytes"
	"math"
	"slices"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
)

// headerFields counts @timestamp, event_id and type, which filters may read and never change.
const headerFields = 3

// record is an event's fields while filters work on them. Every value in it is valid JSON.
// A name may occur more than once, and then stands for the list of its values.
type record struct {
	fields  []event.Field
	changed bool
	// memory holds the names and values that filters made. It only grows until the next load.
	memory []byte

	pairs    *beacon.Encoder
	maxDepth int
	lastType string
	// The rest is scratch space for one filter.
	text    []byte
	names   [][]byte
	values  []event.Value
	checker event.Builder
}

func (r *record) load(e event.Event) {
	r.fields, _ = event.AppendFields(r.fields[:0], e.JSON) // a builder wrote it
	r.changed, r.memory = false, r.memory[:0]
}

func (r *record) build(b *event.Builder, e event.Event) event.Event {
	if !r.changed {
		return e
	}
	b.MaxDepth = math.MaxInt // the input and the json filter have checked the depth
	b.Begin(e.ID(), r.eventType())
	for _, field := range r.fields[headerFields:] {
		_ = b.AddField(field) // every value is valid
	}
	e.JSON = b.Finish().JSON
	return e
}

// eventType returns the type as a string, which is new only when it differs from the last event's.
func (r *record) eventType() string {
	if text := r.textOf(r.fields[headerFields-1].Value); string(text) != r.lastType {
		r.lastType = string(text)
	}
	return r.lastType
}

// index returns the first position of a name at or after from, or -1.
func (r *record) index(name string, from int) int {
	for at := from; at < len(r.fields); at++ {
		if string(r.fields[at].Name) == name {
			return at
		}
	}
	return -1
}

// find returns the position of a field, or -1. It joins the values of a repeated name into one list.
func (r *record) find(name string) int {
	at := r.index(name, 0)
	if at < headerFields || r.index(name, at+1) < 0 {
		return at
	}
	named := func(f event.Field) bool { return string(f.Name) == name }
	list := r.beginList()
	for _, field := range r.fields[at:] {
		if named(field) {
			for item := range field.Value.Items() {
				list = append(append(list, item...), ',')
			}
		}
	}
	r.fields[at].Value = r.endList(list)
	r.fields = r.fields[:at+1+len(slices.DeleteFunc(r.fields[at+1:], named))]
	return at
}

// get returns a field's value, or nil.
func (r *record) get(name string) event.Value {
	if at := r.find(name); at >= 0 {
		return r.fields[at].Value
	}
	return nil
}

func (r *record) set(at int, value event.Value) { r.fields[at].Value, r.changed = value, true }

func (r *record) add(name []byte, value event.Value) {
	r.fields, r.changed = append(r.fields, event.Field{Name: name, Value: value}), true
}

func (r *record) addText(prefix, name string, text []byte) {
	r.add(r.keep(append(append(r.memory, prefix...), name...)), r.quoted(text))
}

func (r *record) remove(names ...string) { r.removeBefore(len(r.fields), names) }

// removeBefore removes the named fields that stand before end, and so spares those that a filter has just added.
func (r *record) removeBefore(end int, names []string) {
	for _, name := range names {
		at := r.index(name, headerFields)
		if at < 0 || at >= end {
			continue
		}
		left := at
		for _, field := range r.fields[at+1 : end] {
			if string(field.Name) != name {
				r.fields[left] = field
				left++
			}
		}
		r.fields, r.changed, end = append(r.fields[:left], r.fields[end:]...), true, left
	}
}

// textOf returns a value's text, which is valid until the next call.
func (r *record) textOf(value event.Value) []byte {
	r.text = r.text[:0]
	return value.Text(&r.text)
}

// keep takes the result of appending to r.memory, and returns the part that was appended.
func (r *record) keep(grown []byte) []byte {
	added := grown[len(r.memory):len(grown):len(grown)]
	r.memory = grown
	return added
}

func (r *record) quoted(text []byte) event.Value { return r.keep(event.AppendQuoted(r.memory, text)) }

// beginList begins a list, to which the caller appends items with a comma after each.
// Nothing else may be kept until endList.
func (r *record) beginList() []byte { return append(r.memory, '[') }

func (r *record) endList(list []byte) event.Value {
	return r.keep(append(bytes.TrimSuffix(list, []byte(",")), ']'))
}

// isUnset knows how nginx writes a variable that has no value.
func isUnset(text []byte) bool { return len(text) == 0 || string(text) == "-" }
