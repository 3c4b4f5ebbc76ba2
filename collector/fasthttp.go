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

// fastServer serves plain HTTP/1.1 at under half the CPU of net/http.
type fastServer struct{ server *fasthttp.Server }

func (c *Collector) newFastServer() fastServer {
	return fastServer{&fasthttp.Server{
		Handler: c.serveFast, ErrorHandler: c.refuseFast, Logger: fastLogger{c},
		ReadBufferSize: int(c.Limits.RequestHead), MaxRequestBodySize: int(c.Limits.Body),
		ReadTimeout: c.Limits.RequestTime, WriteTimeout: c.Limits.RequestTime, IdleTimeout: c.Limits.IdleTime,
		NoDefaultServerHeader: true, NoDefaultContentType: true, DisablePreParseMultipartForm: true,
		SecureErrorLogMessage: true, // or errors would quote cookies
		CloseOnShutdown:       true, LazyRequestTime: true,
	}}
}

func (s fastServer) Serve(listener net.Listener) error { return s.server.Serve(fastListener{listener}) }

func (s fastServer) Shutdown(ctx context.Context) error { return s.server.ShutdownWithContext(ctx) }

func (c *Collector) serveFast(ctx *fasthttp.RequestCtx) {
	conn, _ := ctx.Conn().(*fastConn)
	if conn.endpoints == nil {
		conn.endpoints = c.endpointsOf(conn.RemoteAddr().String(), conn.LocalAddr().String())
	}
	w, _ := c.workers.Get().(*worker)
	defer c.release(w)
	head, r := &ctx.Request.Header, &w.request
	// fasthttp's URI would cut the query at a #, which nginx and net/http keep.
	_, query, _ := bytes.Cut(head.RequestURI(), []byte("?"))
	*r = request{method: head.Method(), path: ctx.Path(), query: query, body: ctx.PostBody(), peer: conn.endpoints}
	// Only this iterator gives Cookie headers as they were sent.
	for name, value := range head.AllInOrder() {
		r.setHeader(name, value)
	}
	c.answer(context.Background(), w, fastResponder{&ctx.Response})
}

// refuseFast answers a request that fasthttp could not read.
func (c *Collector) refuseFast(ctx *fasthttp.RequestCtx, err error) {
	refused := &refusal{http.StatusBadRequest, "bad_request", errors.New("the request is not valid HTTP")}
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		refused = c.headTooLarge()
	} else if errors.Is(err, fasthttp.ErrBodyTooLarge) {
		refused = c.bodyTooLarge()
	} else if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		refused = &refusal{http.StatusRequestTimeout, "timeout", errors.New("the request took longer than limits.request_time")}
	}
	if conn, ok := ctx.Conn().(*fastConn); ok {
		conn.unread = refused.status != http.StatusRequestTimeout
	}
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
