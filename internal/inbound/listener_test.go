package inbound_test

import (
	"bufio"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/inbound"
	"github.com/alogd/alogd/internal/inbound/inboundtest"
	"github.com/alogd/alogd/internal/testserver"
	"github.com/alogd/alogd/internal/tlsconf"
	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/source"
)

// The protocol of these tests has one sized text in a window. Its first byte is the acknowledgement,
// and a dot is the keep-alive.
func decode(r *bufio.Reader, w *inbound.Window) error {
	w.KeepAliveWith([]byte("."))
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return err
	}
	text, err := w.Append(nil, r, int64(size))
	if err != nil {
		return err
	}
	w.Ack = text[:1:1]
	return w.Take(len(text), func() (event.Event, error) { return event.Event{JSON: text}, nil }, nil)
}

func window(text string) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(text))), text...)
}

func listen(t *testing.T, keepAlive time.Duration, change func(*inbound.Options)) (*inbound.Listener, *inboundtest.Witness) {
	witness, options := new(inboundtest.Witness), inbound.DefaultOptions()
	options.Refused = witness.Refused
	if change != nil {
		change(&options)
	}
	l, err := inbound.Listen(inboundtest.Address("x", "127.0.0.1:0"), options, inbound.Protocol{Decode: decode, KeepAlive: keepAlive}, witness.Logger())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	return l, witness
}

func read(t *testing.T, r io.Reader, size int) string {
	t.Helper()
	reply := make([]byte, size)
	_, err := io.ReadFull(r, reply)
	require.NoError(t, err)
	return string(reply)
}

func rest(t *testing.T, r io.Reader) string {
	t.Helper()
	reply, err := io.ReadAll(r)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded, "the connection stayed open")
	return string(reply)
}

func TestCloseAcknowledgesOnlyWhatWasCommitted(t *testing.T) {
	l, witness := listen(t, 0, nil)
	conn := inboundtest.Send(t, l.Addr(), append(window("a"), append(window("b"), window("c")...)...))
	first, _ := inboundtest.Next(t, l), inboundtest.Next(t, l)
	require.NoError(t, first.Commit(t.Context()))
	require.NoError(t, l.Close())
	assert.Equal(t, "a", rest(t, conn))
	reasons, _ := witness.Seen()
	assert.Empty(t, reasons)
}

func TestWaitingSenderIsKeptAliveAndNotIdle(t *testing.T) {
	t.Parallel()
	l, _ := listen(t, 100*time.Millisecond, func(o *inbound.Options) { o.IdleTimeout = 2 * time.Second })
	conn := inboundtest.Send(t, l.Addr(), window("a"))
	assert.Equal(t, strings.Repeat(".", 50), read(t, conn, 50))
	_, err := conn.Write(window("b"))
	require.NoError(t, err)
	inboundtest.Drain(t, l, func(source.Batch) {})
	assert.Equal(t, "ab", strings.ReplaceAll(rest(t, conn), ".", ""), "then it is idle, and closed")
}

func TestSenderThatHasFinishedWritingIsStillAcknowledged(t *testing.T) {
	l, _ := listen(t, 0, nil)
	conn := inboundtest.Send(t, l.Addr(), window("a"))
	require.NoError(t, conn.CloseWrite())
	require.NoError(t, inboundtest.Next(t, l).Commit(t.Context()))
	assert.Equal(t, "a", rest(t, conn))
}

func TestTimeoutCountsProgressNotTotalTime(t *testing.T) {
	t.Parallel()
	for name, step := range map[string]int{"steady": 1024, "trickling": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, witness := listen(t, 0, func(o *inbound.Options) { o.Timeout = 5 * time.Second })
			conn, data := inboundtest.Dial(t, l.Addr()), window(strings.Repeat("a", 100*1024-4))
			for pace := time.Tick(100 * time.Millisecond); len(data) > 0; data = data[step:] {
				<-pace
				if _, err := conn.Write(data[:step]); err != nil {
					break
				}
			}
			if step == 1 {
				witness.RequireRefusal(t, inbound.ReasonTimeout, "timeout (5s)")
			} else {
				assert.Len(t, inboundtest.Next(t, l).Events, 1)
			}
		})
	}
}

func TestCutOffWindowGivesNothing(t *testing.T) {
	l, witness := listen(t, 0, nil)
	require.NoError(t, inboundtest.Dial(t, l.Addr()).Close(), "a health check is no refusal")
	require.NoError(t, inboundtest.Send(t, l.Addr(), window("abc")[:5]).Close())
	witness.RequireRefusal(t, inbound.ReasonCutOff, "inside a window")
	batch, err := l.Read(t.Context(), source.Want{Wait: time.Millisecond})
	require.NoError(t, err)
	assert.Zero(t, batch)
}

func TestConnectionsAreBounded(t *testing.T) {
	l, witness := listen(t, 0, func(o *inbound.Options) { o.MaxConnections = 1 })
	inboundtest.Drain(t, l, func(source.Batch) {})
	first := inboundtest.Send(t, l.Addr(), window("a"))
	assert.Equal(t, "a", read(t, first, 1))
	assert.Empty(t, rest(t, inboundtest.Dial(t, l.Addr())))
	witness.RequireRefusal(t, inbound.ReasonConnections, "max_connections")

	require.NoError(t, first.Close())
	assert.Eventually(t, func() bool {
		conn := inboundtest.Dial(t, l.Addr())
		_, _ = conn.Write(window("b"))
		_, err := conn.Read(make([]byte, 1))
		return err == nil
	}, inboundtest.Patience, time.Millisecond)
}

