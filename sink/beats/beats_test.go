package beats_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	lumberlog "github.com/elastic/go-lumber/log"
	lumber "github.com/elastic/go-lumber/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/inbound"
	"github.com/alogd/alogd/internal/inbound/inboundtest"
	"github.com/alogd/alogd/internal/lumberjack"
	"github.com/alogd/alogd/internal/testserver"
	"github.com/alogd/alogd/internal/tlsconf"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/sink/beats"
	"github.com/alogd/alogd/sink/sinktest"
	input "github.com/alogd/alogd/source/beats"
)

var quiet = slog.New(slog.DiscardHandler)

func TestMain(m *testing.M) {
	lumberlog.Logger = slog.NewLogLogger(slog.DiscardHandler, slog.LevelInfo)
	m.Run()
}

func open(t testing.TB, change func(*beats.Options), hosts ...string) *beats.Sink {
	options := beats.DefaultOptions()
	if change != nil {
		change(&options)
	}
	address, err := url.Parse("beats://" + strings.Join(hosts, ","))
	require.NoError(t, err)
	s, err := beats.New(address, options, quiet)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func version1(o *beats.Options) { o.Version = 1 }

// goLumber runs Elastic's server for one version, and returns the records that it has acknowledged.
func goLumber(t *testing.T, version int) (address string, records func() []any) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, err := lumber.NewWithListener(listener, lumber.V1(version == 1), lumber.V2(version == 2))
	require.NoError(t, err)
	t.Cleanup(func() { server.Close() })
	var (
		mu  sync.Mutex
		all []any
	)
	go func() {
		for batch := range server.ReceiveChan() {
			mu.Lock()
			all = append(all, batch.Events...)
			mu.Unlock()
			batch.ACK()
		}
	}()
	return listener.Addr().String(), func() []any {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(all)
	}
}

func alogd(t testing.TB, change func(*input.Options)) *input.Source {
	options := input.DefaultOptions()
	if change != nil {
		change(&options)
	}
	source, err := input.New(inboundtest.Address("beats", "127.0.0.1:0"), options, quiet)
	require.NoError(t, err)
	t.Cleanup(func() { source.Close() })
	return source
}

// breaking reads one window on each connection, replies and hangs up.
func breaking(t *testing.T, reply string) string {
	return inboundtest.Serve(t, func(conn net.Conn) {
		if lumberjack.Decode(bufio.NewReader(conn), inbound.NewWindow(inbound.DefaultOptions())) == nil {
			_, _ = io.WriteString(conn, reply)
		}
	})
}

const acksTwo = "2A\x00\x00\x00\x02"

func adopt(t *testing.T, objects ...string) (batch event.Batch) {
	var builder event.Builder
	for _, object := range objects {
		require.NoError(t, builder.Adopt([]byte(object), event.Arrival{Time: time.Now(), Type: "log"}))
		batch = append(batch, builder.Finish())
	}
	return batch
}

func TestContractAgainstGoLumber(t *testing.T) {
	for _, level := range []int{0, 1, 9} {
		t.Run(fmt.Sprint("level ", level), func(t *testing.T) {
			sinktest.Run(t, func(t *testing.T) sinktest.Subject {
				address, records := goLumber(t, 2)
				return sinktest.Subject{
					Sink: open(t, func(o *beats.Options) { o.CompressionLevel = level }, address),
					Stored: func() (stored [][]byte) {
						for _, record := range records() {
							object, err := json.Marshal(record)
							require.NoError(t, err)
							stored = append(stored, object)
						}
						return stored
					},
				}
			})
		})
	}
}

func TestEventsReachAnotherAlogdUnchanged(t *testing.T) {
	certs := testserver.Certificates(t)
	source := alogd(t, func(o *input.Options) {
		o.TLS = &tlsconf.Options{CA: certs.CAFile, Cert: certs.ServerCertFile, Key: certs.ServerKeyFile}
	})
	received := inboundtest.Collect(t, source)
	s := open(t, func(o *beats.Options) {
		o.TLS = &tlsconf.Options{CA: certs.CAFile, Cert: certs.ClientCertFile, Key: certs.ClientKeyFile}
	}, source.Addr().String())
	large := `{"message":"` + strings.Repeat("x", 3<<20) + `"}`
	batch := adopt(t, `{"@metadata":{"a":1},"n":[1.50,null,{"b":true}],"event_id":"theirs","s":"\n首"}`, large, large, `{}`)

	require.NoError(t, s.Check(t.Context()))
	require.NoError(t, s.Write(t.Context(), batch))
	assert.True(t, assert.ObjectsAreEqual(batch, received()))
}

