package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/synth"
	"github.com/alogd/alogd/internal/testserver"
)

// rsyslogIndex takes the work folder, the input file, the cluster and the index. Its bulks are as large and as many as alogd's.
const rsyslogIndex = `
global(workDirectory=%q maxMessageSize="64k")
module(load="imfile")
module(load="mmjsonparse")
module(load="omelasticsearch")
template(name="out" type="list") { property(name="$!all-json") }
input(type="imfile" file=%q tag="log" ruleset="ship")
ruleset(name="ship") {
	action(type="mmjsonparse" cookie="")
	action(type="omelasticsearch" server=%q searchIndex=%q searchType="" template="out" bulkmode="on" maxbytes="10m"
		queue.type="fixedArray" queue.size="100000" queue.dequeueBatchSize="5000" queue.workerThreads="2" queue.workerThreadMinimumMessages="5000")
}`

// BenchmarkFileToElasticsearch compares alogd with rsyslog, from a file of access lines to searchable documents.
// alogd makes full events under its template, while rsyslog only parses the JSON and leaves the mapping to the cluster.
func BenchmarkFileToElasticsearch(b *testing.B) {
	const lines, warmUpRounds, rounds = 50_000, 1, 3
	rsyslogd, search := testserver.Program(b, "rsyslogd"), testserver.OpenSearch(b, testserver.Heap("2g"))
	generator, encoder := synth.New(1), synth.NewEncoder(nil)
	log := writeLog(b, lines, func(line []byte, _ int) []byte {
		line, err := encoder.AppendLine(line, generator.Next(time.Now()))
		require.NoError(b, err)
		return line
	})
	samples := map[string][]float64{}
	measure := func(name string, command func(dir string, indices *dailyIndices) []string) {
		dir, indices := b.TempDir(), newDailyIndices(b, search)
		args := command(dir, indices)
		cmd := exec.CommandContext(b.Context(), args[0], args[1:]...)
		cmd.Dir = dir
		began := time.Now()
		require.NoError(b, cmd.Start())
		indices.waitCount(lines)
		samples[name+"lines/s"] = append(samples[name+"lines/s"], lines/time.Since(began).Seconds())
		samples[name+"µs/line"] = append(samples[name+"µs/line"], float64(cpuTime(b, cmd.Process.Pid).Microseconds())/lines)
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
	for range warmUpRounds + rounds {
		measure("rsyslog-", func(dir string, indices *dailyIndices) []string {
			index := strings.Replace(filepath.Base(indices.all), "*", "rsyslog", 1)
			return []string{rsyslogd, "-n", "-i", filepath.Join(dir, "pid"), "-f", writeFile(b, dir, "rsyslog.conf", fmt.Sprintf(rsyslogIndex, dir, log, search.URL, index))}
		})
		measure("", func(_ string, indices *dailyIndices) []string {
			return []string{binary(b), "ship", "--from", "file:" + log + "?codec=nginx&tail_files=false", "--to", indices.To}
		})
	}
	warm := func(unit string) float64 { return median(samples[unit][warmUpRounds:]) }
	for unit := range samples {
		b.ReportMetric(warm(unit), unit)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(warm("lines/s")/warm("rsyslog-lines/s"), "x-rate")
	b.ReportMetric(warm("rsyslog-µs/line")/warm("µs/line"), "x-less-cpu")
}
