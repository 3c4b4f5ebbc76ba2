//go:build cgo

package store

import (
	"bytes"
	"strings"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
)

// keyColumns is what readKey reads.
const keyColumns = "time, id_high::BIGINT, id_low"

func readKey(row duck.Row) key { return key{row.Int(0), byte(row.Int(1)), row.Uint(2)} }

// eventColumns returns what appendEvent reads.
func eventColumns() string {
	columns := []string{keyColumns, "layout, extra, verbatim"}
	for _, field := range textFields {
		columns = append(columns, textColumn(field))
	}
	return strings.Join(columns, ", ")
}

// appendEvent puts an event together again, byte for byte as its builder wrote it.
func appendEvent(dst []byte, row duck.Row, times *event.TimeWriter) []byte {
	const firstText = 6
	k, layout, verbatim := readKey(row), row.Text(3), row.Text(5)
	extra := bytes.TrimPrefix(row.Text(4), []byte(entryMark))
	dst = times.Append(append(dst, `{"`+event.TimeField+`":"`...), k.time)
	dst = append(k.id().Append(append(dst, `","`+event.IDField+`":"`...)), '"')
	quoted := true
	for _, code := range layout {
		var name, text []byte
		switch code {
		case unquoted:
			quoted = false
			continue
		case fromVerbatim:
			text, verbatim, _ = bytes.Cut(verbatim, []byte{'\n'})
			dst = append(append(dst, ','), text...)
			continue
		case fromExtra:
			name, extra, _ = bytes.Cut(extra, []byte(valueMark))
			text, extra, _ = bytes.Cut(extra, []byte(entryMark))
		default:
			name, text = []byte(textFields[code-fromText]), row.Text(firstText+int(code-fromText))
		}
		if dst = query.AppendMember(append(dst, ','), event.Field{Name: name}); quoted {
			dst = append(event.AppendEscaped(append(dst, '"'), text), '"')
		} else {
			dst, quoted = append(dst, text...), true
		}
	}
	return append(dst, '}')
}
