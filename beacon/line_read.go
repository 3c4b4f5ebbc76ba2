package beacon

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/zeebo/xxh3"

	"github.com/alogd/alogd/event"
)

// Place says where in its file a line stands, in terms that survive renaming, gzip, a byte order mark,
// CRLF and blank lines. It gives a line without a request id its identity. The zero Place is a file's start.
type Place struct {
	// FirstLine is a hash of the file's first line that is not blank.
	FirstLine uint64
	// Offset counts the earlier lines that are not blank, each with one newline.
	Offset int64
}

// Advance moves past a line.
func (p *Place) Advance(line []byte) {
	if line = trimLine(line); len(line) == 0 {
		return
	}
	if p.Offset == 0 {
		p.FirstLine = xxh3.Hash(line)
	}
	p.Offset += int64(len(line)) + 1
}

// IsBlank reports whether a line holds nothing to read.
func IsBlank(line []byte) bool { return len(trimLine(line)) == 0 }

func trimLine(line []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))) }

// BeginLine is Begin for an access line: nginx's JSON, with or without escape=json, or the combined format.
// A line that is already an alogd event is taken as it is. Errors never quote the line, which may hold secrets.
func (e *Encoder) BeginLine(b *event.Builder, line []byte, place Place) (tag string, err error) {
	e.arena, e.hit, e.fields = e.arena[:0], Hit{}, e.fields[:0]
	line = trimLine(line)
	var loggedTime []byte
	switch {
	case event.HasHeader(line):
		return "", b.Adopt(line, event.Arrival{Time: event.Event{JSON: line}.Time()})
	case len(line) > 0 && line[0] == '{':
		loggedTime, err = e.readJSON(line)
	default:
		loggedTime, err = e.readCombined(line)
	}
	if err != nil {
		return "", err
	}
	if err := e.identify(loggedTime, line, place); err != nil {
		return "", err
	}
	if tag, err = e.begin(b); err != nil {
		return "", err
	}
	for _, field := range e.fields {
		if err := e.addUnknown(b, field); err != nil {
			return "", err
		}
	}
	return tag, nil
}

func (e *Encoder) identify(loggedTime, line []byte, place Place) error {
	h := &e.hit
	var ok bool
	if h.ID, ok = EventID(h.RequestID); ok {
		return nil
	}
	if !isUnset(h.RequestID) {
		e.keepUnknown("request_id", h.RequestID)
	}
	when, ok := event.ParseTime(loggedTime)
	if !ok {
		return errors.New(`its time is missing or has no zone: log "@timestamp":"$time_iso8601"`)
	}
	seed := binary.BigEndian.AppendUint64(e.arena, place.FirstLine)
	seed = binary.BigEndian.AppendUint64(seed, uint64(place.Offset))
	h.ID = event.NewID(when, e.arena.keep(binary.BigEndian.AppendUint64(seed, xxh3.Hash(line))))
	return nil
}

// readJSON fills the hit, and leaves the fields it does not know in e.fields.
func (e *Encoder) readJSON(line []byte) (loggedTime []byte, err error) {
	if e.fields, err = event.AppendReceivedFields(e.fields, line); err != nil {
		return nil, err
	}
	h, unknown := &e.hit, e.fields[:0]
	for _, field := range e.fields {
		target := h.fieldFor(field.Name, &loggedTime)
		if target == nil {
			target = h.fieldFor(e.arena.lowerASCII(field.Name), &loggedTime)
		}
		switch {
		case target == nil || *target != nil:
			unknown = append(unknown, field)
		case string(field.Value) != "null":
			*target = field.Value.Text((*[]byte)(&e.arena))
		}
	}
	e.fields = unknown
	if h.URL == nil && h.Args == nil {
		return nil, errors.New(`JSON, but no access line: it has neither "url" nor "args"`)
	}
	if h.Args == nil {
		h.URL, h.Args, _ = bytes.Cut(h.URL, []byte("?"))
	}
	return loggedTime, nil
}

func (h *Hit) fieldFor(key []byte, loggedTime *[]byte) *[]byte {
	switch string(key) {
	case event.TimeField:
		return loggedTime
	case "host":
		return &h.ServerAddr
	case "clientip":
		return &h.Peer
	case "size":
		return &h.Size
	case "responsetime":
		return &h.ResponseTime
	case "upstreamtime":
		return &h.UpstreamTime
	case "upstreamhost":
		return &h.UpstreamHost
	case "http_host":
		return &h.Host
	case "url":
		return &h.URL
	case "args":
		return &h.Args
	case "cookies":
		return &h.Cookies
	case "xff":
		return &h.ForwardedFor
	case "referer":
		return &h.Referer
	case "agent":
		return &h.Agent
	case "status":
		return &h.Status
	case "request_id":
		return &h.RequestID
	case "purpose":
		return &h.Purpose
	}
	return nil
}
