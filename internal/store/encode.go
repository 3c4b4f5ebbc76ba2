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
const flatteningFactor = 3

// encoder splits events into columns, reusing its buffers.
type encoder struct {
	// names holds the text fields and then the timing fields, and places the position of each.
	names  []string
	places map[string]int
	// successors holds the place of the member that last came after each. Events are so alike that it spares most look-ups.
	successors []int
	previous   int
	// The places of the fields that classify a row.
	eventType, url, hit, device, visitor int

	// The row being made.
	texts                   [][]byte
	timings                 [len(timingFields)]float64 // negative if there is none
	layout, extra, verbatim []byte
	prefetch                bool
	bytes                   int

	fields, odd     []event.Field
	scratch, joined []byte
}

func newEncoder() *encoder {
	texts := textFields()
	e := &encoder{names: slices.Concat(texts, timingFields[:]), places: map[string]int{}, texts: make([][]byte, len(texts))}
	e.successors = make([]int, len(e.names))
	for place, field := range e.names {
		e.places[field] = place
	}
	e.eventType, e.url, e.hit = e.places[event.TypeField], e.places[query.URLField], e.places[query.HitField]
	e.device, e.visitor = e.places[query.DeviceField], e.places[query.VisitorField]
	return e
}

func (e *encoder) place(name []byte) (place int, known bool) {
	if place = e.successors[e.previous]; e.names[place] != string(name) {
		if place, known = e.places[string(name)]; !known {
			return 0, false
		}
		e.successors[e.previous] = place
	}
	e.previous = place
	return place, true
}

// split makes the row of an event.
func (e *encoder) split(source event.Event) (err error) {
	if e.fields, err = event.AppendFields(e.fields[:0], source.JSON); err != nil {
		return err
	}
	clear(e.texts)
	for i := range e.timings {
		e.timings[i] = -1
	}
	e.layout, e.extra, e.verbatim, e.odd, e.scratch = e.layout[:0], e.extra[:0], e.verbatim[:0], e.odd[:0], e.scratch[:0]
	e.prefetch, e.bytes = false, len(source.JSON)
	for _, field := range e.fields[2:] { // the key holds the first two
		e.addMember(field)
	}
	// The entries that the layout does not read come last.
	limit := len(e.extra) + flatteningFactor*max(len(source.JSON), maxRowBytes/4)
	query.Walk(e.odd, func(name []byte, value event.Value) bool {
		e.extra = appendEntry(e.extra, withoutMarks(name), withoutMarks(value.Text(&e.scratch)))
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
	if len(text) < len(value)-len(`""`) && hasMark(text) { // only an escape can spell a mark
		text, simple = withoutMarks(text), false
	}
	code := byte(fromExtra)
	switch place, known := e.place(field.Name); {
	case known && place < len(e.texts):
		e.texts[place], code = text, byte(fromText+place)
	case known:
		if timing, ok := query.Timing(text); ok {
			e.timings[place-len(e.texts)] = timing
		}
	case string(field.Name) == query.TagsField:
		for tag := range field.Value.Items() {
			e.prefetch = e.prefetch || string(tag) == `"`+query.PrefetchTag+`"`
		}
	}
	if !simple || len(text) == 0 || code == fromExtra && !fitsExtra(field.Name) {
		e.layout, e.odd = append(e.layout, fromVerbatim), append(e.odd, field)
		e.verbatim = append(query.AppendMember(e.verbatim, field), '\n')
		return
	}
	if !value.IsString() {
		e.layout = append(e.layout, unquoted)
	}
	if e.layout = append(e.layout, code); code == fromExtra {
		e.extra = appendEntry(e.extra, field.Name, text)
	}
}

func appendEntry(dst, name, text []byte) []byte {
	return append(append(append(append(dst, entryMark...), name...), valueMark...), text...)
}

// fitsExtra keeps hidden fields out of the one column that filters and searches read.
func fitsExtra(name []byte) bool {
	return !hasMark(name) && !query.HiddenBytes(name)
}

func hasMark(text []byte) bool {
	return bytes.IndexByte(text, entryMark[0]) >= 0 || bytes.IndexByte(text, valueMark[0]) >= 0
}

// withoutMarks replaces the two control characters that the columns reserve by their Unicode pictures.
func withoutMarks(text []byte) []byte {
	if !hasMark(text) {
		return text
	}
	return []byte(strings.ReplaceAll(strings.ReplaceAll(string(text), entryMark, "␞"), valueMark, "␟"))
}

// appendTo adds the row to the table where it belongs.
func (e *encoder) appendTo(tables map[string]*duck.Appender, k key, source event.Event) error {
	scope := query.ScopeOf(e.texts[e.eventType], e.texts[e.url], e.texts[e.hit], e.prefetch)
	bot := string(e.texts[e.device]) == query.BotDevice
	table := tables[tableOf(scope, bot)]
	if e.bytes > maxRowBytes {
		if err := e.appendPieces(tables[piecesTable], k, source); err != nil {
			return err
		}
		e.shorten()
	}
	setKey(table, k)
	table.SetInt(bytesColumn, int64(e.bytes))
	table.SetByte(scopeColumn, byte(scopeCode(scope)))
	if table.SetByte(botColumn, 0); bot {
		table.SetByte(botColumn, 1)
	}
	if visitor := e.texts[e.visitor]; len(visitor) > 0 {
		table.SetUint(visitorColumn, xxh3.Hash(visitor))
	}
	setText(table, layoutColumn, e.layout)
	setText(table, extraColumn, e.extra)
	setText(table, verbatimColumn, e.verbatim)
	texts := e.texts
	for i := range textColumns {
		count := len(textColumns[i].fields)
		setText(table, firstTextColumn+i, e.join(texts[:count]))
		texts = texts[count:]
	}
	for i, timing := range &e.timings {
		if timing >= 0 {
			table.SetFloat(firstTimingColumn+i, timing)
		}
	}
	return table.EndRow()
}

// join returns the value of a column, which leaves out the missing texts at its end.
func (e *encoder) join(texts [][]byte) []byte {
	for len(texts) > 1 && len(texts[len(texts)-1]) == 0 {
		texts = texts[:len(texts)-1]
	}
	if len(texts) == 1 {
		return texts[0]
	}
	joined := e.joined[:0]
	joined = append(joined, texts[0]...)
	for _, text := range texts[1:] {
		joined = append(append(joined, entryMark[0]), text...)
	}
	e.joined = joined
	return joined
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
