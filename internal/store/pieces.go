//go:build cgo

package store

import (
	"bytes"
	"context"
	"unicode/utf8"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
)

const (
	// pieceBytes keeps a piece within the size that DuckDB stores in line.
	pieceBytes = 4000
	// pieceOverlap is the longest word that is found even where a value is cut in two.
	pieceOverlap = 256
	// shortValue is how much of each name and value the row of a large event keeps.
	shortValue = 1024
)

// prefix returns up to size bytes of text, ending with a whole character.
func prefix(text []byte, size int) []byte {
	if len(text) <= size {
		return text
	}
	for !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}

// appendPieces stores an event that is too large for a row.
func (e *encoder) appendPieces(table *duck.Appender, k key, source event.Event) (err error) {
	count := int64(0)
	add := func(column int, text []byte) {
		if err == nil {
			setKey(table, k)
			table.SetInt(numberColumn, count)
			table.SetText(column, text)
			count, err = count+1, table.EndRow()
		}
	}
	for rest := source.JSON; len(rest) > 0; {
		piece := prefix(rest, pieceBytes)
		add(pieceJSONColumn, piece)
		rest = rest[len(piece):]
	}

	var entries []byte
	limit := count * (2 + flatteningFactor)
	query.Walk(e.fields[2:], func(name []byte, value event.Value) bool {
		name = prefix(withoutMarks(prefix(name, shortValue)), shortValue)
		for rest := withoutMarks(value.Text(nil)); ; {
			part := prefix(rest, pieceBytes-len(name)-len(entryMark+valueMark))
			if len(entries) > 0 && len(entries)+len(name)+len(part) > pieceBytes-len(entryMark+valueMark) {
				add(pieceExtraColumn, entries)
				entries = entries[:0]
			}
			if entries = appendEntry(entries, name, part); len(part) == len(rest) {
				return count < limit
			}
			rest = rest[len(prefix(part, len(part)-pieceOverlap)):]
		}
	})
	add(pieceExtraColumn, entries)
	return err
}

// shorten cuts the row of a large event down to what filters and groups need.
func (e *encoder) shorten() {
	for i, text := range e.texts {
		e.texts[i] = prefix(text, shortValue)
	}
	var extra []byte
	for entry := range bytes.SplitSeq(e.extra, []byte(entryMark)) {
		if name, text, ok := bytes.Cut(entry, []byte(valueMark)); ok && len(extra) < maxRowBytes {
			extra = appendEntry(extra, prefix(name, shortValue), prefix(text, shortValue))
		}
	}
	extra = append(extra, entryMark...)
	e.layout, e.verbatim, e.extra = e.layout[:0], e.verbatim[:0], extra
}

// fetchPieces puts together the large events among the wanted ones.
func fetchPieces(ctx context.Context, conn *duck.Conn, entries []entry, events [][]byte) error {
	sql := "SELECT place, json FROM (" + rowsNear(entries, piecesTable, "*") + ") JOIN wanted USING (time, id_high, id_low) " +
		"WHERE json IS NOT NULL ORDER BY place, number"
	return conn.Query(ctx, sql, func(row duck.Row) {
		position := entries[row.Int(0)].position
		events[position] = append(events[position], row.Text(1)...)
	})
}
