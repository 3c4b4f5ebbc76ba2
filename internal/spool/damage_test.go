package spool

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/sink/sinktest"
)

const firstSegment = "0000000000000000000" + segmentSuffix

func encode(batch event.Batch) (data []byte) {
	for i := range batch {
		data = appendRecord(data, int64(i), 0, &batch[i])
	}
	return data
}

// recoverFrom opens a spool that holds one segment and no cursor, and adds an event, which must come after the rest.
func recoverFrom(t testing.TB, segment []byte) (events []string, lost int) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, firstSegment)
	require.NoError(t, os.WriteFile(path, segment, 0o600))
	s, later := open(t, dir, units.GiB), sinktest.Events(-1, 1)
	_, err := s.Append(later)
	require.NoError(t, err)
	appended := s.Stats().Appended
	events, lost = drain(t, s)
	require.EqualValues(t, appended, len(events)+lost)
	require.Equal(t, texts(later), events[len(events)-1:])
	if kept, err := os.ReadFile(path + keptSuffix); lost > 0 {
		require.NoError(t, err)
		require.Equal(t, segment, kept)
	} else {
		require.ErrorIs(t, err, os.ErrNotExist)
	}
	return events[:len(events)-1], lost
}

func TestAFlippedBitAtAnyOffsetCostsThatRecordOnly(t *testing.T) {
	batch := sinktest.Events(0, 3)
	batch[1].Tag, batch[1].Label = "tag", "@L"
	offset := 0
	for i := range batch {
		for range recordSize(&batch[i]) {
			segment := encode(batch)
			segment[offset] ^= 1 << (offset % 8)
			events, lost := recoverFrom(t, segment)
			require.Equal(t, slices.Delete(texts(batch), i, i+1), events, "offset %d", offset)
			require.Equal(t, 1, lost, "offset %d", offset)
			offset++
		}
	}
}

func TestACutAtAnyOffsetCostsThatRecordOnly(t *testing.T) {
	batch := sinktest.Events(0, 3)
	whole, start := encode(batch), int(Size(batch[:1]))
	end := start + recordSize(&batch[1])
	for offset := start + 1; offset < end; offset++ {
		events, lost := recoverFrom(t, whole[:offset])
		require.Equal(t, texts(batch[:1]), events, "the file ends at %d", offset)
		require.Equal(t, 1, lost)

		events, lost = recoverFrom(t, slices.Concat(whole[:offset], whole[end:]))
		require.Equal(t, texts(event.Batch{batch[0], batch[2]}), events, "the record ends at %d", offset)
		require.Equal(t, 1, lost)
	}
}

func TestAnAppendThatAKillInterruptedIsNoLoss(t *testing.T) {
	batch := append(sinktest.Events(0, 2), padded(2*pageSize))
	events, lost := recoverFrom(t, encode(batch)[:pageSize])
	assert.Equal(t, texts(batch[:2]), events)
	assert.Zero(t, lost)

	for _, nothing := range [][]byte{encode(batch[2:])[:pageSize], {}} {
		events, lost = recoverFrom(t, nothing)
		assert.Empty(t, events)
		assert.Zero(t, lost)
	}
}

func TestEveryMissingRecordIsCounted(t *testing.T) {
	for name, test := range map[string]struct {
		damage   func(segments []string) error
		from, to int
	}{
		"a segment deleted":    {func(s []string) error { return os.Remove(s[1]) }, 300, 600},
		"a segment emptied":    {func(s []string) error { return os.Truncate(s[0], 0) }, 0, 300},
		"the last one emptied": {func(s []string) error { return os.Truncate(s[2], 0) }, 600, 900},
		"the last one zeroed":  {func(s []string) error { return os.WriteFile(s[2], make([]byte, 1<<20), 0o600) }, 600, 900},
	} {
		t.Run(name, func(t *testing.T) {
			dir, all := t.TempDir(), sinktest.Events(0, 900)
			s := open(t, dir, 256*units.KiB)
			for batch := range slices.Chunk(all, 300) {
				require.NoError(t, s.Write(t.Context(), batch))
			}
			require.NoError(t, s.Close())
			require.NoError(t, test.damage(segmentsIn(t, dir)))
			events, lost := drain(t, open(t, dir, units.GiB))
			assert.Equal(t, slices.Delete(texts(all), test.from, test.to), events)
			assert.Equal(t, test.to-test.from, lost)
		})
	}
}

