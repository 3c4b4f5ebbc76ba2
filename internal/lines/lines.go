// Package lines splits a growing file into lines of UTF-8, and knows each one's place in the file's own bytes.
package lines

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

const chunkSize = 256 << 10

// Position is a place from which reading can go on.
type Position struct {
	Offset int64 `json:"offset"`
	// Overlong is set inside a line that was handed out cut short, whose rest is being skipped.
	Overlong bool `json:"overlong,omitempty"`
	// Flushed is the size of the unfinished line at Offset, if Flush has handed it out.
	Flushed int `json:"flushed,omitempty"`
}

// Line is a line without its line end. Text is valid until the next call of the Reader.
type Line struct {
	Text   []byte
	Offset int64
	// Cut is set when the line was longer than the limit.
	Cut bool
}

// Reader reads one file at a time, always forwards. The zero Reader is ready for Reset.
type Reader struct {
	Position
	file    io.ReaderAt
	charset *Charset
	limit   int

	buffer []byte
	// unread is the part of buffer that begins at Offset. Its first searched bytes hold no line end.
	unread   []byte
	searched int
	decoded  []byte
}

// Reset turns to a file. A byte order mark overrules charset. Lines are cut after limit bytes.
func (r *Reader) Reset(file io.ReaderAt, from Position, charset *Charset, limit int) error {
	var head [4]byte
	n, err := file.ReadAt(head[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	charset, markSize := charset.declared(head[:n])
	from.Offset = max(from.Offset, int64(markSize))
	unit := len(charset.newline)
	*r = Reader{Position: from, file: file, charset: charset, limit: max(limit/unit, 1) * unit, buffer: r.buffer, decoded: r.decoded}
	return nil
}

// Next returns the next line that is complete before end. It returns io.EOF when there is none.
// end must not be less than in the call before.
func (r *Reader) Next(end int64) (Line, error) {
	unit := len(r.charset.newline)
	for {
		r.skipHole()
		at := r.charset.indexNewline(r.unread[r.searched:])
		if at < 0 {
			r.searched = len(r.unread) / unit * unit
			if r.Overlong {
				r.consume(r.searched)
			} else if r.searched > r.limit+unit { // one more unit may be the CR of a CRLF
				line := r.line(r.unread)
				r.Overlong, r.Flushed = true, 0
				r.consume(r.searched)
				return line, nil
			}
			if err := r.fill(end); err != nil {
				return Line{}, err
			}
			continue
		}
		at += r.searched
		raw := bytes.TrimSuffix(r.unread[:at], r.charset.carriageReturn)
		handedOut := r.Overlong || r.Flushed > 0 && r.Flushed == len(raw)
		line := r.line(raw)
		r.Overlong, r.Flushed = false, 0
		if r.consume(at + unit); !handedOut {
			return line, nil
		}
	}
}

// Flush returns the unfinished line at which Next stopped, once. Offset stays before it: if the
// line grows after all, Next returns the whole of it.
func (r *Reader) Flush() (Line, bool) {
	raw := bytes.TrimSuffix(r.unread, r.charset.carriageReturn)
	if r.Overlong || len(raw) == 0 || len(raw) == r.Flushed {
		return Line{}, false
	}
	r.Flushed = len(raw)
	return r.line(raw), true
}

func (r *Reader) line(raw []byte) Line {
	cut := len(raw) > r.limit
	return Line{Text: r.charset.decode(raw[:min(len(raw), r.limit)], cut, &r.decoded), Offset: r.Offset, Cut: cut}
}

// skipHole skips the NULs before a line. They are the gap that a writer leaves when it goes on at
// its old offset in a truncated file.
func (r *Reader) skipHole() {
	if len(r.unread) > 0 && r.unread[0] == 0 {
		unit := len(r.charset.newline)
		if size := (len(r.unread) - len(bytes.TrimLeft(r.unread, "\x00"))) / unit * unit; size > 0 {
			r.consume(size)
		}
	}
}

func (r *Reader) consume(size int) {
	r.unread, r.searched = r.unread[size:], 0
	r.Offset += int64(size)
}

func (r *Reader) fill(end int64) error {
	from := r.Offset + int64(len(r.unread))
	if from >= end {
		return io.EOF
	}
	kept, size := len(r.unread), int(min(end-from, chunkSize))
	r.buffer = slices.Grow(append(r.buffer[:0], r.unread...), size)
	n, err := r.file.ReadAt(r.buffer[kept:kept+size], from)
	if r.unread = r.buffer[:kept+n]; n > 0 {
		return nil
	}
	return err
}

// LastLine returns where the unfinished line at the end of a file of the given size begins,
// which is size if there is none.
func (r *Reader) LastLine(size int64) (Position, error) {
	unit := int64(len(r.charset.newline))
	end := size / unit * unit
	var block [4 << 10]byte
	for at := end; at > r.Offset; {
		if end-at > int64(r.limit) {
			return Position{Offset: end, Overlong: true}, nil
		}
		text := block[:min(at-r.Offset, int64(len(block)))]
		if _, err := r.file.ReadAt(text, at-int64(len(text))); err != nil {
			return Position{}, err
		}
		for ; len(text) > 0; text, at = text[:int64(len(text))-unit], at-unit {
			if bytes.HasSuffix(text, r.charset.newline) {
				return Position{Offset: at}, nil
			}
		}
	}
	return r.Position, nil
}
