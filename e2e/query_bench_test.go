package e2e

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/alogd/alogd/internal/synth"
	"github.com/alogd/alogd/internal/testserver"
)

const (
	queryRounds = 3
	// queryBeaconRate is how many beacons arrive each second while the store is queried.
	queryBeaconRate = 1000
)

// BenchmarkQueries times every question of the dashboard over 30 days. The store collects beacons meanwhile.
// ALOGD_BENCH_STORES names a folder that keeps the filled stores between runs.
func BenchmarkQueries(b *testing.B) {
	stores := cmp.Or(os.Getenv("ALOGD_BENCH_STORES"), b.TempDir())
	for _, millions := range []int{1, 10} {
		b.Run(fmt.Sprintf("store-%dM", millions), func(b *testing.B) {
			alogd := prepare(b, b.TempDir(), "serve")
			require.NoError(b, os.CopyFS(filepath.Join(alogd.Dir, "data", "store"), os.DirFS(filepath.Join(filledData(b, stores, millions), "store"))))
			startUp := millisecondsOf(alogd.Start)
			month, held := monthOf(alogd), alogd.total(allTime)
			stop := collectMeanwhile(b, alogd)
			timeQuestions(b, alogd, month, func() {})
			answered := stop()
			alogd.WaitDrained()
			require.Equal(b, held+answered, alogd.total(allTime))
			b.Run("process", func(b *testing.B) {
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(answered), "beacons-collected")
				b.ReportMetric(peakRSS(b, alogd.PID()), "MB-RSS")
				b.ReportMetric(startUp, "start-ms")
				alogd.Kill()
				b.ReportMetric(millisecondsOf(alogd.Start), "start-after-kill-ms")
			})
		})
	}
	b.Run("cluster-1M", func(b *testing.B) {
		server := testserver.OpenSearch(b, testserver.Heap("2g"))
		dir, cluster := b.TempDir(), clusterOutput(b, server)
		mustRun(b, dir, "export", "--data", filledData(b, stores, 1), "--to", cluster)
		send(b, http.MethodPost, server.URL+"/_refresh", "")
		alogd := start(b, dir, "serve", "--to", cluster)
		// The node would answer a repeated question from its cache.
		timeQuestions(b, alogd, monthOf(alogd), func() { send(b, http.MethodPost, server.URL+"/_cache/clear?request=true", "") })
	})
}

// filledData returns a data folder that holds a month of traffic.
func filledData(b *testing.B, stores string, millions int) string {
	data := filepath.Join(stores, fmt.Sprintf("%dM", millions))
	if _, err := os.Stat(data); err != nil {
		unfinished := data + ".tmp"
		require.NoError(b, os.RemoveAll(unfinished))
		mustRun(b, b.TempDir(), "generate", "--count", fmt.Sprint(millions*1_000_000), "--span", "720h", "--data", unfinished)
		require.NoError(b, os.Rename(unfinished, data))
	}
	return data
}

// monthOf returns the parameters for the 30 days that end with the newest event.
func monthOf(alogd *daemon) string {
	newest := alogd.answer("events?limit=1&total=false&" + allTime).(object)["events"].([]any)[0].(object)
	end, err := time.Parse(time.RFC3339, newest["@timestamp"].(string))
	require.NoError(alogd.t, err)
	return "&from=" + end.AddDate(0, 0, -30).Format(time.RFC3339) + "&to=" + end.Format(time.RFC3339)
}

func (d *daemon) total(during string) int {
	return int(d.answer("events?limit=0&" + during).(object)["total"].(float64))
}

func millisecondsOf(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds() * 1000
}

// timeQuestions reports the first time apart, since it reads from disk what the others find in memory.
func timeQuestions(b *testing.B, alogd *daemon, month string, forget func()) {
	for _, q := range append(dashboardQuestions(), question{"export-100k", "export?limit=100000"}) {
		b.Run(q.name, func(b *testing.B) {
			times := make([]float64, 1+queryRounds)
			for i := range times {
				forget()
				times[i] = millisecondsOf(func() {
					status, reply := send(b, http.MethodGet, alogd.AdminURL+"/api/"+q.target+month, "")
					require.Equal(b, http.StatusOK, status, "%.300s", reply)
				})
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[0], "first-ms")
			b.ReportMetric(median(times[1:]), "ms")
		})
	}
}

// collectMeanwhile sends beacons until stop is called, which returns their number. Each must get a 200.
func collectMeanwhile(b *testing.B, alogd *daemon) (stop func() int) {
	const burst = 20
	ctx, cancel := context.WithCancel(b.Context())
	var answered atomic.Int64
	var sender errgroup.Group
	sender.Go(func() error {
		traffic := synth.New(2)
		for ticks := time.Tick(burst * time.Second / queryBeaconRate); ctx.Err() == nil; <-ticks {
			for range burst {
				if err := sendSynthetic(alogd.URL, traffic.Next(time.Now())); err != nil {
					return err
				}
				answered.Add(1)
			}
		}
		return nil
	})
	return func() int {
		cancel()
		require.NoError(b, sender.Wait())
		return int(answered.Load())
	}
}

func sendSynthetic(url string, sent synth.Beacon) error {
	request, err := http.NewRequest(http.MethodGet, url+"/t.gif?"+sent.Query, nil)
	if err != nil {
		return err
	}
	request.Header = http.Header{"User-Agent": {sent.UserAgent}, "Referer": {sent.Referer}, "Cookie": {sent.Cookie}, "X-Forwarded-For": {sent.ClientIP}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK {
		return fmt.Errorf("a beacon got %s", response.Status)
	}
	return err
}