func TestDamageToTheSegmentInUse(t *testing.T) {
	s, batch := open(t, t.TempDir(), units.GiB), sinktest.Events(0, 3)
	require.NoError(t, s.Write(t.Context(), batch[:2]))
	require.NoError(t, os.Truncate(filepath.Join(s.dir, firstSegment), Size(batch[:2])-1))
	got := read(t, s, 10)
	assert.Equal(t, texts(batch[:1]), texts(got.Events))
	require.Len(t, got.Unreadable, 1)
	assert.FileExists(t, got.Unreadable[0].Where)
	require.NoError(t, got.Commit(t.Context()))

	require.NoError(t, s.Write(t.Context(), batch[2:]))
	events, lost := drain(t, s)
	assert.Equal(t, texts(batch[2:]), events)
	assert.Zero(t, lost)
}

// A failed append that could not be taken back leaves records whose numbers the next segment uses again.
func TestLeftoverRecordsHideNoLaterOnes(t *testing.T) {
	dir, all := t.TempDir(), sinktest.Events(0, 4)
	s := open(t, dir, units.KiB)
	require.NoError(t, s.Write(t.Context(), all[:2]))
	require.NoError(t, s.Write(t.Context(), all[2:]))
	require.NoError(t, s.Close())
	require.NoError(t, os.WriteFile(filepath.Join(dir, firstSegment), encode(append(all[:2:2], sinktest.Events(9, 2)...)), 0o600))
	events, lost := drain(t, open(t, dir, units.KiB))
	assert.Equal(t, texts(all), events)
	assert.Zero(t, lost)
}

func TestADamagedCursorOnlyRepeatsEvents(t *testing.T) {
	dir, all := t.TempDir(), sinktest.Events(0, 6)
	s := open(t, dir, units.KiB)
	require.NoError(t, s.Write(t.Context(), all[:3]))
	require.NoError(t, s.Write(t.Context(), all[3:]))
	require.NoError(t, read(t, s, 3).Commit(t.Context()))
	require.NoError(t, read(t, s, 1).Commit(t.Context()))
	require.NoError(t, s.Close())
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cursor"), []byte("rubbish"), 0o600))
	events, lost := drain(t, open(t, dir, units.KiB))
	assert.Equal(t, texts(all[3:]), events)
	assert.Zero(t, lost)
}

// FuzzDamage replaces any stretch of a segment with any bytes. Every record outside the stretch must survive.
func FuzzDamage(f *testing.F) {
	var batch event.Batch
	for i := range 6 { // the same in every run, so that a finding can be run again
		var b event.Builder
		b.Begin(event.NewID(time.Unix(int64(i), 0), nil), "web")
		batch = append(batch, b.Finish())
	}
	whole := encode(batch)
	f.Add(uint16(0), uint16(0), []byte{marker})
	f.Add(uint16(130), uint16(300), []byte("\xff\x00\x00\x00\x00\xff\xff\xff\x7f"))
	f.Add(uint16(5), uint16(4), []byte{0, 1, 0, 0})
	f.Add(uint16(600), uint16(9999), make([]byte, 5000))
	f.Fuzz(func(t *testing.T, at, length uint16, junk []byte) {
		from := int(at) % len(whole)
		to := min(from+int(length), len(whole))
		events, _ := recoverFrom(t, slices.Concat(whole[:from], junk, whole[to:]))
		require.Subset(t, texts(batch), events)
		for i, text := range texts(batch) {
			if int(Size(batch[:i+1])) <= from || int(Size(batch[:i])) >= to {
				require.Contains(t, events, text)
			}
		}
	})
}
