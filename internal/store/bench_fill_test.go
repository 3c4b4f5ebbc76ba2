//go:build cgo && unix

package store

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/synth"
)

const days = 30

// The benchmarks' events are spread over this month.
var (
	monthStart = time.Date(2025, time.May, 1, 0, 0, 0, 0, time.UTC)
	monthEnd   = monthStart.AddDate(0, 0, days)
)

// traffic yields some days of a month of size events, the same each time. A batch is valid until the next.
func traffic(b *testing.B, size, firstDay, endDay int) iter.Seq[event.Batch] {
	countries := []string{"US", "CN", "DE", "IN", "BR", "JP", "GB", "FR", "CA", "KR"}
	limits := Batching()
	return func(yield func(event.Batch) bool) {
		var builder event.Builder
		var batch event.Batch
		for day := firstDay; day < endDay; day++ {
			encoder, start := synth.NewEncoder(nil), monthStart.AddDate(0, 0, day)
			for request := range synth.New(uint64(day)).Spread(size*(day+1)/days-size*day/days, start, start.AddDate(0, 0, 1)) {
				e, err := encoder.Event(&builder, request)
				if err != nil {
					b.Fatal(err)
				}
				// In place of a GeoIP database.
				country := countries[int(request.ClientIP[len(request.ClientIP)-1])%len(countries)]
				e.JSON = slices.Concat(e.JSON[:len(e.JSON)-1], []byte(`,"country":"`+country+`"}`))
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

// forEachSize runs a benchmark with a folder for each size. If ALOGD_BENCH_STORES names
// a folder they are kept there, so that they are filled only once.
func forEachSize(b *testing.B, run func(b *testing.B, folder string, size int)) {
	for _, millions := range []int{1, 10} {
		name := fmt.Sprintf("%dM", millions)
		b.Run(name, func(b *testing.B) {
			run(b, filepath.Join(cmp.Or(os.Getenv("ALOGD_BENCH_STORES"), b.TempDir()), name), millions*1_000_000)
		})
	}
}

// openFilled goes on from where an interrupted filling stopped.
func openFilled(b *testing.B, folder string, size int) *Store {
	s, month := openIn(b, folder), everything()
	month.To = monthEnd
	held := int(count(b, s, month))
	if held == size {
		return s
	}
	for batch := range traffic(b, size, held*days/size, days) {
		require.NoError(b, s.Write(b.Context(), batch))
	}
	require.NoError(b, s.Close())
	return openIn(b, folder)
}

func usage(b *testing.B) (cpu time.Duration, peakMegabytes float64) {
	var used syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	if peakMegabytes = float64(used.Maxrss) / 1e6; runtime.GOOS != "darwin" {
		peakMegabytes *= 1024
	}
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()), peakMegabytes
}

// timeWrites reports the cost of the writes alone, without that of making the events.
func timeWrites(b *testing.B, s *Store, batches iter.Seq[event.Batch]) (events int) {
	var wall, cpu time.Duration
	for batch := range batches {
		start := time.Now()
		before, _ := usage(b)
		require.NoError(b, s.Write(b.Context(), batch))
		after, _ := usage(b)
		events, wall, cpu = events+len(batch), wall+time.Since(start), cpu+after-before
	}
	_, peak := usage(b)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(events)/wall.Seconds(), "events/s")
	b.ReportMetric(float64(cpu)/float64(events), "cpu-ns/event")
	b.ReportMetric(peak, "peak-MB")
	return events
}

// BenchmarkWrite writes three days of the 10 million events' traffic to an empty store.
func BenchmarkWrite(b *testing.B) {
	for b.Loop() {
		folder := b.TempDir()
		s := openIn(b, folder)
		events := timeWrites(b, s, traffic(b, 10_000_000, 0, 3))
		require.NoError(b, s.Close())
		file, err := os.Stat(filepath.Join(folder, databaseFile))
		require.NoError(b, err)
		b.ReportMetric(float64(file.Size())/float64(events), "disk-B/event")
	}
}

// BenchmarkWriteRepeats writes all of a store's events to it again.
func BenchmarkWriteRepeats(b *testing.B) {
	forEachSize(b, func(b *testing.B, folder string, size int) {
		s := openFilled(b, folder, size)
		for b.Loop() {
			before := s.Repeats()
			timeWrites(b, s, traffic(b, size, 0, days))
			require.EqualValues(b, size, s.Repeats()-before)
		}
	})
}
