package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
)

// generatorLine is the line of Logstash's usual generator test.
const generatorLine = `{"@timestamp":"2016-05-09T00:52:21-07:00","host":"127.0.0.1","clientip":"127.0.0.1","size":612,"responsetime":0.000,` +
	`"upstreamtime":"-","upstreamhost":"-","http_host":"127.0.0.1","url":"/index.html","args":"ts=3a&t=pageview&sid=inzo5jznsxd&ht=102&lt=103&drt=110",` +
	`"xff":"-","referer":"-","agent":"Mozilla/5.0 (X11; Ubuntu; Linux x86_64; rv:46.0) Gecko/20100101 Firefox/46.0","status":"200"}`

// measureGenerate runs generate on one core, and returns its events a second and its CPU time for each.
func measureGenerate(b *testing.B, core, dir string, count int, args ...string) (rate, micros float64) {
	command := onCore(core, append([]string{binary(b), "generate", "--count", strconv.Itoa(count)}, args...)...)
	cmd := exec.CommandContext(b.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	began := time.Now()
	report, err := cmd.CombinedOutput()
	require.NoError(b, err, string(report))
	require.NotContains(b, string(report), "unmatched")
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return float64(count) / time.Since(began).Seconds(), float64(cpu.Microseconds()) / float64(count)
}

// measureFilters sends a line through the example shipper's filters into a file.
func measureFilters(b *testing.B, line string, count int) (rate, micros float64) {
	dir := copyOfExamples(b)
	routes, err := os.ReadFile(filepath.Join(dir, "shipper.conf"))
	require.NoError(b, err)
	writeRoutes(b, dir, strings.NewReplacer("to heartbeats", "drop", "to broker", "to file").Replace(string(routes)))
	rate, micros = measureGenerate(b, serverCore, dir, count, "--type", "web", "--message", line, "--routes", "routes.conf", "--to", "file:out.json")
	written, err := os.ReadFile(filepath.Join(dir, "out.json"))
	require.NoError(b, errors.Join(err, os.RemoveAll(dir)))
	require.Equal(b, count, bytes.Count(written, []byte(`"arg_t":"pageview"`)))
	return rate, micros
}

// BenchmarkFilters compares JSON, two kv, split and convert with rsyslog parsing only the JSON of the same line.
// Each runs on one core and writes a file, which only alogd syncs.
func BenchmarkFilters(b *testing.B) {
	rsyslogd := testserver.Program(b, "rsyslogd")
	log := writeLog(b, tailedLines, func(line []byte, i int) []byte {
		if i == tailedLines-1 {
			return fmt.Appendf(line, "{\"mark\":%q}\n", lastWord)
		}
		return append(line, generatorLine+"\n"...)
	})
	var ours, theirs, ratios, cpuRatios []float64
	for range tailRounds {
		dir := b.TempDir()
		config := writeFile(b, dir, "rsyslog.conf", fmt.Sprintf(rsyslogTail, dir, log, rsyslogParse, rsyslogParsed, ""))
		peer := measureTail(b, dir, rsyslogd, "-n", "-f", config, "-i", filepath.Join(dir, "pid"))
		require.Equal(b, tailedLines, peer.written)
		rate, micros := measureFilters(b, generatorLine, tailedLines)
		ours, theirs, ratios = append(ours, rate), append(theirs, tailedLines/peer.seconds), append(ratios, rate*peer.seconds/tailedLines)
		cpuRatios = append(cpuRatios, float64(peer.cpu.Microseconds())/tailedLines/micros)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "events/s")
	b.ReportMetric(median(theirs), "rsyslog-lines/s")
	b.ReportMetric(median(ratios), "x-rate")
	b.ReportMetric(median(cpuRatios), "x-less-cpu")
}

// BenchmarkFiltersOnLargeLines shows whether a line costs more than its size explains.
func BenchmarkFiltersOnLargeLines(b *testing.B) {
	pairs := func(count int, format string) (text string) {
		for n := range count {
			text += fmt.Sprintf(format, n)
		}
		return text
	}
	for _, c := range []struct{ name, args, cookies string }{
		{"usual", "&sid=inzo5jznsxd&ht=102", "uid=u1"},
		{"100-parameters", pairs(99, "&name%d=value"), "-"},
		{"1000-parameters", pairs(999, "&name%d=value"), "-"},
		{"4KB-of-cookies", "", pairs(40, "name%d="+strings.Repeat("v", 92)+"; ")},
		{"Chinese-title", "&title=" + strings.Repeat("%E9%A6%96%E9%A1%B5", 100), "-"},
	} {
		b.Run(c.name, func(b *testing.B) {
			line := fmt.Sprintf(logstashAccessLine, "t=pageview"+c.args, c.cookies)
			_, micros := measureFilters(b, line, 50_000_000/len(line))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(micros, "µs/event")
			b.ReportMetric(1000*micros/float64(len(line)), "ns/byte")
		})
	}
}

// BenchmarkForward measures both ends of a forward link with acknowledgements, each on a core of its own.
// The sender also parses the line, and the receiver also spools it and writes a file.
func BenchmarkForward(b *testing.B) {
	for _, compression := range []string{"none", "gzip"} {
		b.Run(compression, func(b *testing.B) {
			address := testserver.FreeAddr(b)
			receiver := prepare(b, b.TempDir(), "index", "--from", "forward://"+address, "--to", "file:out.json")
			receiver.Command = onCore(serverCore, receiver.Command...)
			receiver.Start()
			rate, micros := measureGenerate(b, loadCore, b.TempDir(), tailedLines, "--message", generatorLine, "--to", "forward://"+address+"?compression="+compression)
			require.EqualValues(b, tailedLines, receiver.WaitDrained().Outputs[0].Delivered)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(rate, "events/s")
			b.ReportMetric(micros, "sender-µs/event")
			b.ReportMetric(float64(cpuTime(b, receiver.PID()).Microseconds())/tailedLines, "receiver-µs/event")
			b.ReportMetric(peakRSS(b, receiver.PID()), "receiver-peak-MB")
		})
	}
}
