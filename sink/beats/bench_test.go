package beats_test

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"testing"

	lumber "github.com/elastic/go-lumber/client/v2"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/inbound/inboundtest"
	"github.com/alogd/alogd/sink/beats"
)

// BenchmarkSend compares with go-lumber's client, given the same JSON and given maps, as it usually is.
func BenchmarkSend(b *testing.B) {
	batch := inboundtest.Beacons(b)
	objects, maps := make([]any, len(batch)), make([]any, len(batch))
	for i, e := range batch {
		objects[i] = e.JSON
		require.NoError(b, json.Unmarshal(e.JSON, &maps[i]))
	}
	asIs := func(record any) ([]byte, error) { return record.([]byte), nil }
	for _, level := range []int{0, 1, 3} {
		theirs := func(b *testing.B, records []any, encode func(any) ([]byte, error)) {
			client, err := lumber.SyncDial(inboundtest.Serve(b, discardWindows), lumber.CompressionLevel(level), lumber.JSONEncoder(encode))
			require.NoError(b, err)
			defer client.Close()
			inboundtest.Measure(b, batch, func() error { _, err := client.Send(records); return err })
		}
		b.Run(fmt.Sprintf("level-%d/alogd", level), func(b *testing.B) {
			s := open(b, func(o *beats.Options) { o.CompressionLevel = level }, inboundtest.Serve(b, discardWindows))
			inboundtest.Measure(b, batch, func() error { return s.Write(b.Context(), batch) })
		})
		b.Run(fmt.Sprintf("level-%d/go-lumber-json", level), func(b *testing.B) { theirs(b, objects, asIs) })
		b.Run(fmt.Sprintf("level-%d/go-lumber-maps", level), func(b *testing.B) { theirs(b, maps, json.Marshal) })
	}
	b.Run("version-1/alogd", func(b *testing.B) {
		s := open(b, version1, inboundtest.Serve(b, discardWindows))
		inboundtest.Measure(b, batch, func() error { return s.Write(b.Context(), batch) })
	})
}

// discardWindows acknowledges without decoding, so that only the sender is measured.
func discardWindows(conn net.Conn) {
	r := bufio.NewReaderSize(conn, 256<<10)
	var window, frame [6]byte
	for _, err := io.ReadFull(r, window[:]); err == nil; _, err = io.ReadFull(r, window[:]) {
		for left := binary.BigEndian.Uint32(window[2:]); left > 0; left-- {
			_, _ = io.ReadFull(r, frame[:])
			if frame[1] == 'C' {
				left = 1
			} else {
				_, _ = io.ReadFull(r, frame[2:])
			}
			_, _ = r.Discard(int(binary.BigEndian.Uint32(frame[2:])))
		}
		window[1] = 'A'
		_, _ = conn.Write(window[:])
	}
}
