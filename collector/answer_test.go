package collector

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"image/gif"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/beacon"
)

func post(target, body string, headers ...string) string {
	return head("POST "+target, append(headers, fmt.Sprint("Content-Length: ", len(body)))...) + body
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func TestABeaconGetsAnUncacheablePixel(t *testing.T) {
	forEachAdapter(t, nil, func(t *testing.T, s *server) {
		for range 2 {
			got := s.do(head("GET /t.gif?task=test&sid=1111", "If-None-Match: *"))
			assert.Equal(t, http.StatusOK, got.status)
			assert.Subset(t, got.header, http.Header{"Content-Type": {"image/gif"}, "Cache-Control": {"no-store"}})
			assert.NotContains(t, got.header, "Set-Cookie")
			image, err := gif.Decode(strings.NewReader(got.body))
			require.NoError(t, err)
			_, _, _, alpha := image.At(0, 0).RGBA()
			assert.Equal(t, []int{1, 1, 0}, []int{image.Bounds().Dx(), image.Bounds().Dy(), int(alpha)})
		}
		got := s.take()
		require.Len(t, got.events, 2)
		assert.NotEqual(t, got.events[0]["event_id"], got.events[1]["event_id"])
		assert.Subset(t, got.events[0], object{
			"arg_task": "test", "arg_sid": "1111", "host": "127.0.0.1", "clientip": "127.0.0.1", "http_host": "stats.example",
			"url": "/t.gif", "status": "200", "size": 43.0,
		})
		assert.Equal(t, 2, strings.Count(got.lines, `"args":"task=test&sid=1111"`))
	})
}

func TestWhatARequestBecomes(t *testing.T) {
	cases := map[string]object{
		head("GET /other.gif?a=%&b=1;2&c=#x&d=\"{首}\""):                                       {"url": "/other.gif", "arg_a": "%", "arg_b": "1;2", "arg_c": "#x", "arg_d": `"{首}"`},
		head("GET /t.gif", `Cookie: pref={"a":"b c"}; city=首页`, `cookie: q="v"`):              {"cookie_pref": `{"a":"b c"}`, "cookie_city": "首页", "cookie_q": "v"},
		head("GET /t.gif", "X-Forwarded-For: 203.0.113.9:4711", "x-forwarded-for: 127.0.0.2"): {"clientip": "203.0.113.9", "xff": "203.0.113.9:4711, 127.0.0.2"},
		head("GET /t.gif", "Sec-Purpose: prefetch;prerender"):                                 {"tags": []any{"prefetch"}},
		head("GET /t.gif", "Referer: https://shop.example/cart", "User-Agent: GPTBot/1.0"):    {"site": "shop.example", "page": "/cart", "ua_device": "bot"},
		head("GET /t.gif?a="+strings.Repeat("x", 40_000), "Cookie: b=1"):                      {"arg_a": strings.Repeat("x", 40_000), "cookie_b": "1"},
		head("GET http://stats.example/t.gif?a=1"):                                            {"url": "/t.gif", "arg_a": "1"},
		"GET /t.gif?a=1 HTTP/1.0\r\n\r\n":                                                     {"arg_a": "1"},
		post("/t.gif?t=pageview", ""):                                                         {"arg_t": "pageview"},
		post("/t.gif?site=a", "t=pageview", "Content-Type: text/plain"):                       {"arg_t": "pageview", "site": "a"},
		post("/t.gif", `{"t":"pageview"}`, "Content-Type: application/x-www-form-urlencoded"): {"arg_t": "pageview"},
		post("/t.gif", gzipped("t=pageview"), "Content-Encoding: GZIP"):                       {"arg_t": "pageview"},
		head("POST /t.gif", "Transfer-Encoding: chunked") + "3\r\nt=a\r\n1\r\nb\r\n0\r\n\r\n": {"arg_t": "ab"},
	}
	forEachAdapter(t, nil, func(t *testing.T, s *server) {
		for request, want := range cases {
			require.Equal(t, http.StatusOK, s.do(request).status, "%.200s", request)
			got := s.take()
			require.Len(t, got.events, 1, "%.200s", request)
			assert.Subset(t, got.events[0], want, "%.200s", request)
			if hitType, ok := want["arg_t"]; ok {
				assert.Regexp(t, fmt.Sprintf(`"args":"[^"]*t=%s"`, hitType), got.lines)
			}
		}
	})
}

func TestABatchIsAcknowledgedOnlyOnceSynced(t *testing.T) {
	forEachAdapter(t, nil, func(t *testing.T, s *server) {
		require.Equal(t, http.StatusOK, s.do(post("/t.gif", `[{"n":1},{"n":2},"n=3"]`)).status)
		got := s.take()
		assert.Equal(t, []any{"1", "2", "3"}, got.values("arg_n"))
		assert.Equal(t, 3, got.synced)
		assert.Equal(t, 3, strings.Count(got.lines, "\n"))
		ids := got.values("event_id")
		assert.NotContains(t, ids[1:], ids[0])
		assert.NotEqual(t, ids[1], ids[2])
	})
}

// A POST of a few kilobytes can expand to megabytes, which stay in memory until the disk has them.
func TestOnlyAFewLargeBatchesAwaitTheDiskAtOnce(t *testing.T) {
	const senders = 3 * maxExpanding
	large := gzipped("a=" + strings.Repeat("x", largeWorker))
	for body, want := range map[string]int{large: maxExpanding, gzipped("a=1"): senders} {
		synctest.Test(t, func(t *testing.T) {
			var waiting atomic.Int64
			synced := make(chan struct{})
			disk := &recorder{before: func() error { waiting.Add(1); <-synced; return nil }}
			parser, err := beacon.NewParser(beacon.DefaultOptions(), []byte("key"))
			require.NoError(t, err)
			handler := New(Options{Parser: parser, Destination: disk, Limits: DefaultLimits()}).Handler()
			for range senders {
				request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/t.gif", strings.NewReader(body))
				request.Header.Set("Content-Encoding", "gzip")
				go handler.ServeHTTP(httptest.NewRecorder(), request)
			}
			synctest.Wait()
			assert.EqualValues(t, want, waiting.Load())
			close(synced)
			synctest.Wait()
			assert.Equal(t, senders, disk.take().synced)
		})
	}
}

func TestRequestsThatAreNoBeacons(t *testing.T) {
	forEachAdapter(t, nil, func(t *testing.T, s *server) {
		got := s.do(head("HEAD /t.gif?a=1"))
		assert.Equal(t, reply{http.StatusOK, got.header, ""}, got)
		assert.Subset(t, got.header, http.Header{"Content-Type": {"image/gif"}, "Content-Length": {"43"}})

		got = s.do(head("OPTIONS /t.gif", "Origin: https://shop.example", "Access-Control-Request-Headers: content-type"))
		assert.Equal(t, http.StatusNoContent, got.status)
		assert.Subset(t, got.header, http.Header{
			"Access-Control-Allow-Origin": {"https://shop.example"}, "Access-Control-Allow-Credentials": {"true"},
			"Access-Control-Allow-Headers": {"content-type"}, "Access-Control-Allow-Methods": {allowedMethods},
		})

		assert.Equal(t, "ok\n", s.do(head("GET /healthz")).body)
		for _, path := range []string{"/", "/.gif", "/a/t.gif", "/metrics", "/api/events"} {
			assert.Equal(t, http.StatusNotFound, s.do(head("GET "+path)).status, path)
		}
		assert.Equal(t, stored{}, s.take())
	})
}

func TestTheScriptIsCompressedAndCacheable(t *testing.T) {
	forEachAdapter(t, nil, func(t *testing.T, s *server) {
		plain := s.do(head("GET /alog.js"))
		assert.Equal(t, "alog()", plain.body)
		assert.Equal(t, gzipped("alog()"), s.do(head("GET /alog.js", "Accept-Encoding: br, gzip")).body)
		assert.Equal(t, http.StatusNotModified, s.do(head("GET /alog.js", "If-None-Match: "+plain.header.Get("ETag"))).status)
	})
}

func TestRefusalsAreExplainedAndCounted(t *testing.T) {
	const overBody = 1<<20 + 1
	cases := []struct {
		request       string
		status        int
		reason, cause string
	}{
		{head("GET /t.gif?a=" + strings.Repeat("x", 65<<10)), 431, "head_too_large", "limits.request_head"},
		{head("GET /t.gif", "Cookie: a="+strings.Repeat("x", 65<<10)), 431, "head_too_large", "limits.request_head"},
		{head("GET /t.gif?" + strings.Repeat("a=1&", 1001)), 413, "too_many_params", "limits.params"},
		{post("/t.gif", strings.Repeat("x", overBody)), 413, "body_too_large", "limits.body"},
		{post("/t.gif", gzipped(strings.Repeat("x", 20*overBody)), "Content-Encoding: gzip"), 413, "body_too_large", "limits.body"},
		{post("/t.gif", "["+strings.Repeat("{},", 500)+"{}]"), 413, "too_many_events", "limits.events_per_post"},
		{post("/t.gif", "["+strings.Repeat("{},", 499)+"{}]", "User-Agent: "+strings.Repeat("x", 30_000)), 413, "body_too_large", "expand"},
		{post("/t.gif", `{"a":`+strings.Repeat("[", 40)+strings.Repeat("]", 40)+"}"), 400, "bad_body", "limits.json_depth"},
		{post("/t.gif", `[{"a":1},{"\n首":`), 400, "bad_body", "not JSON"},
		{post("/t.gif", "a=1", "Content-Encoding: gzip"), 400, "bad_body", "EOF"},
		{post("/t.gif", "a=1", "Content-Encoding: br"), 415, "bad_body", "gzip"},
		{head("GET /t.gif?site=other"), 403, "site_not_allowed", "sites"},
		{post("/t.gif", `[{},{"site":"other"}]`), 403, "site_not_allowed", "sites"},
		{head("DELETE /t.gif"), 405, "bad_method", "GET or POST"},
	}
	forEachAdapter(t, func(u *setup) { u.beacons.Sites = []string{"stats.example"} }, func(t *testing.T, s *server) {
		for _, c := range cases {
			got := s.do(c.request)
			assert.Equal(t, reply{c.status, got.header, pixel}, got, "%.80s", c.request)
			assert.Contains(t, got.header.Get("X-Alog-Error"), c.cause)
			assert.Equal(t, stored{refusals: []string{c.reason}}, s.take(), "%.80s", c.request)
		}
	})
}

func TestABeaconThatCannotBeStoredGets503(t *testing.T) {
	full := func(u *setup) { u.recorder.before = func() error { return errors.New("/secret/folder is full") } }
	forEachAdapter(t, full, func(t *testing.T, s *server) {
		for _, request := range []string{head("GET /t.gif"), post("/t.gif", "a=1")} {
			got := s.do(request)
			assert.Equal(t, reply{http.StatusServiceUnavailable, got.header, pixel}, got)
			assert.NotEmpty(t, got.header.Get("Retry-After"))
			assert.NotContains(t, fmt.Sprint(got.header), "secret")
			assert.Equal(t, stored{refusals: []string{"spool_full"}}, s.take())
		}
	})
}

func requestIDAt(when time.Time) (header, eventID string) {
	text, id := beacon.AppendRequestID(nil, when)
	return "X-Alog-Request: " + string(text), id.String()
}

func TestAProxysRequestIDCountsIfWellFormedAndRecent(t *testing.T) {
	forEachAdapter(t, nil, func(t *testing.T, s *server) {
		header, id := requestIDAt(time.Now().Add(-time.Minute))
		s.do(head("GET /t.gif", header))
		assert.Equal(t, []any{id}, s.take().values("event_id"))

		stale, _ := requestIDAt(time.Now().Add(-time.Hour))
		for _, ignored := range []string{stale, header + ".1", header + `"`, "X-Alog-Request: 7"} {
			s.do(head("GET /t.gif", ignored))
			got := s.take()
			require.Len(t, got.events, 1)
			assert.NotContains(t, got.lines, `"request_id":"`+strings.Trim(strings.TrimPrefix(ignored, "X-Alog-Request: "), `"`))
		}
	})
}

func TestAnUntrustedPeersHeadersAreIgnoredAndReported(t *testing.T) {
	var reported atomic.Value
	distrust := func(u *setup) {
		u.beacons.TrustedProxies = nil
		u.options.UntrustedProxy = func(peer []byte) { reported.Store(string(peer)) }
	}
	forEachAdapter(t, distrust, func(t *testing.T, s *server) {
		header, id := requestIDAt(time.Now())
		s.do(head("GET /t.gif", header, "X-Forwarded-For: 203.0.113.9"))
		got := s.take()
		assert.Equal(t, []any{"127.0.0.1"}, got.values("clientip"))
		assert.NotContains(t, got.values("event_id"), id)
		assert.Equal(t, "127.0.0.1", reported.Swap(""))
	})
}

func TestTheHandlerCanBeMountedInAnotherServer(t *testing.T) {
	parser, err := beacon.NewParser(beacon.DefaultOptions(), []byte("key"))
	require.NoError(t, err)
	var destination recorder
	router := chi.NewRouter()
	router.Mount("/stats", New(Options{Parser: parser, Destination: &destination, Limits: DefaultLimits()}).Handler())
	response := httptest.NewRecorder()
	router.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/stats/t.gif?a=1", nil))
	assert.Equal(t, pixel, response.Body.String())
	assert.Equal(t, []any{"1"}, destination.take().values("arg_a"))
}
