package collector

import (
	"context"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/synth"
)

type discard struct{}

func (discard) Append(event.Batch) error                 { return nil }
func (discard) Write(context.Context, event.Batch) error { return nil }
func (discard) Refused(string)                           {}

// BenchmarkCollect measures a beacon from its parsed request to its event.
func BenchmarkCollect(b *testing.B) {
	parser, err := beacon.NewParser(beacon.DefaultOptions(), []byte("key"))
	require.NoError(b, err)
	c := New(Options{Parser: parser, Destination: discard{}, Limits: DefaultLimits()})
	traffic, requests := synth.New(1), make([]request, 4096)
	for i := range requests {
		sent := traffic.Next(time.Now())
		requests[i] = request{
			method: []byte("GET"), path: []byte("/t.gif"), query: []byte(sent.Query), peer: c.endpointsOf(netip.IPv6Loopback(), netip.IPv6Loopback()),
			host: []byte(sent.Host), agent: []byte(sent.UserAgent), referer: []byte(sent.Referer),
			cookies: []byte(sent.Cookie), forwardedFor: []byte(sent.ClientIP),
		}
	}
	w := &worker{encoder: parser.NewEncoder()}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		w.request = requests[i%len(requests)]
		if refused := c.collect(b.Context(), w); refused != nil {
			b.Fatal(refused)
		}
	}
}
