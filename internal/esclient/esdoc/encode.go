package esdoc

import (
	"bytes"
	"slices"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
)

// overflowSlack bounds what the overflow's entries add to a document, beyond the size of the event.
// Without it, a long list under a long name would repeat that name without end.
const overflowSlack = 1 << 20

// Encoder turns events into documents. The zero Encoder is ready for use, by one goroutine.
type Encoder struct {
	// Unmapped lists the paths in the last event that held a value and are not in the schema.
	Unmapped []string

	schema *Schema
	fields []event.Field
	path   []byte
	doc    []byte

	entries    []byte // the items of Overflow, each after a comma
	maxEntries int
	originals  []byte // the members of OverflowSource, each after a comma
	incomplete bool   // the current member lost something to the overflow
}

// Append appends the document for an event. It is the event itself if the schema takes all of it.
func (e *Encoder) Append(dst []byte, from event.Event, schema *Schema) []byte {
	e.schema, e.doc, e.maxEntries = schema, dst, len(from.JSON)+overflowSlack
	e.Unmapped, e.entries, e.originals = e.Unmapped[:0], e.entries[:0], e.originals[:0]
	e.fields, _ = event.AppendFields(e.fields[:0], from.JSON) // the builder wrote it
	if !slices.ContainsFunc(e.fields, e.needsCare) {
		return append(dst, from.JSON...)
	}
	start := len(dst)
	for _, field := range e.fields {
		e.path, e.incomplete = append(e.path[:0], field.Name...), false
		e.member(field)
		if e.incomplete {
			e.originals = append(appendKey(e.originals, field.Name), field.Value...)
		}
		if field.Value.IsList() && string(field.Name) == query.HitField {
			e.appendFirstHitType(field.Value.First())
		}
	}
	e.appendOverflow()
	e.enclose(start, '{', '}')
	return e.doc
}

// needsCare is false for a single short value that the schema takes, which is nearly every member.
func (e *Encoder) needsCare(field event.Field) bool {
	value := field.Value
	return value.IsList() || value.IsObject() || len(value) > MaxKeyword || !e.schema.rules[string(field.Name)].takes(value)
}

// member appends what the schema takes of the member at e.path, after a comma.
func (e *Encoder) member(field event.Field) {
	start := len(e.doc)
	e.doc = appendKey(e.doc, field.Name)
	var r rule
	mapped := len(e.path) > maxName // not worth looking up, or reporting
	if !mapped {
		r, mapped = e.schema.rules[string(e.path)]
	}
	if !e.value(field.Value, r) {
		e.doc, e.incomplete = e.doc[:start], true
	}
	if !mapped && holdsScalar(field.Value) {
		e.Unmapped = append(e.Unmapped, string(e.path))
	}
}

// value appends what the rule takes of a value, and reports whether there was anything.
func (e *Encoder) value(value event.Value, r rule) bool {
	switch {
	case value.IsList():
		return e.list(value, r)
	case value.IsObject():
		return e.object(value)
	case string(value) == "null":
		e.doc = append(e.doc, value...)
		return r.kind != kindOther
	}
	taken := r.takes(value)
	if taken {
		e.doc = append(e.doc, value...)
	}
	if !taken || (r.kind == kindKeyword && overLong(value)) {
		e.addEntry(value)
	}
	return taken
}

func (e *Encoder) list(list event.Value, r rule) bool {
	start := len(e.doc)
	for item := range list.Items() {
		before := len(e.doc)
		e.doc = append(e.doc, ',')
		if !e.value(item, r) {
			e.doc, e.incomplete = e.doc[:before], true
		}
		if r.firstOnly {
			r = rule{}
		}
	}
	return e.enclose(start, '[', ']')
}

// object needs no rule of its own: a member is taken only if it is mapped, and then so is the object.
func (e *Encoder) object(object event.Value) bool {
	start, parent := len(e.doc), len(e.path)
	fields, _ := event.AppendFields(nil, object)
	for _, field := range fields {
		e.path = append(append(e.path[:parent], '.'), field.Name...)
		e.member(field)
	}
	e.path = e.path[:parent]
	return e.enclose(start, '{', '}')
}

// enclose puts brackets around the comma-led parts from start on, and reports whether there are any.
func (e *Encoder) enclose(start int, opener, closer byte) bool {
	if len(e.doc) == start {
		return false
	}
	e.doc[start] = opener
	e.doc = append(e.doc, closer)
	return true
}

func (e *Encoder) addEntry(value event.Value) {
	if value.IsString() {
		value = value[1 : len(value)-1]
	}
	if len(e.entries) < e.maxEntries && !query.HiddenBytes(e.path) {
		e.entries = event.AppendEscaped(append(e.entries, `,"`...), e.path[:min(len(e.path), maxName)])
		e.entries = append(append(append(e.entries, '='), value...), '"')
	}
}

func (e *Encoder) appendFirstHitType(first event.Value) {
	if first.IsString() {
		e.doc = append(append(e.doc, `,"`+FirstHitType+`":`...), first...)
	}
}

func (e *Encoder) appendOverflow() {
	if len(e.entries)+len(e.originals) == 0 {
		return
	}
	comma := []byte(",")
	if len(e.entries) > 0 {
		e.doc = append(e.doc, `,"`+Overflow+`":[`...)
		e.doc = append(append(e.doc, bytes.TrimPrefix(e.entries, comma)...), ']')
	}
	e.doc = append(e.doc, `,"`+OverflowSource+`":"{`...)
	e.doc = append(event.AppendEscaped(e.doc, bytes.TrimPrefix(e.originals, comma)), `}"`...)
}

func holdsScalar(value event.Value) bool {
	first := value.First()
	return first != nil && !first.IsObject() && !first.IsList() && string(first) != "null"
}

func appendKey(dst, name []byte) []byte {
	return append(event.AppendEscaped(append(dst, `,"`...), name), `":`...)
}
