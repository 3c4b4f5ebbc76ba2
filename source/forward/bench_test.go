package forward_test

import (
	"bufio"
	"testing"

	"github.com/stretchr/testify/require"

	wire "github.com/alogd/alogd/internal/forward"
	"github.com/alogd/alogd/internal/inbound/inboundtest"
	"github.com/alogd/alogd/source"
)

func BenchmarkReceive(b *testing.B) {
	batch := inboundtest.Beacons(b)
	for _, mode := range []string{"packed", "gzip"} {
		b.Run(mode, func(b *testing.B) {
			encoder := wire.Encoder{Gzip: mode == "gzip"}
			for _, e := range batch {
				encoder.Add(e)
			}
			message, err := encoder.AppendMessage(nil, "web", "", wire.NewChunkName())
			require.NoError(b, err)
			input, _ := listen(b, nil)
			inboundtest.Drain(b, input, func(source.Batch) {})
			conn := inboundtest.Dial(b, input.Addr())
			replies := bufio.NewReader(conn)
			inboundtest.Measure(b, batch, func() (err error) {
				if _, err = conn.Write(message); err == nil {
					_, err = wire.ReadAck(replies)
				}
				return err
			})
		})
	}
}
