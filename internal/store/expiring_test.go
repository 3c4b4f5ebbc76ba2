//go:build cgo

package store

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/sink"
)

// bulky returns events a second apart that compress badly. Every thousandth is too large for a row.
func bulky(start time.Time, count int) (batch event.Batch) {
	var builder event.Builder
	for n := range count {
		builder.Begin(event.RandomID(start.Add(time.Duration(n)*time.Second)), "web")
		builder.AddString("url", "/t.gif")
		builder.AddString("arg_t", []string{"pageview", "event", "timing"}[n%3])
		for _, name := range strings.Split("abcdefghijklmnop", "") {
			builder.AddString(name, rand.Text()+rand.Text())
		}
		if n%1000 == 0 {
			builder.AddString("large", strings.Repeat("x", 2*maxRowBytes))
		}
		batch = append(batch, builder.Finish())
	}
	return batch
}

func folderSize(t *testing.T, folder string) (size int64) {
	t.Helper()
	require.NoError(t, filepath.Walk(folder, func(_ string, info os.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return err
	}))
	return size
}

func TestASweepGivesSpaceBackWhileTheStoreIsInUse(t *testing.T) {
	folder, start := filepath.Join(t.TempDir(), "it's odd"), time.Unix(1_750_000_000, 0)
	s, events := openIn(t, folder), bulky(start, 12_000)
	require.NoError(t, s.Write(t.Context(), events[:11_000]))
	require.NoError(t, s.sweep(t.Context(), start))
	full := folderSize(t, folder)

	var using sync.WaitGroup
	using.Go(func() {
		for batch := range slices.Chunk(events[11_000:], 100) {
			assert.NoError(t, s.Write(t.Context(), batch))
			_, err := s.Events(t.Context(), query.Listing{Selection: everything(), Limit: 10, Count: true})
			assert.NoError(t, err)
		}
	})
	require.NoError(t, s.sweep(t.Context(), events[10_000].Time()))
	using.Wait()
	assert.Less(t, folderSize(t, folder), full/2)
	requireHolds(t, s, events[10_000:])

	require.NoError(t, s.Close())
	s = openIn(t, folder)
	require.NoError(t, s.Write(t.Context(), events[10_000:]))
	assert.EqualValues(t, 2000, s.Repeats())
	requireHolds(t, s, events[10_000:])
}

func TestASmallSweepRewritesNothing(t *testing.T) {
	folder := t.TempDir()
	s, events := openIn(t, folder), bulky(time.Unix(1_750_000_000, 0), 5000)
	require.NoError(t, s.Write(t.Context(), events))
	before, err := os.Stat(filepath.Join(folder, databaseFile))
	require.NoError(t, err)
	require.NoError(t, s.sweep(t.Context(), events[100].Time()))
	after, err := os.Stat(filepath.Join(folder, databaseFile))
	require.NoError(t, err)
	assert.True(t, os.SameFile(before, after))
	requireHolds(t, s, events[100:])
}

func TestAnExpiredEventIsRefusedAndTheRestIsStored(t *testing.T) {
	s := Expire(openIn(t, t.TempDir()), Retention(day))
	defer s.Close()
	fresh, late := bulky(time.Now().Add(-time.Hour), 2), bulky(time.Now().Add(-2*day), 1)
	var outcome *sink.BatchError
	require.ErrorAs(t, s.Write(t.Context(), event.Batch{fresh[0], late[0], fresh[1]}), &outcome)
	require.Len(t, outcome.Refused, 1)
	assert.Equal(t, 1, outcome.Refused[0].Position)
	assert.ErrorContains(t, outcome.Refused[0].Err, "retention of 1d")
	requireHolds(t, s.Store, fresh)
}

func TestRetentionIsWrittenInDaysOrHours(t *testing.T) {
	var r Retention
	for text, want := range map[string]time.Duration{"90d": 90 * day, "36H": 36 * time.Hour} {
		require.NoError(t, r.UnmarshalText([]byte(text)))
		assert.EqualValues(t, want, r)
	}
	for _, text := range []string{"", "30", "6m", "0d", "-1d", "1.5d", "d", "999999999d"} {
		assert.ErrorContains(t, r.UnmarshalText([]byte(text)), "like 90d", text)
	}
}
