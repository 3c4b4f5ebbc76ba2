package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/brokertest"
	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/internal/spool"
	"github.com/alogd/alogd/internal/testserver"
)

// backlog is generated beacons, as a file of JSON lines and as events.
type backlog struct {
	b      *testing.B
	path   string
	events event.Batch
}

func newBacklog(b *testing.B, count int) backlog {
	dir := b.TempDir()
	mustRun(b, dir, "generate", "--count", strconv.Itoa(count), "--span", "1m", "--to", "file:events.json")
	l := backlog{b: b, path: filepath.Join(dir, "events.json")}
	content, err := os.ReadFile(l.path)
	require.NoError(b, err)
	for line := range bytes.Lines(content) {
		e := event.Event{JSON: line[:len(line)-1]}
		e.Tag = e.DefaultTag()
		l.events = append(l.events, e)
	}
	return l
}

// spooled prepares a collector whose output has that many copies of the backlog waiting.
func (l backlog) spooled(name, to string, copies int) *daemon {
	d := prepare(l.b, l.b.TempDir(), "serve", "--to", to)
	s, err := spool.Open(filepath.Join(d.Dir, "data", "outputs", name, "spool"), spool.Limits{Size: pipeline.DefaultOptions().MaxSize})
	require.NoError(l.b, err)
	for range copies {
		for batch := range slices.Chunk(l.events, 1000) {
			_, err := s.Append(batch)
			require.NoError(l.b, err)
		}
	}
	require.NoError(l.b, s.Close())
	return d
}

// moveCosts are the samples of one way to move the backlog.
type moveCosts struct{ micros, rates []float64 }

func (c *moveCosts) add(events int, cpu, wall time.Duration) {
	c.micros = append(c.micros, float64(cpu.Microseconds())/float64(events))
	c.rates = append(c.rates, float64(events)/wall.Seconds())
}

func (c *moveCosts) report(b *testing.B, name string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(c.micros), name+"-µs")
	b.ReportMetric(median(c.rates), name+"-events/s")
}

// move times alogd from its start until it has delivered the backlog, and then removes it.
func (l backlog) move(d *daemon, costs *moveCosts) {
	began := time.Now()
	d.Start()
	waitOutput(d, d.Ledger().Outputs[0].Name, func(o pipeline.OutputLedger) bool { return o.Delivered == int64(len(l.events)) })
	costs.add(len(l.events), cpuTime(l.b, d.PID()), time.Since(began))
	d.Stop()
	require.NoError(l.b, os.RemoveAll(d.Dir))
}

// moveWithKcat times that client of librdkafka, with what it prints going to a file.
func (l backlog) moveWithKcat(costs *moveCosts, args ...string) {
	printed, err := os.Create(filepath.Join(filepath.Dir(l.path), "printed"))
	require.NoError(l.b, err)
	defer printed.Close()
	kcat, began := exec.Command(testserver.Program(l.b, "kcat"), args...), time.Now()
	kcat.Stdout = printed
	require.NoError(l.b, kcat.Run())
	require.NoError(l.b, printed.Sync())
	costs.add(len(l.events), kcat.ProcessState.UserTime()+kcat.ProcessState.SystemTime(), time.Since(began))
}

const brokerEvents, brokerRounds = 300_000, 3

// BenchmarkKafka moves events from a spool to a topic and from there to a file. kcat does the same from a file,
// with the same compression and acknowledgements, and reads without a group and without looking at the records.
func BenchmarkKafka(b *testing.B) {
	kafka, l := testserver.Kafka(b, testserver.Heap("1g")), newBacklog(b, brokerEvents)
	var output, input, kcatOutput, kcatInput moveCosts
	for range brokerRounds {
		topic := brokertest.NewTopic(kafka.Addr)
		l.move(l.spooled("kafka", topic.String(), 1), &output)
		l.move(prepare(b, b.TempDir(), "index", "--from", topic.String(), "--to", "file:events.json"), &input)
		same := []string{"-q", "-b", kafka.Addr, "-t", topic.Path[1:]}
		l.moveWithKcat(&kcatInput, append(same, "-C", "-c", strconv.Itoa(brokerEvents))...)
		l.moveWithKcat(&kcatOutput, append(same, "-P", "-z", "snappy", "-X", "acks=all", "-l", l.path)...)
	}
	output.report(b, "output")
	input.report(b, "input")
	kcatOutput.report(b, "kcat-output")
	kcatInput.report(b, "kcat-input")
	b.ReportMetric(median(kcatOutput.micros)/median(output.micros), "x-kcat-output")
	b.ReportMetric(median(kcatInput.micros)/median(input.micros), "x-kcat-input")
}

// BenchmarkRedis moves events from a spool to a list and from there to a file.
func BenchmarkRedis(b *testing.B) {
	list, l := "redis://"+testserver.Redis(b).Addr, newBacklog(b, brokerEvents)
	var output, input moveCosts
	for range brokerRounds {
		l.move(l.spooled("redis", list, 1), &output)
		l.move(prepare(b, b.TempDir(), "index", "--from", list, "--to", "file:events.json"), &input)
	}
	output.report(b, "output")
	input.report(b, "input")
}

// BenchmarkIndexer moves events from a topic to the search server. The first of them only warm both up.
func BenchmarkIndexer(b *testing.B) {
	const warmUp, total = 200_000, 600_000
	topic, search := brokertest.NewTopic(testserver.Kafka(b).Addr).String(), testserver.OpenSearch(b, testserver.Heap("2g"))
	mustRun(b, b.TempDir(), "generate", "--count", strconv.Itoa(total), "--span", "10m", "--to", topic)
	indices := newDailyIndices(b, search)
	indexer := start(b, b.TempDir(), "index", "--from", topic, "--to", indices.To)
	deliver := func(count int64) (delivered int64) {
		require.Eventually(b, func() bool { delivered = indexer.Ledger().Outputs[0].Delivered; return delivered >= count }, patience, 10*pollGap)
		return delivered
	}
	events := int(total - deliver(warmUp))
	began, ownBefore, serverBefore := time.Now(), cpuTime(b, indexer.PID()), cpuTime(b, search.PID())
	deliver(total)
	indices.waitCount(total)
	own, server := cpuTime(b, indexer.PID())-ownBefore, cpuTime(b, search.PID())-serverBefore
	var costs moveCosts
	costs.add(events, own, time.Since(began))
	costs.report(b, "indexer")
	b.ReportMetric(100*own.Seconds()/server.Seconds(), "%-of-server-cpu")
	b.ReportMetric(peakRSS(b, indexer.PID()), "MB-RSS")
}

// BenchmarkStartWithALargeSpool times a start after SIGKILL up to the first beacon, with the output down.
func BenchmarkStartWithALargeSpool(b *testing.B) {
	l, down := newBacklog(b, 20_000), "redis://"+testserver.FreeAddr(b)
	empty, large := l.spooled("redis", down, 0), l.spooled("redis", down, int(1000<<20/spool.Size(l.events)))
	millis := map[*daemon][]float64{}
	for _, d := range slices.Repeat([]*daemon{empty, large}, 7) {
		d.Kill()
		began := time.Now()
		d.Start()
		d.Beacon("t=pageview")
		millis[d] = append(millis[d], 1000*time.Since(began).Seconds())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(millis[empty]), "empty-ms")
	b.ReportMetric(median(millis[large]), "large-ms")
	b.ReportMetric(float64(large.Ledger().Outputs[0].SpoolBytes)/1e6, "MB-spool")
	b.ReportMetric(peakRSS(b, large.PID()), "MB-RSS")
}
