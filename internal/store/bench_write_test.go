//go:build cgo && unix

package store

import (
	"iter"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/synth"
)

const days = 30

// traffic yields the first days of a month of size events, the same each time. A batch is valid until the next.
func traffic(b *testing.B, size, endDay int) iter.Seq[event.Batch] {
	limits, monthStart := Batching(), time.Date(2025, time.May, 1, 0, 0, 0, 0, time.UTC)
	return func(yield func(event.Batch) bool) {
		var builder event.Builder
		var batch event.Batch
		for day := range endDay {
			encoder, start := synth.NewEncoder(nil), monthStart.AddDate(0, 0, day)
			for request := range synth.New(uint64(day)).Spread(size*(day+1)/days-size*day/days, start, start.AddDate(0, 0, 1)) {
				e, err := encoder.Event(&builder, request)
				if err != nil {
					b.Fatal(err)
				}
				if batch = append(batch, e); len(batch) < limits.Events && builder.Len() < limits.Bytes {
					continue
				}
				if !yield(batch) {
					return
				}
				batch = batch[:0]
				builder.Reset()
			}
		}
		yield(batch)
	}
}

func cpuUsed(b *testing.B) time.Duration {
	var used syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// timeWrites reports the cost of the writes alone, without that of making the events.
func timeWrites(b *testing.B, s *Store, batches iter.Seq[event.Batch]) (events int) {
	var wall, cpu time.Duration
	for batch := range batches {
		start := time.Now()
		before := cpuUsed(b)
		require.NoError(b, s.Write(b.Context(), batch))
		after := cpuUsed(b)
		events, wall, cpu = events+len(batch), wall+time.Since(start), cpu+after-before
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(events)/wall.Seconds(), "events/s")
	b.ReportMetric(float64(cpu)/float64(events), "cpu-ns/event")
	return events
}

// BenchmarkWrite writes three days of 10 million events a month to an empty store, and then all of them again.
func BenchmarkWrite(b *testing.B) {
	folder := b.TempDir()
	b.Run("new", func(b *testing.B) {
		s := openIn(b, folder)
		events := timeWrites(b, s, traffic(b, 10_000_000, 3))
		require.NoError(b, s.Close())
		file, err := os.Stat(filepath.Join(folder, databaseFile))
		require.NoError(b, err)
		b.ReportMetric(float64(file.Size())/float64(events), "disk-B/event")
	})
	b.Run("repeats", func(b *testing.B) {
		s := openIn(b, folder)
		require.EqualValues(b, timeWrites(b, s, traffic(b, 10_000_000, 3)), s.Repeats())
	})
}
