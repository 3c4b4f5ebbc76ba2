package collector

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"

	"github.com/alogd/alogd/beacon"
)

// pixel is a transparent GIF of 1x1.
const pixel = "GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff" +
	"!\xf9\x04\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"

const allowedMethods = "GET, HEAD, POST, OPTIONS"

// responder is how an adapter takes the reply. Headers come before send.
type responder interface {
	header(name, value string)
	send(status int, contentType, body string)
}

// refusal is why a request was turned away.
type refusal struct {
	status int
	// reason is one of a few words, for counting. The cause is for the sender.
	reason string
	cause  error
}

func (r *refusal) Error() string { return r.cause.Error() }

func (c *Collector) headTooLarge() *refusal {
	return &refusal{http.StatusRequestHeaderFieldsTooLarge, "head_too_large",
		fmt.Errorf("the request's head is over limits.request_head (%s)", c.Limits.RequestHead)}
}

func (c *Collector) bodyTooLarge() *refusal {
	return &refusal{http.StatusRequestEntityTooLarge, "body_too_large", fmt.Errorf("the body is over limits.body (%s)", c.Limits.Body)}
}

// refusalFor sorts the errors of parsing. It returns nil for none.
func refusalFor(err error) *refusal {
	if err == nil {
		return nil
	}
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	switch {
	case errors.Is(err, beacon.ErrSiteNotAllowed):
		return &refusal{http.StatusForbidden, "site_not_allowed", err}
	case errors.Is(err, beacon.ErrTooManyParams):
		return &refusal{http.StatusRequestEntityTooLarge, "too_many_params", err}
	case errors.Is(err, beacon.ErrTooManyEvents):
		return &refusal{http.StatusRequestEntityTooLarge, "too_many_events", err}
	case errors.Is(err, beacon.ErrTooLarge):
		return &refusal{http.StatusRequestEntityTooLarge, "body_too_large", err}
	}
	return &refusal{http.StatusBadRequest, "bad_body", err}
}

// sendPixel always sends the GIF, so that a page shows no broken image, with an honest status.
func (c *Collector) sendPixel(out responder, refused *refusal) {
	out.header("Cache-Control", "no-store")
	out.header("Cross-Origin-Resource-Policy", "cross-origin")
	status := http.StatusOK
	if refused != nil {
		c.Destination.Refused(refused.reason)
		out.header("X-Alog-Error", fmt.Sprintf("%+q", refused.cause.Error()))
		if status = refused.status; status == http.StatusServiceUnavailable {
			out.header("Retry-After", "5")
		}
	}
	out.send(status, "image/gif", pixel)
}

// allowOrigin names the origin, because sendBeacon sends credentials and "*" does not cover those.
// The reply is the same for everyone, so there is nothing to steal.
func allowOrigin(out responder, origin []byte) {
	if len(origin) > 0 {
		out.header("Access-Control-Allow-Origin", string(origin))
		out.header("Access-Control-Allow-Credentials", "true")
		out.header("Access-Control-Expose-Headers", "X-Alog-Error")
		out.header("Vary", "Origin")
	}
}

func sendPreflight(out responder, r *request) {
	out.header("Allow", allowedMethods)
	out.header("Access-Control-Allow-Methods", allowedMethods)
	if len(r.preflightHeaders) > 0 {
		out.header("Access-Control-Allow-Headers", string(r.preflightHeaders))
	} else {
		out.header("Access-Control-Allow-Headers", "Content-Type, Content-Encoding")
	}
	out.header("Access-Control-Max-Age", "86400")
	out.send(http.StatusNoContent, "", "")
}

func sendText(out responder, status int, text string) {
	out.send(status, "text/plain; charset=utf-8", text+"\n")
}

// script is the tracker, compressed once.
type script struct{ plain, gzipped, etag string }

func newScript(source []byte) script {
	var gzipped bytes.Buffer
	compressor := gzip.NewWriter(&gzipped)
	_, _ = compressor.Write(source) // a Buffer cannot fail
	_ = compressor.Close()
	sum := sha256.Sum256(source)
	return script{string(source), gzipped.String(), fmt.Sprintf(`W/"%x"`, sum[:8])}
}

func (s *script) send(out responder, r *request) {
	const contentType = "text/javascript; charset=utf-8"
	out.header("Cache-Control", "public, max-age=3600")
	out.header("ETag", s.etag)
	out.header("Vary", "Accept-Encoding")
	out.header("Access-Control-Allow-Origin", "*")
	out.header("Cross-Origin-Resource-Policy", "cross-origin")
	switch {
	case string(r.ifNoneMatch) == s.etag:
		out.send(http.StatusNotModified, "", "")
	case bytes.Contains(r.acceptEncoding, []byte("gzip")):
		out.header("Content-Encoding", "gzip")
		out.send(http.StatusOK, contentType, s.gzipped)
	default:
		out.send(http.StatusOK, contentType, s.plain)
	}
}
