package collector

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/httpserve"
	"github.com/alogd/alogd/internal/testserver"
)

type object = map[string]any

// recorder is a Destination and an access log.
type recorder struct {
	mu       sync.Mutex
	events   []object
	synced   int
	refusals []string
	lines    bytes.Buffer
	// before runs ahead of each store, and may fail it.
	before func() error
}

func (r *recorder) Append(batch event.Batch) error { return r.store(batch, 0) }

func (r *recorder) Write(_ context.Context, batch event.Batch) error {
	return r.store(batch, len(batch))
}

func (r *recorder) store(batch event.Batch, synced int) error {
	if r.before != nil {
		if err := r.before(); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range batch {
		var decoded object
		if err := json.Unmarshal(e.JSON, &decoded); err != nil {
			return err
		}
		r.events = append(r.events, decoded)
	}
	r.synced += synced
	return nil
}

func (r *recorder) Refused(reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusals = append(r.refusals, reason)
}

type recordedLog struct{ *recorder }

func (r recordedLog) Write(lines []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lines.Write(lines)
}

// stored is what a recorder has been given.
type stored struct {
	events   []object
	synced   int
	refusals []string
	lines    string
}

func (s stored) values(field string) (values []any) {
	for _, e := range s.events {
		values = append(values, e[field])
	}
	return values
}

// take returns what came since the last call.
func (r *recorder) take() stored {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := stored{r.events, r.synced, r.refusals, r.lines.String()}
	r.events, r.synced, r.refusals = nil, 0, nil
	r.lines.Reset()
	return taken
}

// adapter is one of the ways in which a request reaches the collector.
type adapter string

const (
	// viaLoops is what plain HTTP gets. Elsewhere than on Linux it is the same as viaFast.
	viaLoops adapter = "loops"
	viaFast  adapter = "fasthttp"
	viaTLS   adapter = "tls"
	// viaHTTP is the server of HTTP/2, here spoken to in HTTP/1.1.
	viaHTTP adapter = "net-http"
)

type server struct {
	*recorder
	t      *testing.T
	addr   string
	secure *tls.Config
	// stop begins the shutdown, and wait awaits its end.
	stop, wait func()
}

// setup is what a test may change before its server starts.
type setup struct {
	beacons  beacon.Options
	options  Options
	recorder recorder
}

func forEachAdapter(t *testing.T, change func(*setup), test func(t *testing.T, s *server)) {
	for _, via := range []adapter{viaLoops, viaFast, viaTLS, viaHTTP} {
		t.Run(string(via), func(t *testing.T) { test(t, startServer(t, via, change)) })
	}
}

func startServer(t *testing.T, via adapter, change func(*setup)) *server {
	u := &setup{beacons: beacon.DefaultOptions(), options: Options{Limits: DefaultLimits(), Script: []byte("alog()"), Log: slog.New(slog.DiscardHandler)}}
	if change != nil {
		change(u)
	}
	parser, err := beacon.NewParser(u.beacons, []byte("key"))
	require.NoError(t, err)
	u.options.Parser, u.options.Destination, u.options.AccessLog = parser, &u.recorder, recordedLog{&u.recorder}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &server{recorder: &u.recorder, t: t, addr: listener.Addr().String()}
	var secure *tls.Config
	collector := New(u.options)
	serve := func(ctx context.Context) error { return collector.Serve(ctx, listener, secure) }
	switch via {
	case viaHTTP:
		serve = func(ctx context.Context) error { return httpserve.Run(ctx, collector.newHTTPServer(), listener) }
	case viaFast:
		listener = opaqueListener{listener}
	case viaTLS:
		certs := testserver.Certificates(t)
		secure, s.secure = certs.ServerConfig(), certs.ClientConfig()
	}
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(t, serve(ctx)) })
	s.stop, s.wait = cancel, serving.Wait
	t.Cleanup(serving.Wait)
	return s
}

// opaqueListener hides that it is a socket, so that no loop can accept from it.
type opaqueListener struct{ net.Listener }

// client writes requests as they are given, which http.Client would not.
type client struct {
	net.Conn
	t       *testing.T
	replies *bufio.Reader
}

func (s *server) dial() *client {
	conn, err := net.Dial("tcp", s.addr)
	require.NoError(s.t, err)
	if s.secure != nil {
		secure := s.secure.Clone()
		secure.ServerName = "127.0.0.1"
		conn = tls.Client(conn, secure)
	}
	s.t.Cleanup(func() { conn.Close() })
	require.NoError(s.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return &client{conn, s.t, bufio.NewReader(conn)}
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (c *client) send(text string) {
	_, err := io.WriteString(c, text)
	require.NoError(c.t, err)
}

func (c *client) read(method string) reply {
	c.t.Helper()
	response, err := http.ReadResponse(c.replies, &http.Request{Method: method})
	require.NoError(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return reply{response.StatusCode, response.Header, string(body)}
}

func (c *client) do(text string) reply {
	c.t.Helper()
	go io.WriteString(c, text) //nolint:errcheck // a server may refuse a request before its end
	method, _, _ := strings.Cut(text, " ")
	return c.read(method)
}

// do makes one request on a connection of its own.
func (s *server) do(text string) reply {
	s.t.Helper()
	c := s.dial()
	defer c.Close()
	return c.do(text)
}

// head takes a method and a target, and headers as "Name: value".
func head(line string, headers ...string) string {
	return strings.Join(append([]string{line + " HTTP/1.1", "Host: stats.example"}, headers...), "\r\n") + "\r\n\r\n"
}
