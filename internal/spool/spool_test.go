package spool

import (
	"errors"
	"io"
	"math/rand/v2"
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
	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/sink/sinktest"
	"github.com/alogd/alogd/source"
)

const patience = time.Minute

// open gives the spool a limit of size, and so segments of an eighth of that.
func open(t testing.TB, dir string, size units.Size) *Spool {
	t.Helper()
	s, err := Open(dir, Limits{Size: size, Setting: "spool.max_size"})
	require.NoError(t, err)
	return s
}

// crash leaves the files as a killed process does.
func crash(s *Spool) {
	s.syncer.stop()
	s.reader.closeFile()
	for _, segment := range s.segments {
		if segment.file != nil {
			segment.file.Close()
		}
	}
	s.cursor.Close()
}

func read(t testing.TB, s *Spool, events int) source.Batch {
	t.Helper()
	batch, err := s.Read(t.Context(), source.Want{Events: events, Bytes: 1 << 20, Wait: patience})
	require.NoError(t, err)
	return batch
}

func texts(batch event.Batch) (all []string) {
	for _, e := range batch {
		all = append(all, e.Tag+"|"+e.Label+"|"+string(e.JSON))
	}
	return all
}

// drain reads and commits everything, and closes the spool. It returns the events and the count of damaged records.
func drain(t testing.TB, s *Spool) (events []string, lost int) {
	t.Helper()
	require.NoError(t, s.Seal())
	for {
		batch, err := s.Read(t.Context(), source.Want{Events: 100, Bytes: 1 << 20, Wait: patience})
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		require.LessOrEqual(t, len(batch.Events)+len(batch.Unreadable), 100)
		events, lost = append(events, texts(batch.Events)...), lost+len(batch.Unreadable)
		require.NoError(t, batch.Commit(t.Context()))
	}
	require.Zero(t, s.Stats().Pending())
	require.NoError(t, s.Close())
	require.Empty(t, segmentsIn(t, s.dir))
	return events, lost
}

func segmentsIn(t testing.TB, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*"+segmentSuffix))
	require.NoError(t, err)
	return paths
}

func padded(size int) event.Event {
	var b event.Builder
	b.Begin(event.RandomID(time.Now()), "log")
	b.AddString("message", strings.Repeat("x", size))
	return b.Finish()
}

func TestEventsComeBackAsTheyWereAfterAReopen(t *testing.T) {
	dir := t.TempDir()
	batch := slices.Concat(sinktest.Events(0, 2), event.Batch{padded(3 * blockSize)}, sinktest.Events(2, 2), event.Batch{padded(blockSize)})
	batch[0].Tag, batch[1].Tag, batch[1].Label = "web.pageview", "首页", "@AUDIT"
	s := open(t, dir, units.GiB)
	require.NoError(t, s.Write(t.Context(), batch))
	require.NoError(t, s.Close())
	require.NoError(t, os.Remove(filepath.Join(dir, "cursor")), "the segments alone are enough")

	s = open(t, dir, units.GiB)
	assert.Equal(t, Stats{Appended: 6, Bytes: Size(batch)}, s.Stats())
	events, lost := drain(t, s)
	assert.True(t, slices.Equal(texts(batch), events))
	assert.Zero(t, lost)
}

// The model is the list of what was appended, and the count of what was committed.
func TestRandomAppendsReadsCommitsAndCrashes(t *testing.T) {
	for seed := range uint64(10) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		var appended event.Batch
		var uncommitted []source.Batch
		var last Mark
		handedOut, committed := 0, 0
		s := open(t, dir, 16*units.KiB)
		for range 200 {
			switch step := random.IntN(20); {
			case step < 6:
				batch := append(sinktest.Events(len(appended), random.IntN(8)), padded(random.IntN(1000)))
				var err error
				last, err = s.Append(batch)
				require.NoError(t, err)
				appended = append(appended, batch...)
			case step < 13 && handedOut < len(appended):
				require.NoError(t, s.Sync(last))
				batch := read(t, s, 1+random.IntN(12))
				require.Empty(t, batch.Unreadable)
				uncommitted, handedOut = append(uncommitted, batch), handedOut+len(batch.Events)
			case step < 18 && len(uncommitted) > 0:
				batch := uncommitted[0]
				require.Equal(t, texts(appended[committed:][:len(batch.Events)]), texts(batch.Events), "seed %d", seed)
				uncommitted, committed = uncommitted[1:], committed+len(batch.Events)
				require.NoError(t, batch.Commit(t.Context()))
			case step == 18:
				s.Rewind()
				uncommitted, handedOut = nil, committed
			case step == 19:
				crash(s)
				s, last, uncommitted, handedOut = open(t, dir, 16*units.KiB), Mark{}, nil, committed
			}
			require.Equal(t, Stats{int64(len(appended)), int64(committed), Size(appended[committed:])}, s.Stats(), "seed %d", seed)
			require.Equal(t, committed == len(appended), s.Oldest().IsZero(), "seed %d", seed)
		}
		s.Rewind()
		events, lost := drain(t, s)
		require.Equal(t, texts(appended[committed:]), events, "seed %d", seed)
		require.Zero(t, lost)
	}
}

