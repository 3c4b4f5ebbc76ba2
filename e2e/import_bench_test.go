package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/synth"
	"github.com/alogd/alogd/internal/testserver"
)

// goAccessJSON names only what GoAccess reports on, which is the least work that it can be given.
var goAccessJSON = []string{
	`--log-format={"@timestamp":"%dT%t.%^","clientip":"%h","size":"%b","url":"%U","args":"%q","referer":"%R","agent":"%u","status":"%s"}`,
	"--date-format=%Y-%m-%d", "--time-format=%H:%M:%S",
}

// BenchmarkImport compares an import into an empty store with GoAccess's report on the same log. Both may use every core.
func BenchmarkImport(b *testing.B) {
	const lines = 300_000
	goaccess, encoder := testserver.Program(b, "goaccess"), synth.NewEncoder(nil)
	now := time.Now()
	week := slices.Collect(synth.New(1).Spread(lines, now.AddDate(0, 0, -7), now))
	for _, c := range []struct {
		name       string
		format     []string
		appendLine func(line []byte, i int) []byte
	}{
		{"json", goAccessJSON, func(line []byte, i int) []byte {
			line, err := encoder.AppendLine(line, week[i])
			require.NoError(b, err)
			return line
		}},
		{"combined", []string{"--log-format=COMBINED"}, func(line []byte, i int) []byte {
			sent := week[i]
			return fmt.Appendf(line, "%s - - [%s] \"GET /t.gif?%s HTTP/1.1\" 200 43 %q %q\n",
				sent.ClientIP, sent.Time.Format("02/Jan/2006:15:04:05 -0700"), sent.Query, sent.Referer, sent.UserAgent)
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			log := writeLog(b, lines, c.appendLine)
			var ours, theirs, ratios []float64
			for range tailRounds {
				dir, began := b.TempDir(), time.Now()
				report := filepath.Join(dir, "report.json")
				output, err := exec.CommandContext(b.Context(), goaccess, slices.Concat(c.format, []string{log, "--no-progress", "-o", report})...).CombinedOutput()
				require.NoError(b, err, string(output))
				peer, began := lines/time.Since(began).Seconds(), time.Now()
				require.Equal(b, importCount{imported: lines}, mustImport(b, dir, log))
				own := lines / time.Since(began).Seconds()

				written, err := os.ReadFile(report)
				require.NoError(b, err)
				require.Regexp(b, fmt.Sprintf(`"valid_requests": *%d,`, lines), string(written[:500]))
				ours, theirs, ratios = append(ours, own), append(theirs, peer), append(ratios, own/peer)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours), "lines/s")
			b.ReportMetric(median(theirs), "goaccess-lines/s")
			b.ReportMetric(median(ratios), "x-rate")
		})
	}
}
