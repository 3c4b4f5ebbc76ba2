package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Benchmarks keep the program under test and its load on separate cores.
const serverCore, loadCore = "0", "1"

// onCore returns a command line that runs on one core.
func onCore(core string, command ...string) []string {
	return append([]string{"taskset", "--cpu-list", core}, command...)
}

// cpuTime returns the user and system time that a running process has used so far, over all its threads.
func cpuTime(t testing.TB, pid int) time.Duration {
	t.Helper()
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	require.NoError(t, err)
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return time.Duration(user+system) * 10 * time.Millisecond // Linux reports hundredths of a second
}

// peakRSS returns the most memory that a running process has held, in MB.
func peakRSS(t testing.TB, pid int) float64 { t.Helper(); return statusMB(t, pid, "VmHWM") }

func statusMB(t testing.TB, pid int, field string) float64 {
	t.Helper()
	status, err := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "status"))
	require.NoError(t, err)
	kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]), 64)
	require.NoError(t, err)
	return kibibytes * 1024 / 1e6
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }
