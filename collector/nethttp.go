package collector

import (
	"io"
	"net"
	"net/http"
	"strconv"

	"github.com/go-chi/chi/v5"

	"github.com/alogd/alogd/internal/httpserve"
)

// Handler returns the collector for net/http. It may be mounted under a prefix of a chi router.
func (c *Collector) Handler() http.Handler {
	router := chi.NewRouter()
	router.HandleFunc("/*", c.serveHTTP)
	return router
}

func (c *Collector) newHTTPServer() *http.Server {
	server := httpserve.New(c.Handler(), c.Log)
	server.ReadTimeout, server.WriteTimeout = c.Limits.RequestTime, 2*c.Limits.RequestTime
	server.IdleTimeout = c.Limits.IdleTime
	// net/http refuses without telling us, so it gets slack and the handler holds the limit.
	server.MaxHeaderBytes = 4 * int(c.Limits.RequestHead)
	return server
}

func (c *Collector) serveHTTP(rw http.ResponseWriter, req *http.Request) {
	w, _ := c.workers.Get().(*worker)
	defer c.release(w)
	local := ""
	if addr, ok := req.Context().Value(http.LocalAddrContextKey).(net.Addr); ok {
		local = addr.String()
	}
	r := &w.request
	*r = request{
		method: []byte(req.Method), path: []byte("/" + chi.URLParam(req, "*")), query: []byte(req.URL.RawQuery),
		host: []byte(req.Host), peer: c.endpointsOf(withoutPort(req.RemoteAddr), withoutPort(local)),
	}
	headSize := len(req.RequestURI)
	for name, values := range req.Header {
		for _, value := range values {
			r.setHeader([]byte(name), []byte(value))
			headSize += len(name) + len(value) + len(": \r\n")
		}
	}
	out := httpResponder{rw}
	var err error
	switch {
	case headSize > int(c.Limits.RequestHead):
		err = c.headTooLarge()
	case req.ContentLength > int64(c.Limits.Body):
		err = c.bodyTooLarge()
	case req.ContentLength != 0:
		r.body, err = c.readBody(req.Body)
	}
	if err != nil {
		c.sendPixel(out, refusalFor(err))
		return
	}
	c.answer(req.Context(), w, out)
}

type httpResponder struct{ http.ResponseWriter }

func (r httpResponder) header(name, value string) { r.Header().Set(name, value) }

func (r httpResponder) send(status int, contentType, body string) {
	if contentType != "" {
		r.header("Content-Type", contentType)
		r.header("Content-Length", strconv.Itoa(len(body)))
	}
	r.WriteHeader(status)
	_, _ = io.WriteString(r.ResponseWriter, body) // the sender has gone
}
