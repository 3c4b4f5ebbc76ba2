package forward_test

import (
	"encoding/json"
	"io"
	"net"
	"strconv"
	"testing"

	"github.com/fluent/fluent-logger-golang/fluent"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/inbound/inboundtest"
	"github.com/alogd/alogd/sink/forward"
)

// BenchmarkSend writes without acknowledgements to a port that discards, so that only the sender is measured.
func BenchmarkSend(b *testing.B) {
	batch := inboundtest.Beacons(b)
	address := inboundtest.Serve(b, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	for _, compression := range []string{"none", "gzip"} {
		b.Run(compression, func(b *testing.B) {
			s := open(b, func(o *forward.Options) { o.Ack, o.Compression = false, compression }, address)
			inboundtest.Measure(b, batch, func() error { return s.Write(b.Context(), batch) })
		})
	}
	b.Run("fluent-logger", func(b *testing.B) {
		records := make([]map[string]any, len(batch))
		for i, e := range batch {
			require.NoError(b, json.Unmarshal(e.JSON, &records[i]))
		}
		host, portText, _ := net.SplitHostPort(address)
		port, _ := strconv.Atoi(portText)
		logger, err := fluent.New(fluent.Config{FluentHost: host, FluentPort: port})
		require.NoError(b, err)
		defer logger.Close()
		inboundtest.Measure(b, batch, func() (err error) {
			for i := 0; i < len(records) && err == nil; i++ {
				err = logger.Post("web", records[i])
			}
			return err
		})
	})
}
