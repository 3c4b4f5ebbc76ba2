package deploy_test

import (
	"bytes"
	"encoding/json"
	"image/gif"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
)

const loginCookie = "0123456789abcdef01234567"

// stubCollector records what nginx passes on.
type stubCollector struct {
	*httptest.Server
	status      atomic.Int32 // 0 never answers
	connections atomic.Int32
	last        atomic.Pointer[http.Request]
}

func startBehindNginx(t *testing.T, status int32) (*stubCollector, testserver.ProxyServer) {
	t.Helper()
	stub := &stubCollector{}
	stub.status.Store(status)
	stub.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		status := int(stub.status.Load())
		stub.last.Store(r)
		if status == 0 {
			<-r.Context().Done()
			return
		}
		w.Header().Set("Cache-Control", "no-cache")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, "from the collector")
	}))
	stub.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			stub.connections.Add(1)
		}
	}
	stub.Start()
	t.Cleanup(stub.Close)
	return stub, testserver.Proxy(t, stub.Listener.Addr().String())
}

type reply struct {
	status int
	header http.Header
	body   string
}

// send takes headers as name, value, name, value.
func send(t *testing.T, method, url string, body io.Reader, headers ...string) reply {
	t.Helper()
	request, err := http.NewRequest(method, url, body)
	require.NoError(t, err)
	request.Header.Set("Cookie", "PHPSESSID="+loginCookie)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return reply{response.StatusCode, response.Header, string(text)}
}

// awaitLines waits until the log holds count lines or more, and returns them all.
func awaitLines(t *testing.T, path string, count int) (lines []map[string]any) {
	t.Helper()
	var text []byte
	require.Eventually(t, func() bool {
		text, _ = os.ReadFile(path)
		return bytes.Count(text, []byte("\n")) >= count
	}, 30*time.Second, 10*time.Millisecond)
	for line := range bytes.Lines(text) {
		var fields map[string]any
		require.NoError(t, json.Unmarshal(line, &fields), "%s", line)
		lines = append(lines, fields)
	}
	return lines
}

func assertPixel(t *testing.T, got reply) {
	t.Helper()
	assert.Equal(t, http.StatusOK, got.status)
	assert.Equal(t, "no-store", got.header.Get("Cache-Control"))
	assert.Empty(t, got.header.Get("Last-Modified"))
	_, err := gif.Decode(strings.NewReader(got.body))
	assert.NoError(t, err)
}

func TestNginxPassesABeaconOnWithTheIDThatItLogs(t *testing.T) {
	t.Parallel()
	stub, nginx := startBehindNginx(t, http.StatusOK)
	got := send(t, http.MethodGet, nginx.URL+"/t.gif?task=test&off=30%", nil,
		"X-Alog-Request", "forged", "X-Forwarded-For", "203.0.113.9", "Purpose", "prefetch")
	assert.Equal(t, "from the collector", got.body)

	seen := stub.last.Load()
	assert.Equal(t, "/t.gif?task=test&off=30%", seen.RequestURI)
	assert.Equal(t, nginx.Addr, seen.Host)
	assert.Equal(t, "203.0.113.9, 127.0.0.1", seen.Header.Get("X-Forwarded-For"))
	assert.Contains(t, seen.Header.Get("Cookie"), loginCookie)
	require.Len(t, seen.Header["X-Alog-Request"], 1)
	assert.Regexp(t, `^\d{10}\.\d{3}-[0-9a-f]{32}$`, seen.Header.Get("X-Alog-Request"))

	line := awaitLines(t, nginx.AccessLog, 1)[0]
	assert.Equal(t, seen.Header.Get("X-Alog-Request"), line["request_id"])
	assert.Equal(t, "prefetch", line["purpose"])
	assert.Empty(t, awaitLines(t, nginx.FallbackLog, 0))

	text, err := os.ReadFile(nginx.AccessLog)
	require.NoError(t, err)
	assert.Equal(t, `"@timestamp": "host": "clientip": "size": "responsetime": "upstreamtime": "upstreamhost": "http_host": `+
		`"url": "args": "cookies": "xff": "referer": "agent": "status": "request_id": "purpose":`,
		strings.Join(regexp.MustCompile(`"[@a-z_]+":`).FindAllString(string(text), -1), " "))
}

func TestNginxReusesItsConnectionsToTheCollector(t *testing.T) {
	t.Parallel()
	stub, nginx := startBehindNginx(t, http.StatusOK)
	for range 500 {
		require.Equal(t, "from the collector", send(t, http.MethodGet, nginx.URL+"/t.gif?t=pageview", nil).body)
	}
	assert.LessOrEqual(t, stub.connections.Load(), int32(3))
}

func TestNginxAdmitsRequestsUpToTheCollectorsLimits(t *testing.T) {
	t.Parallel()
	_, nginx := startBehindNginx(t, http.StatusOK)
	for _, size := range []struct{ query, cookie, body, status int }{
		{9000, 10_000, 0, http.StatusOK},
		{65_000, 1, 0, http.StatusOK},
		{1, 65_000, 0, http.StatusOK},
		{32_000, 33_000, 0, http.StatusOK},
		{1, 1, 1 << 20, http.StatusOK},
		{1, 1, 1<<20 + 1, http.StatusRequestEntityTooLarge},
	} {
		got := send(t, http.MethodPost, nginx.URL+"/t.gif?q="+strings.Repeat("q", size.query),
			bytes.NewReader(make([]byte, size.body)), "Cookie", "c="+strings.Repeat("c", size.cookie))
		assert.Equal(t, size.status, got.status, "%+v", size)
	}
}

