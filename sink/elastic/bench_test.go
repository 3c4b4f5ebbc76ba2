package elastic

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/esclient"
	"github.com/alogd/alogd/internal/synth"
	"github.com/alogd/alogd/internal/testserver"
)

const warmUpRounds, measuredRounds = 2, 3

// race is a server and the events that each contender writes to it.
type race struct {
	*cluster
	serverPID int
	batch     event.Batch
}

// cost is what indexing took, summed over runs.
type cost struct{ seconds, serverCPU, ownCPU, bytes, events float64 }

// BenchmarkAgainstDefaultMapping indexes the same events through the sink and into an index without
// a template, by turns, once the JVM is warm.
func BenchmarkAgainstDefaultMapping(b *testing.B) {
	server := testserver.OpenSearch(b, testserver.Heap("2g"))
	r := race{cluster: clusterAt(b, server.URL), serverPID: server.PID(), batch: traffic(b, 100_000)}
	s := r.sink()
	round := func(plain, tuned *cost) {
		r.measure(plain, r.writeUnmapped)
		r.measure(tuned, func(part event.Batch) error { return s.Write(b.Context(), part) })
	}
	for range warmUpRounds {
		round(new(cost), new(cost))
	}
	var plain, tuned cost
	for range measuredRounds {
		round(&plain, &tuned)
	}
	b.ReportMetric(0, "ns/op")
	for name, total := range map[string]cost{"default": plain, "alogd": tuned} {
		b.ReportMetric(total.events/total.seconds, name+"-events/s")
		b.ReportMetric(1e6*total.serverCPU/total.events, name+"-server-µs/event")
		b.ReportMetric(total.bytes/total.events, name+"-bytes/event")
	}
	b.ReportMetric(plain.seconds/tuned.seconds, "x-speed")
	b.ReportMetric(100*tuned.bytes/plain.bytes, "%-disk")
	b.ReportMetric(100*tuned.ownCPU/tuned.serverCPU, "%-of-server-cpu")
}

// writeUnmapped is the baseline: the same bulk request, to an index that no template matches.
func (r race) writeUnmapped(batch event.Batch) error {
	body := make(esclient.Lines, 0, 2*batch.Bytes())
	for _, e := range batch {
		body = fmt.Appendf(body, "{\"create\":{\"_index\":\"%s\",\"_id\":\"%s\"}}\n%s\n", r.prefix, e.IDText(), e.JSON)
	}
	return r.client.Do(r.t.Context(), http.MethodPost, bulkPath, body, nil)
}

// measure times the writes until they are searchable, then takes the size of the index as one segment.
func (r race) measure(total *cost, write func(event.Batch) error) {
	all := "/" + r.prefix + "*"
	started, serverBefore, ownBefore := time.Now(), r.cpu(r.serverPID), r.cpu(os.Getpid())
	var group errgroup.Group
	group.SetLimit(Batching().Workers)
	for part := range slices.Chunk(r.batch, Batching().Events) {
		group.Go(func() error { return write(part) })
	}
	require.NoError(r.t, group.Wait())
	r.do(http.MethodPost, all+"/_refresh", nil, nil)
	total.seconds += time.Since(started).Seconds()
	total.serverCPU += r.cpu(r.serverPID) - serverBefore
	total.ownCPU += r.cpu(os.Getpid()) - ownBefore
	total.events += float64(len(r.batch))

	require.Equal(r.t, len(r.batch), r.count(object{"match_all": object{}}))
	for _, step := range []string{"/_flush", "/_forcemerge?max_num_segments=1", "/_refresh", "/_flush"} {
		r.do(http.MethodPost, all+step, nil, nil)
	}
	var segments []struct {
		Size float64 `json:"size,string"`
	}
	r.do(http.MethodGet, "/_cat/segments"+all+"?format=json&h=size&bytes=b", nil, &segments)
	require.Len(r.t, segments, 1)
	total.bytes += segments[0].Size
	r.do(http.MethodDelete, indexPath(r.indices()[0]), nil, nil)
}

// cpu returns the seconds that a process has used.
func (r race) cpu(pid int) float64 {
	times, err := (&process.Process{Pid: int32(pid)}).Times()
	require.NoError(r.t, err)
	return times.User + times.System
}

// traffic returns the events of a thousand beacons a second, as the collector makes them.
func traffic(t testing.TB, count int) event.Batch {
	parser, err := beacon.NewParser(beacon.DefaultOptions(), []byte("a key that is long enough to use"))
	require.NoError(t, err)
	encoder, generator := parser.NewEncoder(), synth.New(1)
	var builder event.Builder
	batch := make(event.Batch, count)
	for i := range batch {
		sent := generator.Next(day().Add(time.Duration(i) * time.Millisecond))
		_, err := encoder.Begin(&builder, &beacon.Hit{
			ID: event.RandomID(sent.Time), ServerAddr: []byte("192.0.2.1"), Peer: []byte(sent.ClientIP),
			Host: []byte(sent.Host), URL: []byte("/t.gif"), Args: []byte(sent.Query),
			Cookies: []byte(sent.Cookie), Referer: []byte(sent.Referer), Agent: []byte(sent.UserAgent),
			Status: []byte("200"), Size: []byte("43"), ResponseTime: []byte("0.000"),
		})
		require.NoError(t, err)
		batch[i] = builder.Finish()
	}
	return batch
}
