package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkBackup times each command that reads or fills the whole store. The two sizes should give the same rates.
func BenchmarkBackup(b *testing.B) {
	for _, events := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(events), func(b *testing.B) {
			dir := b.TempDir()
			mustRun(b, dir, "generate", "--count", fmt.Sprint(events), "--span", "720h")
			seconds := func(args ...string) float64 {
				start := time.Now()
				mustRun(b, dir, args...)
				return time.Since(start).Seconds()
			}
			for b.Loop() {
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(events)/seconds("backup", "backup.zst"), "backup-events/s")
				b.ReportMetric(float64(events)/seconds("restore", "backup.zst", "--data", b.TempDir()), "restore-events/s")
				b.ReportMetric(float64(events)/seconds("export", "--to", "file:"+filepath.Join(b.TempDir(), "events.json")), "export-events/s")
				b.ReportMetric(1000*seconds("status"), "status-ms")
			}
			info, err := os.Stat(filepath.Join(dir, "backup.zst"))
			require.NoError(b, err)
			b.ReportMetric(float64(info.Size())/float64(events), "backup-bytes/event")
		})
	}
}