func TestManyWritersBesideTheReader(t *testing.T) {
	const writers, each = 8, 300
	s := open(t, t.TempDir(), 64*units.KiB)
	all := sinktest.Events(0, writers*each)
	var writing sync.WaitGroup
	for own := range slices.Chunk(all, each) {
		writing.Go(func() {
			for batch := range slices.Chunk(own, 10) {
				mark, err := s.Append(batch)
				assert.NoError(t, errors.Join(err, s.Sync(mark)))
			}
		})
	}
	var got []string
	for len(got) < len(all) {
		batch := read(t, s, 70)
		got = append(got, texts(batch.Events)...)
		require.NoError(t, batch.Commit(t.Context()))
	}
	writing.Wait()
	assert.Equal(t, slices.Sorted(slices.Values(texts(all))), slices.Sorted(slices.Values(got)))
	assert.LessOrEqual(t, len(segmentsIn(t, s.dir)), 1, "delivered segments give their room back")
	require.NoError(t, s.Close())
}

func TestAFullSpoolRefusesAndDropsNothing(t *testing.T) {
	s := open(t, t.TempDir(), 2*units.KiB)
	large := event.Batch{padded(5000)}
	require.NoError(t, s.Write(t.Context(), large), "an empty spool takes any batch, or it would never pass")
	err := s.Write(t.Context(), sinktest.Events(0, 1))
	require.ErrorIs(t, err, ErrFull)
	require.ErrorContains(t, err, "spool.max_size")

	batch := read(t, s, 10)
	require.Equal(t, texts(large), texts(batch.Events))
	require.ErrorIs(t, s.Room(1), ErrFull, "read is not delivered")
	require.NoError(t, batch.Commit(t.Context()))
	require.NoError(t, s.Room(1))
	require.NoError(t, s.Close())
}

func TestTheFloorOfFreeDisk(t *testing.T) {
	s, err := Open(t.TempDir(), Limits{Size: units.GiB, MinFree: 1 << 60})
	require.NoError(t, err)
	err = s.Write(t.Context(), sinktest.Events(0, 1))
	require.ErrorIs(t, err, ErrFull)
	require.ErrorContains(t, err, "spool.min_free_disk")
	require.NoError(t, s.Close())
}

func TestPeekAndOldestMoveNothing(t *testing.T) {
	s := open(t, t.TempDir(), 4*units.KiB)
	before, all := time.Now().Truncate(time.Second), sinktest.Events(0, 12)
	for batch := range slices.Chunk(all, 3) {
		require.NoError(t, s.Write(t.Context(), batch))
	}
	require.NoError(t, read(t, s, 2).Commit(t.Context()))
	var peeked []string
	require.NoError(t, s.Peek(func(e event.Event) bool {
		peeked = append(peeked, texts(event.Batch{e})...)
		return true
	}))
	assert.Equal(t, texts(all[2:]), peeked)
	assert.WithinRange(t, s.Oldest(), before, time.Now())
	events, _ := drain(t, s)
	assert.Equal(t, peeked, events)
}

func TestANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	dir := t.TempDir()
	newer := filepath.Join(dir, "0000000000000000000.v2")
	require.NoError(t, os.WriteFile(newer, []byte("records"), 0o600))
	_, err := Open(dir, Limits{})
	require.ErrorContains(t, err, "upgrade")
	assert.FileExists(t, newer)
}

// A spool left by one release is read by the next. To change these bytes, change segmentSuffix.
func TestTheRecordFormat(t *testing.T) {
	var b event.Builder
	b.Begin(event.NewID(time.Unix(1e9, 0), nil), "web")
	e := b.Finish()
	e.Tag, e.Label = "tag", "@L"
	assert.Equal(t, "\xff"+"\xb9\x4b\x99\x8f"+"\x76\x00\x00\x00"+"\x07\x00\x00\x00\x00\x00\x00\x00"+"\x03\x00\x02\x00"+"\x00\xca\x9a\x3b"+"tag@L"+string(e.JSON),
		string(appendRecord(nil, 7, 1e9, &e)))
}