func TestNginxProxiesOnlyTheBeaconRoutes(t *testing.T) {
	t.Parallel()
	_, nginx := startBehindNginx(t, http.StatusOK)
	for _, path := range []string{"/t.gif", "/other.gif", "/alog.js", "/healthz"} {
		assert.Equal(t, "from the collector", send(t, http.MethodGet, nginx.URL+path, nil).body, path)
	}
	for _, path := range []string{"/", "/metrics", "/api/events", "/a/t.gif", "/t.gif%0A", "/alog-fallback?t=pageview"} {
		assert.Equal(t, http.StatusNotFound, send(t, http.MethodGet, nginx.URL+path, nil).status, path)
	}
	assert.Empty(t, awaitLines(t, nginx.FallbackLog, 0))
}

func TestNginxAnswersForACollectorThatCannot(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*stubCollector){
		"down": func(stub *stubCollector) { stub.Close() },
		"full": func(stub *stubCollector) { stub.status.Store(http.StatusServiceUnavailable) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stub, nginx := startBehindNginx(t, http.StatusOK)
			send(t, http.MethodGet, nginx.URL+"/alog.js", nil)
			fail(stub)
			const origin = "https://shop.example"
			url := nginx.URL + "/shop.gif?"

			assert.Equal(t, "from the collector", send(t, http.MethodGet, nginx.URL+"/alog.js?v=2", nil).body)
			assert.GreaterOrEqual(t, send(t, http.MethodGet, nginx.URL+"/healthz", nil).status, http.StatusInternalServerError)
			assert.Equal(t, http.StatusOK, send(t, http.MethodHead, url+"n=head", nil).status)
			preflight := send(t, http.MethodOptions, url+"n=options", nil, "Origin", origin, "Access-Control-Request-Headers", "content-type")
			assert.Equal(t, http.StatusNoContent, preflight.status)
			assert.Equal(t, "content-type", preflight.header.Get("Access-Control-Allow-Headers"))
			sized, chunked := strings.NewReader("t=event"), io.MultiReader(strings.NewReader("t=event"))
			for _, body := range []io.Reader{sized, chunked} {
				got := send(t, http.MethodPost, url+"n=body", body, "Origin", origin)
				assert.Equal(t, http.StatusServiceUnavailable, got.status)
				assert.Equal(t, origin, got.header.Get("Access-Control-Allow-Origin"))
			}

			assertPixel(t, send(t, http.MethodGet, url+`n=get&q="%E9"\`, nil,
				"Sec-Purpose", "prefetch;prerender", "Referer", origin+"/cart", "X-Forwarded-For", "203.0.113.9"))
			emptyPost := send(t, http.MethodPost, url+"n=post", nil, "Origin", origin)
			assertPixel(t, emptyPost)
			assert.Equal(t, origin, emptyPost.header.Get("Access-Control-Allow-Origin"))
			send(t, http.MethodGet, url+"n=conditional", nil, "If-None-Match", "*")

			lines := awaitLines(t, nginx.FallbackLog, 3)
			require.Len(t, lines, 3)
			for i, args := range []string{`n=get&q="%E9"\`, "n=post", "n=conditional"} {
				assert.Subset(t, lines[i], map[string]any{
					"url": "/shop.gif", "args": args, "status": "200", "cookies": "-", "clientip": "127.0.0.1", "http_host": nginx.Addr,
				})
			}
			assert.Subset(t, lines[0], map[string]any{"purpose": "prefetch;prerender", "referer": origin + "/cart", "xff": "203.0.113.9"})

			nginx.Stop()
			for _, path := range []string{nginx.FallbackLog, nginx.AccessLog, nginx.ErrorLog} {
				text, err := os.ReadFile(path)
				require.NoError(t, err)
				assert.NotContains(t, string(text), loginCookie, path)
			}
		})
	}
}

func TestNginxLogsAStuckHitUnderTheSameIDAndGoesStraightBack(t *testing.T) {
	t.Parallel()
	stub, nginx := startBehindNginx(t, 0)

	// The browser leaves without waiting for its answer.
	conn, err := net.Dial("tcp", nginx.Addr)
	require.NoError(t, err)
	_, err = io.WriteString(conn, "GET /t.gif?n=stuck HTTP/1.1\r\nHost: shop.example\r\n\r\n")
	require.NoError(t, err)
	require.Eventually(t, func() bool { return stub.last.Load() != nil }, 30*time.Second, 10*time.Millisecond)
	require.NoError(t, conn.Close())

	assert.Subset(t, awaitLines(t, nginx.FallbackLog, 1)[0], map[string]any{
		"args": "n=stuck", "status": "200", "request_id": stub.last.Load().Header.Get("X-Alog-Request"),
	})
	stub.status.Store(http.StatusOK)
	assert.Equal(t, "from the collector", send(t, http.MethodGet, nginx.URL+"/t.gif?n=next", nil).body)
}

func TestNginxLeavesTheCollectorsRefusalsAlone(t *testing.T) {
	t.Parallel()
	_, nginx := startBehindNginx(t, http.StatusForbidden)
	assert.Equal(t, http.StatusForbidden, send(t, http.MethodGet, nginx.URL+"/t.gif?site=other", nil).status)
	nginx.Stop()
	assert.Empty(t, awaitLines(t, nginx.FallbackLog, 0))
	assert.Empty(t, awaitLines(t, nginx.AccessLog, 0))
}
