//go:build cgo

package store

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/alogd/alogd/internal/store/duck"
)

// search looks for a word, with a condition on an event's row and one on its pieces.
type search struct{ inRow, inPieces string }

func searchField(field, word string) search {
	inExtra := extraHolds(entryStart(field), word)
	if column, ok := single(field); ok {
		return search{holds(column, word), inExtra}
	}
	return search{inExtra, inExtra}
}

// searchAll looks for the longest word column by column, where DuckDB tests each distinct value once.
// That takes long to plan, so the other words are tested on the joined columns of the rows that remain.
func searchAll(words []string) (searches []search) {
	columns := textColumnNames()
	for _, word := range slices.SortedFunc(slices.Values(words), func(a, b string) int { return len(b) - len(a) }) {
		conditions := []string{extraHolds(valueMark, word)}
		for _, column := range columns {
			conditions = append(conditions, holds(column, word))
		}
		searches = append(searches, search{strings.Join(conditions, " OR "), conditions[0]})
		if len(columns) > 1 {
			columns = []string{"concat_ws(" + duck.Text(entryMark) + ", " + strings.Join(columns, ", ") + ")"}
		}
	}
	return searches
}

// condition joins the pieces only if one of them holds the word, which is rare. The join would slow every scan.
func (s search) condition(ctx context.Context, conn *duck.Conn, during string) (string, error) {
	condition := s.inRow
	found := "SELECT time, id_high, id_low FROM " + piecesTable + " WHERE " + during + " AND " + s.inPieces
	err := conn.Query(ctx, found+" LIMIT 1", func(duck.Row) { condition += " OR (time, id_high, id_low) IN (" + found + ")" })
	return condition, err
}

// holds is true where a text holds a word in any case. Unlike a regular expression, DuckDB works this out once for each distinct text.
func holds(text, word string) string {
	return "contains(lower(" + text + "), lower(" + duck.Text(marksReplaced(word)) + "))"
}

// extraHolds is true where the extra column has a value that follows start and holds a word in any case.
func extraHolds(start, word string) string {
	pattern := regexp.QuoteMeta(start) + "[^" + entryMark + "]*(?i:" + regexp.QuoteMeta(marksReplaced(word)) + ")"
	return "regexp_matches(extra, " + duck.Text(pattern) + ")"
}
