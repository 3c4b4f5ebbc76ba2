package forward_test

import (
	"bufio"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	wire "github.com/alogd/alogd/internal/forward"
	"github.com/alogd/alogd/internal/inbound"
	"github.com/alogd/alogd/internal/inbound/inboundtest"
	"github.com/alogd/alogd/internal/testserver"
	"github.com/alogd/alogd/internal/tlsconf"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/sink/forward"
	"github.com/alogd/alogd/sink/sinktest"
	input "github.com/alogd/alogd/source/forward"
)

var quiet = slog.New(slog.DiscardHandler)

func open(t testing.TB, change func(*forward.Options), hosts string) *forward.Sink {
	options := forward.DefaultOptions()
	if change != nil {
		change(&options)
	}
	address, err := url.Parse("forward://" + hosts)
	require.NoError(t, err)
	s, err := forward.New(address, options, quiet)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// alogd runs a forward input, and returns the events that it has committed.
func alogd(t *testing.T, change func(*input.Options)) (address string, received func() event.Batch) {
	options := input.DefaultOptions()
	if change != nil {
		change(&options)
	}
	source, err := input.New(inboundtest.Address("forward", "127.0.0.1:0"), options, quiet)
	require.NoError(t, err)
	t.Cleanup(func() { source.Close() })
	return source.Addr().String(), inboundtest.Collect(t, source)
}

// breaking reads two chunks, acknowledges the second alone and hangs up.
func breaking(t *testing.T) string {
	return inboundtest.Serve(t, func(conn net.Conn) {
		r, second := bufio.NewReader(conn), inbound.NewWindow(inbound.DefaultOptions())
		assert.NoError(t, wire.Decode(r, inbound.NewWindow(inbound.DefaultOptions())))
		assert.NoError(t, wire.Decode(r, second))
		_, _ = conn.Write(second.Ack)
	})
}

// tagged returns an event for each "tag" or "tag@label".
func tagged(routes ...string) event.Batch {
	batch := sinktest.Events(0, len(routes))
	for i, route := range routes {
		batch[i].Tag, batch[i].Label, _ = strings.Cut(route, "@")
	}
	return batch
}

func positions(failures []sink.Failure) (list []int) {
	for _, failure := range failures {
		list = append(list, failure.Position)
	}
	return list
}

func TestContract(t *testing.T) {
	for _, compression := range []string{"none", "gzip"} {
		t.Run(compression, func(t *testing.T) {
			sinktest.Run(t, func(t *testing.T) sinktest.Subject {
				address, received := alogd(t, nil)
				return sinktest.Subject{
					Sink: open(t, func(o *forward.Options) { o.Compression = compression }, address),
					Stored: func() (stored [][]byte) {
						for _, e := range received() {
							stored = append(stored, e.JSON)
						}
						return stored
					},
				}
			})
		})
	}
}

func TestTagLabelAndIDSurvive(t *testing.T) {
	address, received := alogd(t, nil)
	routes := []string{"", "a.b", "a.b@slow", "a.b"}
	for n := range 200 { // more chunks than leave at once
		routes = append(routes, fmt.Sprint("many.", n))
	}
	batch := tagged(routes...)
	require.NoError(t, open(t, nil, address).Write(t.Context(), batch))
	batch[0].Tag = batch[0].DefaultTag()
	assert.ElementsMatch(t, batch, received())
}

func TestLargeBatchFitsTheReceiversWindow(t *testing.T) {
	address, received := alogd(t, func(o *input.Options) { o.MaxWindowSize = 5 << 20 })
	var (
		builder event.Builder
		batch   event.Batch
	)
	for range 7 {
		builder.Begin(event.RandomID(time.Now()), "log")
		builder.AddString("message", strings.Repeat("x", 1<<20))
		batch = append(batch, builder.Finish())
	}
	require.NoError(t, open(t, nil, address).Write(t.Context(), batch))
	assert.Equal(t, inboundtest.Texts(batch, "event_id"), inboundtest.Texts(received(), "event_id"))
}

func TestWithoutAcks(t *testing.T) {
	address, received := alogd(t, nil)
	require.NoError(t, open(t, func(o *forward.Options) { o.Ack = false }, address).Write(t.Context(), tagged("a", "b")))
	assert.Eventually(t, func() bool { return len(received()) == 2 }, inboundtest.Patience, time.Millisecond)
}

func TestOnlyUnacknowledgedChunksAreRetried(t *testing.T) {
	var partial *sink.BatchError
	require.ErrorAs(t, open(t, nil, breaking(t)).Write(t.Context(), tagged("a", "b", "a", strings.Repeat("c", 2000))), &partial)
	assert.Equal(t, []int{0, 2}, positions(partial.Retry))
	assert.Equal(t, []int{3}, positions(partial.Refused))
}

func TestNextHostGetsTheUnacknowledgedChunks(t *testing.T) {
	address, received := alogd(t, nil)
	batch := tagged("a", "b", "a")
	require.NoError(t, open(t, nil, breaking(t)+","+address).Write(t.Context(), batch))
	assert.Equal(t, event.Batch{batch[0], batch[2]}, received())
}

func TestHandshakeOverTLS(t *testing.T) {
	certs := testserver.Certificates(t)
	address, received := alogd(t, func(o *input.Options) {
		o.Credentials = wire.Credentials{SharedKey: "k3y", Username: "ann", Password: "s3cret"}
		o.TLS = &tlsconf.Options{Cert: certs.ServerCertFile, Key: certs.ServerKeyFile}
	})
	for _, c := range []struct{ key, user, words string }{
		{"k3y-", "ann:s3cret@", "shared_key mismatch"},
		{"k3y", "ann:s3cret-@", "username/password mismatch"},
		{"k3y", "bob:s3cret@", "username/password mismatch"},
		{"k3y", "", "username/password mismatch"},
		{"", "", "shared"},
		{"k3y", "ann:s3cret@", ""},
	} {
		s := open(t, func(o *forward.Options) { o.SharedKey, o.TLS = c.key, &tlsconf.Options{CA: certs.CAFile} }, c.user+address)
		for _, err := range []error{s.Check(t.Context()), s.Write(t.Context(), tagged("a"))} {
			if c.words == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.words)
				assert.NotRegexp(t, "k3y|s3cret", err.Error())
			}
		}
	}
	assert.Len(t, received(), 1)
}

func TestKeyThatTheServerLacksIsNamed(t *testing.T) {
	address, _ := alogd(t, nil)
	s := open(t, func(o *forward.Options) { o.SharedKey, o.NetworkTimeout = "key", 2*time.Second }, address)
	assert.ErrorContains(t, s.Check(t.Context()), "a server without a shared_key")
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	for words, change := range map[string]func(*forward.Options){
		"compression":    func(o *forward.Options) { o.Compression = "lz4" },
		"set shared_key": func(o *forward.Options) { o.Username, o.Password = "a", "b" },
		"or neither":     func(o *forward.Options) { o.SharedKey, o.Username = "k", "a" },
	} {
		options := forward.DefaultOptions()
		change(&options)
		_, err := forward.New(inboundtest.Address("forward", "127.0.0.1"), options, quiet)
		assert.ErrorContains(t, err, words)
	}
}
