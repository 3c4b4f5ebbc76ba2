package brokertest

import (
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/synth"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/source"
)

// Traffic returns varied, tagged events with the size and the kinds of field that beacons have.
func Traffic(count int) event.Batch {
	var builder event.Builder
	generator, batch := synth.New(1), make(event.Batch, count)
	for i := range batch {
		hit := generator.Next(time.Now())
		builder.Begin(event.RandomID(hit.Time), "web")
		for _, field := range [][2]string{
			{"@version", "1"}, {"host", "192.0.2.1"}, {"clientip", hit.ClientIP}, {"upstreamhost", "-"}, {"http_host", hit.Host},
			{"url", "/t.gif"}, {"xff", "-"}, {"referer", hit.Referer}, {"agent", hit.UserAgent}, {"status", "200"},
		} {
			builder.AddString(field[0], field[1])
		}
		addPairs(&builder, "arg_", hit.Query, "&")
		addPairs(&builder, "cookie_", hit.Cookie, "; ")
		batch[i] = builder.Finish()
		batch[i].Tag = batch[i].DefaultTag()
	}
	return batch
}

func addPairs(builder *event.Builder, prefix, pairs, separator string) {
	for pair := range strings.SplitSeq(pairs, separator) {
		name, value, _ := strings.Cut(pair, "=")
		if value, err := url.QueryUnescape(value); err == nil && value != "" {
			builder.AddString(prefix+name, value)
		}
	}
}

// MeasureWrites writes b.N events in batches of the given size, calling after, if not nil, after each.
func MeasureWrites(b *testing.B, to sink.Sink, batching sink.Batching, after func()) {
	batch := Traffic(batching.Events)
	batch = batch[:min(len(batch), len(batch)*batching.Bytes/batch.Bytes())]
	require.NoError(b, to.Write(b.Context(), batch))
	measure(b, func() {
		for left := b.N; left > 0; left -= len(batch) {
			require.NoError(b, to.Write(b.Context(), batch[:min(left, len(batch))]))
			if after != nil {
				after()
			}
		}
	})
	b.ReportMetric(float64(batch.Bytes()/len(batch)), "bytes/event")
}

// MeasureReads fills a broker with b.N events, then reads and commits them.
func MeasureReads(b *testing.B, fill sink.Sink, from source.Source) {
	batch := Traffic(700)
	require.NoError(b, fill.Write(b.Context(), batch[:1]))
	Read(b, from, 1).Commit(b)
	for left := b.N; left > 0; left -= len(batch) {
		require.NoError(b, fill.Write(b.Context(), batch[:min(left, len(batch))]))
	}
	measure(b, func() {
		const bulk = 2000
		for left := b.N; left > 0; left -= bulk {
			Read(b, from, min(left, bulk)).Commit(b)
		}
	})
}

// measure reports the rate, and the CPU time of this whole process, garbage collection and kernel included.
func measure(b *testing.B, work func()) {
	self := process.Process{Pid: int32(os.Getpid())}
	cpuSeconds := func() float64 {
		times, err := self.Times()
		require.NoError(b, err)
		return times.User + times.System
	}
	before := cpuSeconds()
	b.ReportAllocs()
	b.ResetTimer()
	work()
	b.StopTimer()
	b.ReportMetric((cpuSeconds()-before)*1e9/float64(b.N), "cpu-ns/event")
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}
