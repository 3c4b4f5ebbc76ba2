package e2e

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/synth"
	"github.com/alogd/alogd/internal/testserver"
)

const (
	// tailedLines is a multiple of the 40,000 lines in which 10,000 transactions begin and end.
	tailedLines = 480_000
	tailRounds  = 3
	// lastWord stands in the last line of each log, so that its arrival shows the end of the work.
	lastWord = "the-last-line"
)

// rsyslogTail takes the work folder, the input file, the action that parses if any, the template's body, and the input's settings.
// One worker keeps the lines in order.
const rsyslogTail = `
global(workDirectory=%[1]q maxMessageSize="64k")
main_queue(queue.workerThreads="1")
module(load="imfile")
module(load="mmjsonparse")
template(name="out" type="list") { %[4]s }
input(type="imfile" file=%[2]q tag="log" ruleset="ship" %[5]s)
ruleset(name="ship") {
	%[3]s
	action(type="omfile" file="%[1]s/out.json" template="out" ioBufferSize="256k")
}`

const (
	rsyslogWrapped = `constant(value="{\"@timestamp\":\"") property(name="timereported" dateFormat="rfc3339")
		constant(value="\",\"hostname\":\"") property(name="hostname")
		constant(value="\",\"message\":\"") property(name="msg" format="json") constant(value="\"}\n")`
	rsyslogParse  = `action(type="mmjsonparse" cookie="")`
	rsyslogParsed = `property(name="$!all-json") constant(value="\n")`
)

// BenchmarkTail compares alogd with rsyslog, each on one core, from a file of access lines to a file of JSON lines.
// With the nginx codec alogd makes full events, while rsyslog only parses the JSON.
func BenchmarkTail(b *testing.B) {
	rsyslogd := testserver.Program(b, "rsyslogd")
	generator, encoder := synth.New(1), synth.NewEncoder(nil)
	log := writeLog(b, tailedLines, func(line []byte, i int) []byte {
		beacon := generator.Next(time.Now())
		if i == tailedLines-1 {
			beacon.Query += "&mark=" + lastWord
		}
		line, err := encoder.AppendLine(line, beacon)
		require.NoError(b, err)
		return line
	})
	traces := writeLog(b, tracedLines, appendStackTraceLine)
	for _, c := range []struct {
		name, log, settings     string
		action, template, input string
		lines, events           int
	}{
		{"plain", log, "codec: plain", "", rsyslogWrapped, "", tailedLines, tailedLines},
		{"nginx", log, "codec: nginx", rsyslogParse, rsyslogParsed, "", tailedLines, tailedLines},
		{"multiline", traces, "multiline: {pattern: '^[0-9]{4}-'}", "", rsyslogWrapped, `startmsg.regex="^[0-9]{4}-" escapeLF="off"`, tracedLines, tracedLines / traceLines},
	} {
		b.Run(c.name, func(b *testing.B) {
			var ours, theirs, ratios, cpuRatios, memory, private []float64
			for range tailRounds {
				dir := b.TempDir()
				config := writeFile(b, dir, "rsyslog.conf", fmt.Sprintf(rsyslogTail, dir, c.log, c.action, c.template, c.input))
				peer := measureTail(b, dir, rsyslogd, "-n", "-f", config, "-i", filepath.Join(dir, "pid"))
				own := measureShip(b, c.log, c.settings)
				require.Equal(b, []int{c.events, c.events}, []int{peer.written, own.written})
				ours, theirs = append(ours, float64(c.lines)/own.seconds), append(theirs, float64(c.lines)/peer.seconds)
				memory, private = append(memory, own.memory), append(private, own.private)
				ratios, cpuRatios = append(ratios, peer.seconds/own.seconds), append(cpuRatios, float64(peer.cpu)/float64(own.cpu))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours), "lines/s")
			b.ReportMetric(median(theirs), "rsyslog-lines/s")
			b.ReportMetric(median(ratios), "x-rate")
			b.ReportMetric(median(cpuRatios), "x-less-cpu")
			b.ReportMetric(median(memory), "peak-MB")
			b.ReportMetric(median(private), "private-MB")
		})
	}
}

// Stack traces have short lines, so it takes more of them to outweigh start-up.
const tracedLines, traceLines = 2_000_000, 10

// appendStackTraceLine ends the log with the first line of a record, which completes the one that has lastWord.
func appendStackTraceLine(line []byte, i int) []byte {
	switch {
	case i%traceLines == 0 || i == tracedLines-1:
		return fmt.Appendf(line, "2025-01-01 00:00:00.%03d ERROR [worker-%d] com.shop.Orders - order %d failed\n", i%1000, i%7, i)
	case i == tracedLines-2:
		return fmt.Appendf(line, "\tat %s\n", lastWord)
	}
	return fmt.Appendf(line, "\tat com.shop.checkout.PaymentService.authorize%d(PaymentService.java:%d)\n", i%13, i%977)
}

