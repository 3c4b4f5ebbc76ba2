package collector

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/alogd/alogd/beacon"
)

const (
	// maxClockGap is how far a proxy's request id may be from our clock and still count.
	maxClockGap = 5 * time.Minute
	// maxExpansion bounds the events of a POST, in multiples of limits.body: each repeats the request's head.
	maxExpansion = 8
	// maxExpanding bounds the POSTs that may take that much memory at once.
	maxExpanding = 8
)

// answer replies to w.request.
func (c *Collector) answer(ctx context.Context, w *worker, out responder) {
	r := &w.request
	reads := string(r.method) == http.MethodGet || string(r.method) == http.MethodHead
	switch {
	case isPixelPath(r.path):
		c.answerPixel(ctx, w, out)
	case string(r.path) == "/alog.js" && reads:
		c.script.send(out, r)
	case string(r.path) == "/healthz" && reads:
		sendText(out, http.StatusOK, "ok")
	default:
		sendText(out, http.StatusNotFound, "not found")
	}
}

// isPixelPath matches /NAME.gif.
func isPixelPath(path []byte) bool {
	return len(path) > len("/.gif") && bytes.HasSuffix(path, []byte(".gif")) && bytes.LastIndexByte(path, '/') == 0
}

func (c *Collector) answerPixel(ctx context.Context, w *worker, out responder) {
	allowOrigin(out, w.request.origin)
	switch string(w.request.method) {
	case http.MethodGet, http.MethodPost:
		c.sendPixel(out, c.collect(ctx, w))
	case http.MethodHead:
		c.sendPixel(out, nil)
	case http.MethodOptions:
		sendPreflight(out, &w.request)
	default:
		out.header("Allow", allowedMethods)
		c.sendPixel(out, &refusal{http.StatusMethodNotAllowed, "bad_method", errors.New("use GET or POST")})
	}
}

// collect stores the request's events, all or none.
func (c *Collector) collect(ctx context.Context, w *worker) *refusal {
	w.forgetEvents()
	hit := c.hitFor(w, time.Now())
	if len(w.request.body) == 0 || string(w.request.method) != http.MethodPost {
		if err := c.addEvent(w, &hit); err != nil {
			return refusalFor(err)
		}
		// A pixel's sender never retries, so waiting for the sync would save nothing.
		return c.logIfStored(w, c.Destination.Append(w.events))
	}
	c.expanding <- struct{}{}
	leave := sync.OnceFunc(func() { <-c.expanding })
	defer leave()
	if err := c.addPostedEvents(w, &hit); err != nil {
		return refusalFor(err)
	}
	if !w.isLarge() {
		leave() // any number of small batches may share a sync
	}
	return c.logIfStored(w, c.Destination.Write(ctx, w.events))
}

func (c *Collector) logIfStored(w *worker, storeErr error) *refusal {
	if storeErr != nil {
		// The cause names our folders, so it goes to the log and the ledger only.
		return &refusal{http.StatusServiceUnavailable, "spool_full", errors.New("the collector cannot store events now")}
	}
	if c.AccessLog != nil {
		_, _ = c.AccessLog.Write(w.lines) // it counts its own failures
	}
	return nil
}

func (c *Collector) hitFor(w *worker, now time.Time) beacon.Hit {
	r := &w.request
	id, ok := beacon.EventID(r.requestID)
	if ok && r.peer.trusted && !beacon.HasPosition(r.requestID) && now.Sub(id.Time()).Abs() <= maxClockGap {
		w.requestID = append(w.requestID[:0], r.requestID...)
	} else {
		w.requestID, id = beacon.AppendRequestID(w.requestID[:0], now)
	}
	if !r.peer.trusted && len(r.forwardedFor) > 0 && c.UntrustedProxy != nil {
		c.UntrustedProxy(r.peer.remote)
	}
	return beacon.Hit{
		ID: id, RequestID: w.requestID,
		ServerAddr: r.peer.local, Peer: r.peer.remote, ForwardedFor: r.forwardedFor,
		Host: r.host, URL: r.path, Args: r.query,
		Cookies: r.cookies, Referer: r.referer, Agent: r.agent, Purpose: r.purpose,
		Status: statusText, Size: sizeText, ResponseTime: responseTimeText,
	}
}

// The reply as nginx would log it. The event is made before the reply, within a millisecond.
var statusText, sizeText, responseTimeText = []byte("200"), fmt.Append(nil, len(pixel)), []byte("0.000")

func (c *Collector) addEvent(w *worker, hit *beacon.Hit) error {
	tag, err := w.encoder.Begin(&w.builder, hit)
	if err != nil {
		return err
	}
	made := w.builder.Finish()
	made.Tag = tag
	w.events = append(w.events, made)
	if c.AccessLog != nil {
		w.lines = w.encoder.AppendLine(w.lines)
	}
	return nil
}

func (c *Collector) addPostedEvents(w *worker, hit *beacon.Hit) error {
	r := &w.request
	if err := c.decompress(r); err != nil {
		return err
	}
	expanded := maxExpansion * int(c.Limits.Body)
	queries, err := beacon.SplitBody(r.query, r.body, beacon.BodyLimits{Events: c.Limits.EventsPerPost, Depth: c.Limits.JSONDepth, Expanded: expanded})
	if err != nil {
		return err
	}
	requestIDLen := len(w.requestID)
	for position, query := range queries {
		w.requestID = beacon.AppendPosition(w.requestID[:requestIDLen], position)
		hit.Args, hit.RequestID = query, w.requestID
		hit.ID, _ = beacon.EventID(hit.RequestID)
		if err := c.addEvent(w, hit); err != nil {
			return err
		}
		if max(w.builder.Len(), len(w.lines)) > expanded {
			return beacon.ErrTooLarge
		}
	}
	return nil
}

func (c *Collector) decompress(r *request) error {
	switch string(bytes.ToLower(r.contentEncoding)) {
	case "", "identity":
		return nil
	case "gzip":
	default:
		return &refusal{http.StatusUnsupportedMediaType, "bad_body", errors.New("the only Content-Encoding understood is gzip")}
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(r.body))
	if err == nil {
		r.body, err = c.readBody(unzipped)
	}
	return err
}

// readBody stops as soon as the body is over its limit.
func (c *Collector) readBody(from io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(from, int64(c.Limits.Body)+1))
	if len(body) > int(c.Limits.Body) {
		return nil, c.bodyTooLarge()
	}
	return body, err
}