func TestVersion1SendsWhatJfilebeatWould(t *testing.T) {
	for _, level := range []int{0, 1} {
		address, records := goLumber(t, 1)
		batch := adopt(t,
			`{"path":"/a","message":"one\n\"首\"","size":12,"tags":["x"]}`,
			`{"path":"/b","type":"app"}`,
			`{"path":"/a"}`,
			`{"path":"/c","local_ip":"192.0.2.1","agent_type":"other","dtseq":"77"}`)
		s := open(t, func(o *beats.Options) { o.Version, o.CompressionLevel = 1, level }, address)
		require.NoError(t, s.Write(t.Context(), batch))

		var got []map[string]string
		for i, record := range records() {
			fields := record.(map[string]string)
			assert.Equal(t, batch[i].Time().Format(event.TimeLayout), fields["@timestamp"])
			assert.Equal(t, batch[i].ID().String(), fields["event_id"])
			delete(fields, "@timestamp")
			delete(fields, "event_id")
			got = append(got, fields)
		}
		ip := got[0]["local_ip"] // empty on a machine with loopback alone
		assert.True(t, ip == "" || net.ParseIP(ip).IsGlobalUnicast(), ip)
		assert.Equal(t, []map[string]string{
			{"path": "/a", "local_ip": ip, "agent_type": "jfilebeat", "dtseq": "1", "message": "one\n\"首\"", "size": "12", "tags": `["x"]`},
			{"path": "/b", "local_ip": ip, "agent_type": "jfilebeat", "dtseq": "1", "type": "app"},
			{"path": "/a", "local_ip": ip, "agent_type": "jfilebeat", "dtseq": "2"},
			{"path": "/c", "local_ip": "192.0.2.1", "agent_type": "other", "dtseq": "77"},
		}, got)
	}
}

func TestPartialAckLeavesOnlyTheRestToRetry(t *testing.T) {
	var partial *sink.BatchError
	require.ErrorAs(t, open(t, nil, breaking(t, acksTwo)).Write(t.Context(), sinktest.Events(0, 4)), &partial)
	require.Len(t, partial.Retry, 2)
	assert.Equal(t, []int{2, 3}, []int{partial.Retry[0].Position, partial.Retry[1].Position})
	assert.ErrorContains(t, partial.Retry[0].Err, "closed the connection")
	assert.Empty(t, partial.Refused)
}

func TestNextHostGetsTheRestWithTheSameNumbers(t *testing.T) {
	source := alogd(t, nil)
	received := inboundtest.Collect(t, source)
	batch := sinktest.Events(1, 4)
	require.NoError(t, open(t, version1, breaking(t, acksTwo), source.Addr().String()).Write(t.Context(), batch))
	assert.Equal(t, inboundtest.Texts(batch[2:], "event_id"), inboundtest.Texts(received(), "event_id"))
	assert.Equal(t, []string{"3", "4"}, inboundtest.Texts(received(), "dtseq"))
}

func TestKeepAlivesOutlastTheTimeout(t *testing.T) {
	const timeout = 5 * time.Second
	for _, keepAlive := range []time.Duration{0, 10 * time.Millisecond} {
		source := alogd(t, func(o *input.Options) { o.KeepAlive = keepAlive })
		s := open(t, func(o *beats.Options) { o.NetworkTimeout = timeout }, source.Addr().String())
		written := make(chan error, 1)
		go func() { written <- s.Write(t.Context(), sinktest.Events(0, 3)) }()
		batch := inboundtest.Next(t, source)
		if keepAlive == 0 {
			assert.ErrorContains(t, <-written, "network_timeout")
			continue
		}
		time.AfterFunc(2*timeout, func() { _ = batch.Commit(t.Context()) })
		assert.NoError(t, <-written)
	}
}

func TestThrottledBatchLeavesInWindowsOfAFewSeconds(t *testing.T) {
	source := alogd(t, nil)
	s := open(t, func(o *beats.Options) { o.NetMax = 80_000 }, source.Addr().String())
	line := `{"message":"` + strings.Repeat("x", 15_000) + `"}`
	batch := adopt(t, line, line, line)
	written := make(chan error, 1)
	go func() { written <- s.Write(t.Context(), batch) }()
	for _, size := range []int{2, 1} {
		window := inboundtest.Next(t, source)
		assert.Len(t, window.Events, size)
		require.NoError(t, window.Commit(t.Context()))
	}
	assert.NoError(t, <-written)
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	for words, change := range map[string]func(*url.URL, *beats.Options){
		"version":           func(_ *url.URL, o *beats.Options) { o.Version = 3 },
		"compression_level": func(_ *url.URL, o *beats.Options) { o.CompressionLevel = 10 },
		"net_max":           func(_ *url.URL, o *beats.Options) { o.NetMax = -1 },
		"network_timeout":   func(_ *url.URL, o *beats.Options) { o.NetworkTimeout = 0 },
		"no passwords":      func(u *url.URL, _ *beats.Options) { u.User = url.UserPassword("a", "b") },
	} {
		address, options := inboundtest.Address("beats", "127.0.0.1"), beats.DefaultOptions()
		change(address, &options)
		_, err := beats.New(address, options, quiet)
		assert.ErrorContains(t, err, words)
	}
}
