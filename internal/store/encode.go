//go:build cgo

package store

import (
	"bytes"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
)

// flatteningFactor bounds the entries made from an event's lists and objects, as a multiple of its size.
// Each entry repeats its name, so a long name over a long list would otherwise grow with their product.
const flatteningFactor = 8

// encoder splits events into columns, reusing its buffers.
type encoder struct {
	// places holds each text field's position in textFields, and each timing field's after those.
	places map[string]int

	// The row being made.
	texts                   [len(textFields)][]byte
	timings                 [len(timingFields)]float64 // negative if there is none
	layout, extra, verbatim []byte
	prefetch                bool

	fields, odd []event.Field
	scratch     []byte
}

func newEncoder() *encoder {
	e := &encoder{places: map[string]int{}}
	for place, field := range slices.Concat(textFields[:], timingFields[:]) {
		e.places[field] = place
	}
	return e
}

// split makes the row of an event.
func (e *encoder) split(source event.Event) (err error) {
	if e.fields, err = event.AppendFields(e.fields[:0], source.JSON); err != nil {
		return err
	}
	clear(e.texts[:])
	for i := range e.timings {
		e.timings[i] = -1
	}
	e.layout, e.extra, e.verbatim, e.odd, e.scratch = e.layout[:0], e.extra[:0], e.verbatim[:0], e.odd[:0], e.scratch[:0]
	e.prefetch = false
	for _, field := range e.fields[2:] { // the key holds the first two
		e.addMember(field)
	}
	// The entries that the layout does not read come last.
	limit := len(e.extra) + flatteningFactor*len(source.JSON)
	query.Walk(e.odd, func(name []byte, value event.Value) bool {
		e.addEntry(withoutMarks(name), withoutMarks(value.Text(&e.scratch)))
		return len(e.extra) < limit
	})
	if len(e.extra) > 0 {
		e.extra = append(e.extra, entryMark...)
	}
	return nil
}

func (e *encoder) addMember(field event.Field) {
	value, simple := field.Value, true
	if value.IsList() {
		value, simple = value.First(), false
	}
	var text []byte
	if !value.IsList() && !value.IsObject() && string(value) != "null" {
		text = value.Text(&e.scratch)
	}
	code := byte(fromExtra)
	switch place, known := e.places[string(field.Name)]; {
	case known && place < len(textFields):
		e.texts[place], code = text, byte(fromText+place)
	case known:
		if timing, ok := query.Timing(text); ok {
			e.timings[place-len(textFields)] = timing
		}
	case string(field.Name) == query.TagsField:
		for tag := range field.Value.Items() {
			e.prefetch = e.prefetch || string(tag) == `"`+query.PrefetchTag+`"`
		}
	}
	if !simple || len(text) == 0 || code == fromExtra && !fitsExtra(field.Name, text) {
		e.layout, e.odd = append(e.layout, fromVerbatim), append(e.odd, field)
		e.verbatim = append(query.AppendMember(e.verbatim, field), '\n')
		return
	}
	if !value.IsString() {
		e.layout = append(e.layout, unquoted)
	}
	if e.layout = append(e.layout, code); code == fromExtra {
		e.addEntry(field.Name, text)
	}
}

func (e *encoder) addEntry(name, text []byte) {
	e.extra = append(append(append(append(e.extra, entryMark...), name...), valueMark...), text...)
}

// fitsExtra keeps hidden fields out of the one column that filters and searches read.
func fitsExtra(name, text []byte) bool {
	return !hasMark(name) && !hasMark(text) && (len(name) < len(query.HiddenName) || !query.Hidden(string(name)))
}

func hasMark(text []byte) bool {
	return bytes.IndexByte(text, entryMark[0]) >= 0 || bytes.IndexByte(text, valueMark[0]) >= 0
}

// withoutMarks replaces the two control characters that the extra column reserves by their Unicode pictures.
func withoutMarks(text []byte) []byte {
	if !hasMark(text) {
		return text
	}
	return []byte(strings.ReplaceAll(strings.ReplaceAll(string(text), entryMark, "␞"), valueMark, "␟"))
}

func (e *encoder) text(field string) []byte { return e.texts[e.places[field]] }

// classify returns the row's scope and whether a bot sent it.
func (e *encoder) classify() (query.Scope, bool) {
	scope := query.ScopeOf(e.text(event.TypeField), e.text(query.URLField), e.text(query.HitField), e.prefetch)
	return scope, string(e.text(query.DeviceField)) == query.BotDevice
}

// appendTo adds the row to a table.
func (e *encoder) appendTo(table *duck.Appender, k key, scope query.Scope, bot bool) error {
	setKey(table, k)
	table.SetByte(scopeColumn, byte(scopeCode(scope)))
	if table.SetByte(botColumn, 0); bot {
		table.SetByte(botColumn, 1)
	}
	if visitor := e.text(query.VisitorField); len(visitor) > 0 {
		table.SetUint(visitorColumn, xxh3.Hash(visitor))
	}
	setText(table, layoutColumn, e.layout)
	setText(table, extraColumn, e.extra)
	setText(table, verbatimColumn, e.verbatim)
	for i, text := range &e.texts {
		setText(table, firstTextColumn+i, text)
	}
	for i, timing := range &e.timings {
		if timing >= 0 {
			table.SetFloat(firstTimingColumn+i, timing)
		}
	}
	return table.EndRow()
}

func setKey(table *duck.Appender, k key) {
	table.SetInt(timeColumn, k.time)
	table.SetByte(idHighColumn, k.high)
	table.SetUint(idLowColumn, k.low)
}

func setText(table *duck.Appender, column int, text []byte) {
	if len(text) > 0 {
		table.SetText(column, text)
	}
}
