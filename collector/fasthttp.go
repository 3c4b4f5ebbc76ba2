package collector

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/valyala/fasthttp"
)

// fastServer serves HTTP/1.1 at under half the CPU of net/http.
type fastServer struct{ server *fasthttp.Server }

func (c *Collector) newFastServer() fastServer {
	return fastServer{&fasthttp.Server{
		Handler: c.serveFast, ErrorHandler: c.refuseFast, Logger: fastLogger{c},
		ConnState:      func(conn net.Conn, state fasthttp.ConnState) { fastConnOf(conn).idle = state == fasthttp.StateIdle },
		ReadBufferSize: int(c.Limits.RequestHead), MaxRequestBodySize: int(c.Limits.Body),
		ReadTimeout: c.Limits.RequestTime, WriteTimeout: c.Limits.RequestTime, IdleTimeout: c.Limits.IdleTime,
		NoDefaultServerHeader: true, NoDefaultContentType: true, DisablePreParseMultipartForm: true,
		SecureErrorLogMessage: true, // or errors would quote cookies
		CloseOnShutdown:       true, LazyRequestTime: true,
	}}
}

func (s fastServer) Serve(listener net.Listener) error { return s.server.Serve(listener) }

func (s fastServer) Shutdown(ctx context.Context) error { return s.server.ShutdownWithContext(ctx) }

func (c *Collector) serveFast(ctx *fasthttp.RequestCtx) {
	w, _ := c.workers.Get().(*worker)
	defer c.release(w)
	conn := fastConnOf(ctx.Conn())
	conn.sentPlain = w.request.readFast(&ctx.Request.Header, conn.endpoints)
	w.request.path, w.request.body = ctx.Path(), ctx.PostBody()
	c.answer(context.Background(), w, fastResponder{&ctx.Response})
}

// readFast fills all but the body, and leaves the path as it was sent.
// It reports whether the request is a plain beacon: one whose head is all there is to it.
func (r *request) readFast(head *fasthttp.RequestHeader, peer *endpoints) (plain bool) {
	// fasthttp's URI would cut the query at a #, which nginx and net/http keep.
	path, query, _ := bytes.Cut(head.RequestURI(), []byte("?"))
	*r = request{method: head.Method(), path: path, query: query, peer: peer}
	// Only this iterator gives Cookie headers as they were sent.
	for name, value := range head.AllInOrder() {
		r.setHeader(name, value)
	}
	const unstated = -2
	return (head.IsGet() || head.IsPost()) && (head.ContentLength() == 0 || head.ContentLength() == unstated) &&
		(head.IsHTTP11() || head.ConnectionClose()) && isPixelPath(path) && bytes.IndexByte(path, '%') < 0
}

// refuseFast answers a request that fasthttp could not read.
func (c *Collector) refuseFast(ctx *fasthttp.RequestCtx, err error) {
	if !fastConnOf(ctx.Conn()).heard { // a health check, or a connection opened ahead of need
		ctx.SetStatusCode(http.StatusRequestTimeout)
		return
	}
	refused := &refusal{http.StatusBadRequest, "bad_request", errors.New("the request is not valid HTTP")}
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		refused = c.headTooLarge()
	} else if errors.Is(err, fasthttp.ErrBodyTooLarge) {
		refused = c.bodyTooLarge()
	} else if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		refused = &refusal{http.StatusRequestTimeout, "timeout", errors.New("the request took longer than limits.request_time")}
	}
	fastConnOf(ctx.Conn()).unread = refused.status != http.StatusRequestTimeout
	c.sendPixel(fastResponder{&ctx.Response}, refused)
}

type fastResponder struct{ *fasthttp.Response }

func (r fastResponder) header(name, value string) { r.Header.Add(name, value) }

func (r fastResponder) send(status int, contentType, body string) {
	r.SetStatusCode(status)
	r.Header.SetContentType(contentType)
	r.SetBodyString(body)
}

// fastLogger keeps fasthttp's reports of broken connections, which anyone can cause, out of the normal log.
type fastLogger struct{ *Collector }

func (l fastLogger) Printf(format string, args ...any) { l.Log.Debug(fmt.Sprintf(format, args...)) }
