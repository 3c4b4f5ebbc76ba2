package admin_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/web/admin"
	"github.com/alogd/alogd/web/dashboard"
)

// idlePipeline has moved nothing, and is ready unless it has a fault.
type idlePipeline struct{ fault error }

func (idlePipeline) Ledger() pipeline.Ledger { return pipeline.Ledger{} }
func (p idlePipeline) Ready() error          { return p.fault }

// port is an admin port that is called without a network.
type port struct{ http.Handler }

// newPort has a query API and a collector that answer with the cookies they were given.
func newPort(auth admin.Auth) port {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("Cookie")) })
	return port{admin.New(admin.Options{
		Auth: auth, Pipeline: idlePipeline{}, Queries: echo, Collector: echo, Dashboard: dashboard.Handler(), Zone: time.UTC,
	})}
}

// call takes headers as "Name: value".
func (p port) call(method, path, body string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, "http://127.0.0.1:8081"+path, strings.NewReader(body))
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Add(name, value)
		}
	}
	reply := httptest.NewRecorder()
	p.ServeHTTP(reply, request)
	return reply
}

func (p port) get(path string, headers ...string) *httptest.ResponseRecorder {
	return p.call(http.MethodGet, path, "", headers...)
}

func TestEveryReplyHasAStrictContentPolicy(t *testing.T) {
	p := newPort(admin.Auth{Password: password})
	for path, status := range map[string]int{
		"/": 200, "/app.js": 200, "/demo/": 200, "/demo/cart": 200, "/healthz": 200, "/api/summary": 401, "/absent": 404,
	} {
		reply := p.get(path)
		assert.Equal(t, status, reply.Code, path)
		policy := reply.Header().Get("Content-Security-Policy")
		for _, directive := range []string{"default-src 'none';", "script-src 'self';", "frame-ancestors 'none';", "base-uri 'none';"} {
			assert.Contains(t, policy, directive, path)
		}
		assert.NotRegexp(t, `unsafe|\*|:`, policy, "nothing inline, and no other host or scheme")
		assert.Equal(t, "nosniff", reply.Header().Get("X-Content-Type-Options"), path)
	}
}

func TestProbesNeedNothingAndLearnNothing(t *testing.T) {
	auth := admin.Auth{Password: password, Hosts: []string{"stats.example.com"}}
	assert.Equal(t, http.StatusOK, newPort(auth).get("/readyz", "Host: pod-7").Code)

	full := port{admin.New(admin.Options{Auth: auth, Pipeline: idlePipeline{errors.New("/srv/data is full")}})}
	assert.Equal(t, http.StatusOK, full.get("/healthz", "Host: pod-7").Code)
	reply := full.get("/readyz", "Host: pod-7")
	assert.Equal(t, http.StatusServiceUnavailable, reply.Code)
	assert.NotContains(t, reply.Body.String(), "/srv/data")
}

func TestAPortWithoutQueriesOrCollectorSaysSo(t *testing.T) {
	p := port{admin.New(admin.Options{Pipeline: idlePipeline{}, Version: "v1", Zone: time.UTC})}
	assert.JSONEq(t, `{"beacon_url": "", "version": "v1", "timezone": "UTC", "queries": false, "demo": false}`, p.get("/api/setup").Body.String())
	reply := p.get("/api/summary")
	assert.Equal(t, http.StatusNotImplemented, reply.Code)
	assert.Contains(t, reply.Body.String(), "add store:")
}

func TestUnchangedFilesAreNotSentAgain(t *testing.T) {
	p := newPort(admin.Auth{})
	tag := p.get("/app.js").Header().Get("ETag")
	assert.Equal(t, http.StatusNotModified, p.get("/app.js", "If-None-Match: "+tag).Code)
	assert.Equal(t, http.StatusOK, p.get("/style.css", "If-None-Match: "+tag).Code)
}