// BenchmarkTailTransactions compares the CPU per line with 10,000 transactions open and with 10.
func BenchmarkTailTransactions(b *testing.B) {
	const settings = `transactionline: {timeout: 1h, patterns: ['^\d+:\d+\|(?<t>T\d+).*begin -> ${t} -> .. -> ${t}.*end']}`
	micros := map[int]float64{}
	for _, open := range []int{10, 10_000} {
		log := writeLog(b, tailedLines, func(line []byte, i int) []byte {
			round := i / open
			line = fmt.Appendf(line, "0502:155243|T%d|%s|%080d", round/4*open+i%open, [...]string{"begin", "query", "reply", "end"}[round%4], i)
			if i == tailedLines-1 {
				line = append(line, lastWord...)
			}
			return append(line, '\n')
		})
		var samples, memory []float64
		for range tailRounds {
			own := measureShip(b, log, settings)
			require.Equal(b, tailedLines/4, own.written)
			samples, memory = append(samples, float64(own.cpu.Microseconds())/tailedLines), append(memory, own.memory)
		}
		micros[open] = median(samples)
		b.ReportMetric(micros[open], fmt.Sprintf("µs/line-%d-open", open))
		b.ReportMetric(median(memory), fmt.Sprintf("peak-MB-%d-open", open))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(micros[10_000]/micros[10], "x-cost")
}

// BenchmarkTailIdle measures what watching 1,000 files costs while none of them changes.
func BenchmarkTailIdle(b *testing.B) {
	const files, watched = 1000, 15 * time.Second
	dir := b.TempDir()
	for i := range files {
		writeFile(b, dir, fmt.Sprintf("logs/%d.log", i), "a line\n")
	}
	config := writeFile(b, dir, "alogd.yml", "inputs: [{from: 'file:', paths: [logs/*.log], tail_files: false}]")
	shipper := start(b, dir, "ship", "--config", config, "--to", "file:out.json")
	eventually(b, func(c *assert.CollectT) { assert.Len(c, readLines(c, filepath.Join(dir, "out.json")), files) })
	before := cpuTime(b, shipper.PID())
	time.Sleep(watched)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*float64(cpuTime(b, shipper.PID())-before)/float64(watched), "%-of-a-core")
	b.ReportMetric(peakRSS(b, shipper.PID()), "peak-MB")
}

// writeLog writes a new file, and syncs it so that its write-back disturbs no measurement.
func writeLog(b *testing.B, lines int, appendLine func(line []byte, i int) []byte) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "in.log"))
	require.NoError(b, err)
	writer := bufio.NewWriter(file)
	for i := range lines {
		_, _ = writer.Write(appendLine(writer.AvailableBuffer(), i)) // Flush returns any error
	}
	require.NoError(b, errors.Join(writer.Flush(), file.Sync(), file.Close()))
	return file.Name()
}

type tailResult struct {
	// seconds count from the start of the process. memory is its peak, in MB.
	seconds, memory float64
	// private leaves out of memory the pages of the program and its libraries, which are the system's cache.
	private float64
	cpu     time.Duration
	written int
}

func measureShip(b *testing.B, log, settings string) tailResult {
	dir := b.TempDir()
	config := writeFile(b, dir, "alogd.yml", fmt.Sprintf("inputs: [{from: 'file:', paths: [%q], tail_files: false, %s}]", log, settings))
	return measureTail(b, dir, binary(b), "ship", "--config", config, "--to", "file:out.json")
}

// measureTail runs a command on one core until lastWord has reached dir/out.json.
func measureTail(b *testing.B, dir string, command ...string) (result tailResult) {
	out := filepath.Join(dir, "out.json")
	command = onCore(serverCore, command...)
	cmd := exec.CommandContext(b.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	began := time.Now()
	require.NoError(b, cmd.Start())
	require.Eventually(b, func() bool { return endsWithLastWord(out) }, patience, 2*time.Millisecond)
	result = tailResult{seconds: time.Since(began).Seconds(), memory: peakRSS(b, cmd.Process.Pid), cpu: cpuTime(b, cmd.Process.Pid)}
	result.private = statusMB(b, cmd.Process.Pid, "RssAnon")
	_, _ = cmd.Process.Kill(), cmd.Wait()
	written, err := os.ReadFile(out)
	require.NoError(b, errors.Join(err, os.Remove(out)))
	result.written = bytes.Count(written, []byte("\n"))
	return result
}

func endsWithLastWord(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	end := make([]byte, 4096)
	size, _ := file.Seek(0, io.SeekEnd)
	n, _ := file.ReadAt(end, max(size-int64(len(end)), 0))
	return bytes.Contains(end[:n], []byte(lastWord)) && bytes.HasSuffix(end[:n], []byte("\n"))
}
