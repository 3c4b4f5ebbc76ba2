package beacon

import (
	"bytes"
	"errors"

	"github.com/alogd/alogd/event"
)

// ErrNoAccessLine is the error for a line in neither of the known formats.
var ErrNoAccessLine = errors.New("no access line: it is neither nginx JSON nor in the combined format")

// readCombined fills the hit from
//
//	ADDRESS - USER [TIME] "METHOD TARGET VERSION" STATUS SIZE "REFERER" "AGENT"
//
// and from the "X-Forwarded-For" that nginx's stock configuration adds.
func (e *Encoder) readCombined(line []byte) (loggedTime []byte, err error) {
	h := &e.hit
	var user []byte
	h.Peer, line, _ = bytes.Cut(line, []byte(" "))
	_, line, _ = bytes.Cut(line, []byte(" "))
	user, line, _ = bytes.Cut(line, []byte(" ["))
	loggedTime, line, _ = bytes.Cut(line, []byte("]"))
	request, line := e.cutQuoted(line)
	h.Status, line, _ = bytes.Cut(bytes.TrimLeft(line, " "), []byte(" "))
	h.Size, line, _ = bytes.Cut(line, []byte(" "))
	if request == nil || !event.IsNumber(h.Status) || (!event.IsNumber(h.Size) && string(h.Size) != "-") {
		return nil, ErrNoAccessLine
	}
	h.Referer, line = e.cutQuoted(line)
	h.Agent, line = e.cutQuoted(line)
	h.ForwardedFor, line = e.cutQuoted(line)

	method, target, wellFormed := bytes.Cut(request, []byte(" "))
	if !wellFormed {
		method, target = nil, request
	} else if space := bytes.LastIndex(target, []byte(" HTTP/")); space >= 0 {
		target = target[:space]
	}
	h.URL, h.Args, _ = bytes.Cut(target, []byte("?"))
	h.URL = e.percent.text(h.URL) // as nginx's $uri
	if len(method) > 0 && string(method) != "GET" {
		e.keepUnknown("method", method)
	}
	if !isUnset(user) {
		e.keepUnknown("remote_user", user)
	}
	if rest := bytes.TrimSpace(line); len(rest) > 0 {
		e.keepUnknown("trailer", rest)
	}
	return loggedTime, nil
}

// cutQuoted decodes the quoted text that line begins with. It returns nil and the line if there is none.
func (e *Encoder) cutQuoted(line []byte) (text, rest []byte) {
	value, rest := event.CutString(bytes.TrimLeft(line, " "))
	return value.Text((*[]byte)(&e.arena)), rest
}
