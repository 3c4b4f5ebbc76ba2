package inboundtest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/synth"
)

const windowEvents = 2048

// Beacons returns one window of realistic events.
func Beacons(b *testing.B) (batch event.Batch) {
	parser, err := beacon.NewParser(beacon.DefaultOptions(), make([]byte, 32))
	require.NoError(b, err)
	var builder event.Builder
	encoder, start := synth.NewEncoder(parser), time.Unix(1740823200, 0)
	for sent := range synth.New(1).Spread(windowEvents, start, start.Add(time.Minute)) {
		e, err := encoder.Event(&builder, sent)
		require.NoError(b, err)
		batch = append(batch, e)
	}
	return batch
}

// Measure times deliver, which must return once batch is acknowledged.
func Measure(b *testing.B, batch event.Batch, deliver func() error) {
	const windows = 100
	require.NoError(b, deliver()) // it may connect first
	for b.Loop() {
		for range windows {
			require.NoError(b, deliver())
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N*windows*len(batch))/b.Elapsed().Seconds(), "events/s")
}
