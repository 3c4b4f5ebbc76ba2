package collector

import (
	"net/http"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"
)

// rawReply is the responder that writes HTTP/1.1 itself. No value may hold a line break:
// each is a constant, quoted, or has come through the parser as a header.
type rawReply struct {
	headers, whole []byte
	// headers begins with dateSize bytes for the date of this second.
	second   int64
	dateSize int
}

func (r *rawReply) begin(now time.Time) {
	if now.Unix() != r.second {
		r.headers = r.headers[:0]
		r.header("Date", string(fasthttp.AppendHTTPDate(nil, now)))
		r.second, r.dateSize = now.Unix(), len(r.headers)
	}
	r.headers = r.headers[:r.dateSize]
}

func (r *rawReply) header(name, value string) {
	r.headers = append(append(append(append(r.headers, name...), ": "...), value...), "\r\n"...)
}

func (r *rawReply) send(status int, contentType, body string) {
	r.header("Content-Type", contentType)
	r.header("Content-Length", strconv.Itoa(len(body)))
	line := strconv.AppendInt(append(r.whole[:0], "HTTP/1.1 "...), int64(status), 10)
	line = append(append(append(line, ' '), http.StatusText(status)...), "\r\n"...)
	r.whole = append(append(append(line, r.headers...), "\r\n"...), body...)
}
