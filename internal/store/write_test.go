//go:build cgo

package store

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
)

// numbered returns the same events for the same arguments. Every hundredth is years away from the others.
func numbered(first, count int) (batch event.Batch) {
	var builder event.Builder
	for n := first; n < first+count; n++ {
		at := time.UnixMilli(1_750_000_000_000 + int64(n/3))
		if n%100 == 0 {
			at = at.AddDate(n/100%60-30, 0, 0)
		}
		builder.Begin(event.NewID(at, fmt.Append(nil, n)), "web")
		builder.AddString("url", "/t.gif")
		builder.AddString("arg_t", []string{"pageview", "event"}[n%2])
		builder.AddInt("n", int64(n))
		batch = append(batch, builder.Finish())
	}
	return batch
}

func requireHolds(t *testing.T, s *Store, want event.Batch) {
	t.Helper()
	missing := map[string]bool{}
	for _, e := range want {
		missing[string(e.JSON)] = true
	}
	for _, object := range stored(t, s) {
		require.True(t, missing[string(object)], "stored twice, or never written: %s", object)
		delete(missing, string(object))
	}
	require.Empty(t, missing)
}

func TestRepeatsAreFoundAfterARestart(t *testing.T) {
	folder := t.TempDir()
	s := openIn(t, folder)
	require.NoError(t, s.Write(t.Context(), numbered(0, 5000)))
	require.NoError(t, s.Close())

	s = openIn(t, folder)
	require.NoError(t, s.Write(t.Context(), numbered(1000, 5000)))
	assert.EqualValues(t, 4000, s.Repeats())
	requireHolds(t, s, numbered(0, 6000))
}

func TestSpansLeaveOutTheWidestGaps(t *testing.T) {
	at := func(times ...int64) (entries []entry) {
		for _, time := range times {
			entries = append(entries, entry{key: key{time: time}})
		}
		return entries
	}
	const now, year = 1_750_000_000_000, 31_536_000_000
	assert.Equal(t, []span{{now, now}}, spans(at(now)))
	assert.Equal(t, []span{{0, 0}, {now, now + 900}, {now + year, now + year}}, spans(at(0, now, now+5, now+900, now+year)))

	times := []int64{0}
	for i := range int64(100) {
		times = append(times, now+i*minGap)
	}
	many := spans(at(times...))
	assert.Len(t, many, maxSpans)
	assert.Equal(t, span{0, 0}, many[0])
}

const (
	crashFolderVariable = "ALOGD_TEST_CRASH_FOLDER"
	crashBatch          = 200
)

// TestKilledWriter runs itself as a process that writes from the first event on, like a pipeline that lost its position.
func TestKilledWriter(t *testing.T) {
	if folder := os.Getenv(crashFolderVariable); folder != "" {
		s := openIn(t, folder)
		for first := 0; ; first += crashBatch {
			require.NoError(t, s.Write(t.Context(), numbered(first, crashBatch)))
			fmt.Println("written")
		}
	}
	folder, acknowledged := t.TempDir(), 0
	for _, batches := range []int{3, 5, 9} {
		writer := exec.Command(os.Args[0], "-test.run=^TestKilledWriter$")
		writer.Env = append(os.Environ(), crashFolderVariable+"="+folder)
		output, err := writer.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, writer.Start())
		lines := bufio.NewScanner(output)
		for acknowledged = 0; acknowledged < batches*crashBatch && lines.Scan() && lines.Text() == "written"; {
			acknowledged += crashBatch
		}
		require.NoError(t, writer.Process.Kill())
		require.Error(t, writer.Wait())
		require.Equal(t, batches*crashBatch, acknowledged, lines.Text())
	}
	s := openIn(t, folder)
	size := int(count(t, s, everything()))
	assert.GreaterOrEqual(t, size, acknowledged)
	assert.Zero(t, size%crashBatch, "a batch is stored whole or not at all")
	requireHolds(t, s, numbered(0, size))
}
