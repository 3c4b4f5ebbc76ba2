package beats_test

import (
	"bufio"
	"log/slog"
	"net"
	"testing"

	lumberlog "github.com/elastic/go-lumber/log"
	lumber "github.com/elastic/go-lumber/server"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/inbound/inboundtest"
	"github.com/alogd/alogd/internal/lumberjack"
	"github.com/alogd/alogd/source"
)

// BenchmarkReceive sends the same encoded window to our input and to go-lumber's server.
func BenchmarkReceive(b *testing.B) {
	lumberlog.Logger = slog.NewLogLogger(slog.DiscardHandler, slog.LevelInfo)
	batch := inboundtest.Beacons(b)
	for _, c := range []struct {
		name           string
		version, level int
	}{{"v2", 2, 0}, {"v2-zlib", 2, 3}, {"v1-zlib", 1, 3}} {
		window := encode(b, batch, c.version, c.level)
		measure := func(b *testing.B, address net.Addr) {
			conn := inboundtest.Dial(b, address)
			replies := bufio.NewReader(conn)
			inboundtest.Measure(b, batch, func() (err error) {
				if _, err = conn.Write(window); err == nil {
					_, err = lumberjack.AwaitAcks(replies, len(batch))
				}
				return err
			})
		}
		b.Run(c.name+"/alogd", func(b *testing.B) {
			input, _ := listen(b)
			inboundtest.Drain(b, input, func(source.Batch) {})
			measure(b, input.Addr())
		})
		b.Run(c.name+"/go-lumber", func(b *testing.B) { measure(b, goLumber(b, c.version)) })
	}
}

func encode(b *testing.B, batch event.Batch, version, level int) []byte {
	encoder := lumberjack.NewEncoder(version, level)
	encoder.Begin()
	for _, e := range batch {
		if version == 2 {
			encoder.AddJSON(e.JSON)
			continue
		}
		fields, err := event.AppendFields(nil, e.JSON)
		require.NoError(b, err)
		encoder.AddPairs(fields)
	}
	window, err := encoder.Finish()
	require.NoError(b, err)
	return window
}

func goLumber(b *testing.B, version int) net.Addr {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	server, err := lumber.NewWithListener(listener, lumber.V1(version == 1), lumber.V2(version == 2))
	require.NoError(b, err)
	b.Cleanup(func() { server.Close() })
	go func() {
		for window := range server.ReceiveChan() {
			window.ACK()
		}
	}()
	return listener.Addr()
}
