package outbound

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/inbound/inboundtest"
	"github.com/alogd/alogd/internal/testserver"
	"github.com/alogd/alogd/internal/tlsconf"
)

// server counts the connections that it gives to handle.
func server(t *testing.T, config *tls.Config, handle func(net.Conn)) (address string, connections *atomic.Int32) {
	connections = new(atomic.Int32)
	return inboundtest.Serve(t, func(conn net.Conn) {
		connections.Add(1)
		if config != nil {
			conn = tls.Server(conn, config)
		}
		handle(conn)
	}), connections
}

// answering replies to each line with its name.
func answering(name string) func(net.Conn) {
	return func(conn net.Conn) {
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			_, _ = io.WriteString(conn, name)
		}
	}
}

func silent(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

func open(t *testing.T, change func(*Options), hosts ...string) *Pool {
	options := DefaultOptions()
	if change != nil {
		change(&options)
	}
	pool, err := New(&url.URL{Host: strings.Join(hosts, ",")}, "1", options, nil, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, pool.Close()) })
	return pool
}

func ask(ctx context.Context, pool *Pool, line string) (name byte, err error) {
	err = pool.Do(ctx, func(c *Conn) (err error) {
		if _, err = io.WriteString(c, line+"\n"); err == nil {
			name, err = c.ReadByte()
		}
		return err
	})
	return name, err
}

func answers(t *testing.T, pool *Pool, count int) (names string) {
	t.Helper()
	for range count {
		name, err := ask(t.Context(), pool, "")
		require.NoError(t, err)
		names += string(name)
	}
	return names
}

func TestHostsTakeTurnsOnKeptConnections(t *testing.T) {
	a, connections := server(t, nil, answering("a"))
	b, _ := server(t, nil, answering("b"))
	assert.Equal(t, "ababab", answers(t, open(t, nil, a, b), 6))
	assert.EqualValues(t, 1, connections.Load())
	assert.Equal(t, "bbb", answers(t, open(t, func(o *Options) { o.LoadBalance = false }, b, a), 3))
}

func TestFailedHostRestsAndComesBack(t *testing.T) {
	var works atomic.Bool
	a, attempts := server(t, nil, func(conn net.Conn) {
		if works.Load() {
			answering("a")(conn)
		}
	})
	b, _ := server(t, nil, answering("b"))
	pool := open(t, nil, a, testserver.FreeAddr(t), b)
	assert.Equal(t, "bbbb", answers(t, pool, 4))
	assert.EqualValues(t, 1, attempts.Load())

	works.Store(true)
	pool.hosts[0].restUntil = time.Now()
	assert.Contains(t, answers(t, pool, 2), "a")
}

func TestErrorNamesEveryHost(t *testing.T) {
	t.Parallel()
	mute, _ := server(t, nil, silent)
	down := testserver.FreeAddr(t)
	pool := open(t, func(o *Options) { o.NetworkTimeout = 2 * time.Second }, mute, down)
	for range 2 { // resting hosts are still tried when there is no other
		_, err := ask(t.Context(), pool, "")
		assert.ErrorContains(t, err, mute+" was silent for network_timeout (2s)")
		assert.ErrorContains(t, err, down+": cannot connect")
	}
}

func TestConnectionClosedWhileIdleIsNotUsed(t *testing.T) {
	dropped := make(chan struct{}, 2)
	address, _ := server(t, nil, func(conn net.Conn) {
		_ = conn.(*net.TCPConn).CloseWrite()
		silent(conn)
		dropped <- struct{}{}
	})
	pool := open(t, nil, address)
	var used []*Conn
	for range 2 {
		require.NoError(t, pool.Do(t.Context(), func(c *Conn) error { used = append(used, c); return nil }))
		<-dropped
	}
	assert.NotSame(t, used[0], used[1])
}

func TestKeptConnectionThatFailsIsReplacedAtOnce(t *testing.T) {
	address, connections := server(t, nil, func(conn net.Conn) {
		lines := bufio.NewScanner(conn)
		lines.Scan()
		_, _ = io.WriteString(conn, "a")
		lines.Scan()
	})
	assert.Equal(t, "aaa", answers(t, open(t, nil, address), 3))
	assert.EqualValues(t, 3, connections.Load())
}

func TestThrottleHoldsItsRateAndCausesNoTimeout(t *testing.T) {
	t.Parallel()
	address, _ := server(t, nil, answering("a"))
	pool := open(t, func(o *Options) { o.NetMax, o.NetworkTimeout = 80_000, 2*time.Second }, address)
	began := time.Now()
	_, err := ask(t.Context(), pool, strings.Repeat("x", 40_000))
	require.NoError(t, err)
	assert.Greater(t, time.Since(began), 3600*time.Millisecond, "320,000 bits take four seconds")
	assert.Equal(t, 40_000, pool.WindowBytes())
}

func TestContextBreaksOffAnExchange(t *testing.T) {
	address, _ := server(t, nil, silent)
	for _, netMax := range []int64{0, 8} {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(20*time.Millisecond, cancel)
		_, err := ask(ctx, open(t, func(o *Options) { o.NetMax = netMax }, address), "a long line")
		assert.ErrorIs(t, err, context.Canceled)
	}
}

func TestTLS(t *testing.T) {
	certs := testserver.Certificates(t)
	config := certs.ServerConfig()
	config.ClientAuth = tls.RequireAndVerifyClientCert
	address, connections := server(t, config, answering("a"))
	with := func(options tlsconf.Options) *Pool { return open(t, func(o *Options) { o.TLS = &options }, address) }

	trusted := with(tlsconf.Options{CA: certs.CAFile, Cert: certs.ClientCertFile, Key: certs.ClientKeyFile})
	assert.Equal(t, "aaa", answers(t, trusted, 3))
	assert.EqualValues(t, 1, connections.Load())
	assert.NoError(t, trusted.Check(t.Context()))
	assert.ErrorContains(t, with(tlsconf.Options{}).Check(t.Context()), "tls.ca")
	assert.ErrorContains(t, with(tlsconf.Options{CA: certs.CAFile, ServerName: "other"}).Check(t.Context()), "not other")
}

func TestCheckNamesTheHostThatIsDown(t *testing.T) {
	up, _ := server(t, nil, silent)
	down := testserver.FreeAddr(t)
	err := open(t, nil, up, down).Check(t.Context())
	require.ErrorContains(t, err, down)
	assert.NotContains(t, err.Error(), up)
}

func TestParseHosts(t *testing.T) {
	hosts, err := parseHosts(&url.URL{Host: "a,b:2,[::1],[::1]:3"}, "1")
	require.NoError(t, err)
	assert.Equal(t, []*host{{address: "a:1"}, {address: "b:2"}, {address: "[::1]:1"}, {address: "[::1]:3"}}, hosts)
	for _, bad := range []url.URL{{}, {Host: "a,"}, {Host: ":2"}, {Host: "a:0"}, {Host: "a:70000"}, {Host: "a", Path: "/topic"}} {
		_, err := parseHosts(&bad, "1")
		assert.ErrorContains(t, err, "not a list of hosts", bad.String())
	}
}
