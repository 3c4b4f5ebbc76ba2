package esclient

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
	"github.com/alogd/alogd/internal/tlsconf"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func open(address string, options Options) (*Client, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	options.Timeout = cmp.Or(options.Timeout, time.Minute)
	return New(parsed, options)
}

func connect(t *testing.T, address string, options Options) *Client {
	client, err := open(address, options)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestCredentials(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "%q", r.Header.Get("Authorization")) })
	for _, test := range []struct {
		userinfo string
		options  Options
		want     string
	}{
		{want: ""},
		{userinfo: "ann:p%40ss@", want: "Basic YW5uOnBAc3M="},
		{userinfo: "ann@", options: Options{Password: "p@ss"}, want: "Basic YW5uOnBAc3M="},
		{options: Options{User: "ann", Password: "p@ss"}, want: "Basic YW5uOnBAc3M="},
		{options: Options{APIKey: "aWQ6a2V5\n"}, want: "ApiKey aWQ6a2V5"},
		{options: Options{APIKey: "id:key"}, want: "ApiKey aWQ6a2V5"},
	} {
		var got string
		client := connect(t, "http://"+test.userinfo+server.Listener.Addr().String(), test.options)
		require.NoError(t, client.Do(t.Context(), http.MethodGet, "/", nil, &got))
		assert.Equal(t, test.want, got)
	}
}

func TestBadSettingsAreRefusedWithoutTheirSecrets(t *testing.T) {
	for want, options := range map[string]Options{
		"keep one":        {User: "ann", APIKey: "s3cret"},
		"without a user":  {Password: "s3cret"},
		"give them once":  {Nodes: []string{"http://ann:s3cret@b:9200"}},
		"node 2: write":   {Nodes: []string{"ftp://ann:s3cret@b"}},
		"write https://":  {TLS: &tlsconf.Options{}},
		"timeout is -1ns": {Timeout: -1},
	} {
		_, err := open("http://a:9200", options)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestNodeList(t *testing.T) {
	parsed, err := parseNodes(&url.URL{Scheme: "https", Host: "a:9200,[::1]:9201", Path: "/es/"}, []string{"c:9200", "http://d"})
	require.NoError(t, err)
	var urls []string
	for _, node := range parsed {
		urls = append(urls, node.url)
	}
	assert.Equal(t, []string{"https://a:9200/es", "https://[::1]:9201/es", "https://c:9200/es", "http://d"}, urls)
}

func TestFailover(t *testing.T) {
	var failures, first, second atomic.Int64
	fail := func(how http.HandlerFunc) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			failures.Add(1)
			_, _ = io.Copy(io.Discard, r.Body)
			how(w, r)
		}).URL
	}
	echo := func(count *atomic.Int64) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			count.Add(1)
			_, _ = io.Copy(w, r.Body)
		}).URL
	}
	client := connect(t, echo(&first), Options{Timeout: 3 * time.Second, Nodes: []string{
		fail(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }),
		fail(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
		fail(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }),
		echo(&second),
	}})
	for n := range 100 {
		var got int
		require.NoError(t, client.Do(t.Context(), http.MethodPost, "/", n, &got))
		require.Equal(t, n, got)
	}
	assert.EqualValues(t, 3, failures.Load(), "each bad node is tried once, then rests")
	assert.Positive(t, first.Load())
	assert.Positive(t, second.Load())
}

func TestRestingNodeIsTriedWhenNoOtherIsLeft(t *testing.T) {
	var requests atomic.Int64
	client := connect(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
		}
	}).URL, Options{})
	require.Error(t, client.Do(t.Context(), http.MethodGet, "/", nil, nil))
	require.NoError(t, client.Do(t.Context(), http.MethodGet, "/", nil, nil))
}

func TestCancelledRequestBlamesNoNode(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	client := connect(t, serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}).URL, Options{})
	require.ErrorIs(t, client.Do(ctx, http.MethodGet, "/", nil, nil), context.Canceled)
	assert.False(t, client.nodes[0].resting())
}

func TestErrors(t *testing.T) {
	for _, test := range []struct {
		status           int
		body, kind, text string
	}{
		{400, `{"error":{"type":"a","reason":"b","caused_by":{"type":"c","reason":"d"}},"status":400}`, "a", "400 Bad Request: a: b: c: d"},
		{400, `{"error":{"root_cause":[{"reason":"why"}],"type":"a","reason":"all shards failed"}}`, "a", "all shards failed: why"},
		{405, `{"error":"Incorrect HTTP method"}`, "", "405 Method Not Allowed: Incorrect HTTP method"},
		{401, "<html>ann:s3cret is wrong</html>", "", "check user and password"},
		{403, `{"error":{"type":"security_exception"}}`, "security_exception", "grant the privileges"},
		{302, "", "", "redirects"},
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(test.status)
			fmt.Fprint(w, test.body)
		})
		client := connect(t, strings.Replace(server.URL, "//", "//ann:s3cret@", 1), Options{})
		err := client.Do(t.Context(), http.MethodGet, "/index?q=s3cret", nil, nil)
		require.ErrorContains(t, err, test.text)
		assert.ErrorContains(t, err, "GET "+server.URL+"/index: ")
		assert.NotContains(t, err.Error(), "s3cret")
		assert.Equal(t, test.status, AsError(err).Status)
		assert.Equal(t, test.kind, AsError(err).Type)
	}
}

func TestPrivateCA(t *testing.T) {
	certs := testserver.Certificates(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"nodes":{"a":{"version":"3.0.0"},"b":{"version":"2.19.1"},"c":{"version":"3.5.0"}}}`)
	}))
	server.TLS = certs.ServerConfig()
	server.StartTLS()
	defer server.Close()

	_, err := connect(t, server.URL, Options{}).Version(t.Context())
	require.ErrorContains(t, err, "tls.ca")
	version, err := connect(t, server.URL, Options{TLS: &tlsconf.Options{CA: certs.CAFile}}).Version(t.Context())
	require.NoError(t, err)
	assert.Equal(t, Version{Major: 2, Minor: 19}, version, "the oldest node")
}

func FuzzErrorBody(f *testing.F) {
	f.Add([]byte(`{"error":{"type":"a","reason":null,"status":1,"caused_by":{"reason":"d"}}}`))
	f.Add([]byte(`{"error":[1]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		assert.True(t, strings.HasPrefix(parseError(http.StatusBadRequest, body).Error(), "400 Bad Request"))
	})
}
