package lumberjack

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/zlib"

	"github.com/alogd/alogd/event"
)

// Encoder writes one window after another, reusing its memory: Begin, a call for each record, Finish.
type Encoder struct {
	version byte
	level   int
	records uint32
	frames  []byte // after room for the window's header

	compressor *zlib.Writer
	compressed bytes.Buffer
	scratch    []byte
}

// NewEncoder returns an encoder for version 1 or 2 and a zlib level from 0 to 9.
func NewEncoder(version, level int) *Encoder {
	return &Encoder{version: '0' + byte(version), level: level}
}

// Begin starts a window.
func (e *Encoder) Begin() {
	e.records, e.frames = 0, append(e.frames[:0], make([]byte, headerSize)...)
}

// AddJSON adds a record of version 2.
func (e *Encoder) AddJSON(object []byte) {
	e.records++
	e.frames = appendSized(header{e.version, kindJSON, e.records}.appendTo(e.frames), object)
}

// AddPairs adds a record of version 1, which knows only text. Other values are sent as their JSON.
func (e *Encoder) AddPairs(fields []event.Field) {
	e.records++
	e.frames = header{e.version, kindPairs, e.records}.appendTo(e.frames)
	e.frames = binary.BigEndian.AppendUint32(e.frames, uint32(len(fields)))
	for _, field := range fields {
		e.scratch = e.scratch[:0]
		e.frames = appendSized(appendSized(e.frames, field.Name), field.Value.Text(&e.scratch))
	}
}

func appendSized(dst, text []byte) []byte {
	if room := numberSize + len(text); cap(dst)-len(dst) < room {
		dst = slices.Grow(dst, max(room, len(dst)))
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(text))), text...)
}

// Finish returns the window as it is sent. It is valid until the next Begin.
func (e *Encoder) Finish() ([]byte, error) {
	header{e.version, kindWindow, e.records}.appendTo(e.frames[:0])
	// Logstash takes version 1 only inside a zlib frame, so there level 0 still gets one.
	if e.level == 0 && e.version == '2' {
		return e.frames, nil
	}
	if e.compressor == nil {
		var err error
		if e.compressor, err = zlib.NewWriterLevel(nil, e.level); err != nil {
			return nil, err
		}
	}
	e.compressed.Reset()
	e.compressed.Write(e.frames[:headerSize])
	e.compressed.Write(make([]byte, headerSize))
	e.compressor.Reset(&e.compressed)
	if _, err := e.compressor.Write(e.frames[headerSize:]); err != nil {
		return nil, err
	}
	err := e.compressor.Close()
	window := e.compressed.Bytes()
	header{e.version, kindCompressed, uint32(len(window) - 2*headerSize)}.appendTo(window[:headerSize])
	return window, err
}
