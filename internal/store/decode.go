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

func textColumnNames() (names []string) {
	for _, column := range textColumns {
		names = append(names, column.name)
	}
	return names
}

// eventColumns returns what a decoder reads.
func eventColumns() string {
	return keyColumns + ", layout, extra, verbatim, " + strings.Join(textColumnNames(), ", ")
}

// decoder puts events together again, byte for byte as their builder wrote them.
type decoder struct {
	names  []string
	texts  [][]byte
	times  event.TimeWriter
	buffer []byte
}

func newDecoder() *decoder { return &decoder{names: textFields()} }

func (d *decoder) readTexts(row duck.Row) {
	const firstText = 6
	d.texts = d.texts[:0]
	for i, column := range textColumns {
		var text []byte
		rest := row.Text(firstText + i)
		for range column.fields {
			text, rest, _ = bytes.Cut(rest, []byte(entryMark))
			d.texts = append(d.texts, text)
		}
	}
}

func (d *decoder) event(row duck.Row) []byte {
	d.readTexts(row)
	k, layout, verbatim := readKey(row), row.Text(3), row.Text(5)
	extra := bytes.TrimPrefix(row.Text(4), []byte(entryMark))
	dst := d.times.Append(append(d.buffer[:0], `{"`+event.TimeField+`":"`...), k.time)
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
			name, text = []byte(d.names[code-fromText]), d.texts[code-fromText]
		}
		if dst = query.AppendMember(append(dst, ','), event.Field{Name: name}); quoted {
			dst = event.AppendQuoted(dst, text)
		} else {
			dst, quoted = append(dst, text...), true
		}
	}
	dst = append(dst, '}')
	d.buffer = dst
	return bytes.Clone(dst)
}