func TestMemoryIsBoundedAndEverySenderGetsThrough(t *testing.T) {
	const senders = 8
	l, witness := listen(t, 10*time.Millisecond, func(o *inbound.Options) { o.MaxMemory = 200 * units.KiB })
	var group errgroup.Group
	for range senders {
		conn := inboundtest.Dial(t, l.Addr())
		group.Go(func() error {
			if _, err := conn.Write(window(strings.Repeat("a", 300<<10))); err != nil {
				return err
			}
			_, err := bufio.NewReader(conn).ReadString('a')
			return err
		})
	}
	for range senders {
		batch := inboundtest.Next(t, l)
		more, err := l.Read(t.Context(), source.Want{Wait: 20 * time.Millisecond})
		require.NoError(t, err)
		require.Empty(t, more.Events, "only one window may be over max_memory")
		require.NoError(t, batch.Commit(t.Context()))
	}
	require.NoError(t, group.Wait())
	reasons, _ := witness.Seen()
	assert.Empty(t, reasons)
}

func TestSenderWaitingForMemoryIsKeptAliveAndNotTimedOut(t *testing.T) {
	t.Parallel()
	l, _ := listen(t, 100*time.Millisecond, func(o *inbound.Options) { o.MaxMemory, o.Timeout = 1, 2*time.Second })
	inboundtest.Send(t, l.Addr(), window("a"))
	held := inboundtest.Next(t, l)
	conn := inboundtest.Send(t, l.Addr(), window(strings.Repeat("b", 40<<10)))
	assert.Equal(t, strings.Repeat(".", 50), read(t, conn, 50))
	require.NoError(t, held.Commit(t.Context()))
	assert.Len(t, inboundtest.Next(t, l).Events[0].JSON, 40<<10)
}

func TestTLS(t *testing.T) {
	certs := testserver.Certificates(t)
	secure := func(o *inbound.Options) {
		o.TLS = &tlsconf.Options{Cert: certs.ServerCertFile, Key: certs.ServerKeyFile, CA: certs.CAFile}
	}
	send := func(t *testing.T, l *inbound.Listener, config *tls.Config) {
		config.ServerName = "localhost"
		_, _ = tls.Client(inboundtest.Dial(t, l.Addr()), config).Write(window("a"))
	}
	t.Run("with a client certificate", func(t *testing.T) {
		l, _ := listen(t, 0, secure)
		send(t, l, certs.ClientConfig())
		assert.Len(t, inboundtest.Next(t, l).Events, 1)
	})
	t.Run("without one", func(t *testing.T) {
		l, witness := listen(t, 0, secure)
		send(t, l, &tls.Config{RootCAs: certs.ClientConfig().RootCAs})
		witness.RequireRefusal(t, inbound.ReasonTLS, "certificate")
	})
	t.Run("plain sender", func(t *testing.T) {
		l, witness := listen(t, 0, secure)
		inboundtest.Send(t, l.Addr(), window("plain"))
		witness.RequireRefusal(t, inbound.ReasonTLS, "TLS handshake")
	})
	t.Run("plain listener", func(t *testing.T) {
		l, witness := listen(t, 0, nil)
		send(t, l, certs.ClientConfig())
		witness.RequireRefusal(t, inbound.ReasonTLS, "tls.cert")
	})
	t.Run("silent sender", func(t *testing.T) {
		l, witness := listen(t, 0, func(o *inbound.Options) { secure(o); o.Timeout = 20 * time.Millisecond })
		inboundtest.Dial(t, l.Addr())
		witness.RequireRefusal(t, inbound.ReasonTimeout, "timeout")
	})
}

func TestListenNamesWhatIsWrong(t *testing.T) {
	busy, witness := listen(t, 0, nil)
	for words, change := range map[string]func(*url.URL, *inbound.Options){
		busy.Addr().String(): func(u *url.URL, _ *inbound.Options) { u.Host = busy.Addr().String() },
		"x://127.0.0.1:7":    func(u *url.URL, _ *inbound.Options) { u.Host = "" },
		"max_connections":    func(_ *url.URL, o *inbound.Options) { o.MaxConnections = 0 },
		"max_window_size":    func(_ *url.URL, o *inbound.Options) { o.MaxWindowSize = 0 },
		"max_memory":         func(_ *url.URL, o *inbound.Options) { o.MaxMemory = 0 },
		"timeout":            func(_ *url.URL, o *inbound.Options) { o.Timeout = 0 },
		"tls.cert":           func(_ *url.URL, o *inbound.Options) { o.TLS = new(tlsconf.Options) },
	} {
		address, options := inboundtest.Address("x", "127.0.0.1:0"), inbound.DefaultOptions()
		change(address, &options)
		_, err := inbound.Listen(address, options, inbound.Protocol{DefaultPort: "7"}, witness.Logger())
		assert.ErrorContains(t, err, words)
	}
}
