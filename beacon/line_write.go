package beacon

import "github.com/alogd/alogd/event"

// AppendLine appends the access line, with its newline, for the hit last passed to Begin.
// Secrets are masked as in the event. The hit's Size and ResponseTime must be numbers.
func (e *Encoder) AppendLine(dst []byte) []byte {
	h := &e.hit
	dst = e.times.Append(append(dst, `{"@timestamp":"`...), h.ID.UnixMilli())
	dst = appendLogged(dst, `","host":"`, h.ServerAddr)
	dst = appendLogged(dst, `","clientip":"`, h.Peer)
	dst = append(append(dst, `","size":`...), h.Size...)
	dst = append(append(dst, `,"responsetime":`...), h.ResponseTime...)
	dst = appendLogged(dst, `,"upstreamtime":"`, h.UpstreamTime)
	dst = appendLogged(dst, `","upstreamhost":"`, h.UpstreamHost)
	dst = appendLogged(dst, `","http_host":"`, h.Host)
	dst = appendLogged(dst, `","url":"`, h.URL)
	dst = appendLogged(dst, `","args":"`, e.arena.splice(h.Args, e.argEdits))
	dst = appendLogged(dst, `","cookies":"`, e.arena.splice(h.Cookies, e.cookieEdits))
	dst = appendLogged(dst, `","xff":"`, h.ForwardedFor)
	dst = appendLogged(dst, `","referer":"`, h.Referer)
	dst = appendLogged(dst, `","agent":"`, h.Agent)
	dst = appendLogged(dst, `","status":"`, h.Status)
	dst = appendLogged(dst, `","request_id":"`, h.RequestID)
	if h.isPrefetch() {
		dst = appendLogged(dst, `","purpose":"`, h.Purpose)
	}
	return append(dst, "\"}\n"...)
}

func appendLogged(dst []byte, before string, text []byte) []byte {
	return event.AppendEscaped(append(dst, before...), orDash(text))
}
