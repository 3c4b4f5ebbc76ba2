package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/sink/sinktest"
	"github.com/alogd/alogd/source"
)

var errAway = errors.New("the store is away")

// pagedArchive hands out seven events a page. Each page after the first fails until back.
type pagedArchive struct {
	events event.Batch
	back   time.Time
}

func (a pagedArchive) Oldest(_ context.Context, wanted query.History) (page query.Page, err error) {
	from, _ := strconv.Atoi(wanted.Cursor)
	if from > 0 && time.Now().Before(a.back) {
		return page, errAway
	}
	to := min(from+7, len(a.events))
	for _, e := range a.events[from:to] {
		page.Events = append(page.Events, e.JSON)
	}
	if to < len(a.events) {
		page.Next = strconv.Itoa(to)
	}
	return page, nil
}

func texts(events event.Batch) (list []string) {
	for _, e := range events {
		list = append(list, string(e.JSON))
	}
	return list
}

func readAll(t testing.TB, from source.Source) (list []string) {
	for {
		batch, err := from.Read(t.Context(), source.Want{Events: 5, Bytes: 1 << 20})
		require.LessOrEqual(t, len(batch.Events), 5)
		if list = append(list, texts(batch.Events)...); err != nil {
			require.ErrorIs(t, err, io.EOF)
			return list
		}
	}
}

func backupOf(t testing.TB, events event.Batch) []byte {
	var file bytes.Buffer
	count, err := Write(t.Context(), &file, pagedArchive{events: events}, "the key")
	require.NoError(t, err)
	require.EqualValues(t, len(events), count)
	return file.Bytes()
}

func saved(t testing.TB, dir string, content []byte) string {
	path := filepath.Join(dir, "backup")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func compressed(t testing.TB, text string) []byte {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	require.NoError(t, err)
	return encoder.EncodeAll([]byte(text), nil)
}

func TestABackupGivesItsEventsAndKeyBack(t *testing.T) {
	var b event.Builder
	b.Begin(event.RandomID(time.Now()), "log")
	b.AddString("message", strings.Repeat("首页\n", 200_000))
	for _, events := range []event.Batch{nil, sinktest.Events(0, 7), append(sinktest.Events(0, 30), b.Finish())} {
		r, err := Open(saved(t, t.TempDir(), backupOf(t, events)))
		require.NoError(t, err)
		assert.Equal(t, "the key", r.Key)
		assert.Equal(t, texts(events), readAll(t, r))
		assert.NoError(t, errors.Join(r.Err(), r.Close()))
	}
}

func TestABackupCutOrFlippedAnywhereFailsOrReadsTheSame(t *testing.T) {
	dir, events := t.TempDir(), sinktest.Events(0, 10)
	whole := backupOf(t, events)
	for at := range whole {
		_, err := Verify(t.Context(), saved(t, dir, whole[:at]))
		require.Error(t, err, "cut at %d", at)

		flipped := slices.Clone(whole)
		flipped[at] ^= 1 << (at % 8)
		if _, err := Verify(t.Context(), saved(t, dir, flipped)); err == nil { // the frame has bits that mean nothing
			r, err := Open(saved(t, dir, flipped))
			require.NoError(t, err)
			require.Equal(t, texts(events), readAll(t, r), "flipped at %d", at)
			require.NoError(t, r.Close())
		}
	}
}

const header = `{"alogd_backup":1}` + "\n"

func TestAFileThatIsNoWholeBackupIsNamedAsSuch(t *testing.T) {
	line := string(sinktest.Events(0, 1)[0].JSON) + "\n"
	for _, c := range []struct{ text, want string }{
		{line, "is not a backup"},
		{`{"alogd_backup":2}` + "\n", "run a newer alogd"},
		{header + line, "cut short after 1 events"},
		{header + line + `{"events":2}` + "\n", "it should hold 2"},
		{header + "nonsense\n", "a line is no event"},
		{header + line[:len(line)-3] + "\n" + `{"events":1}` + "\n", "a line is no event"},
		{header + `{"events":0}` + "\n" + line, "more follows"},
	} {
		_, err := Verify(t.Context(), saved(t, t.TempDir(), compressed(t, c.text)))
		assert.ErrorContains(t, err, c.want)
	}
	_, err := Open(t.TempDir())
	assert.ErrorContains(t, err, "is not a file")
}

func TestHistoryWaitsOutARestartButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events := sinktest.Events(0, 20)
		history := NewHistory(pagedArchive{events, time.Now().Add(10 * time.Second)}, time.Time{}, time.Time{})
		assert.Equal(t, texts(events), readAll(t, history))
		assert.NoError(t, history.Err())

		away := pagedArchive{events, time.Now().Add(time.Hour)}
		history = NewHistory(away, time.Time{}, time.Time{})
		assert.Equal(t, texts(events[:7]), readAll(t, history))
		assert.ErrorIs(t, history.Err(), errAway)
		_, err := Write(t.Context(), io.Discard, away, "")
		assert.ErrorIs(t, err, errAway)
	})
}

// FuzzVerify holds that a backup which passes yields nothing but events.
func FuzzVerify(f *testing.F) {
	f.Add(string(sinktest.Events(0, 1)[0].JSON) + "\n" + `{"events":1}` + "\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		path := saved(t, dir, compressed(t, header+text))
		count, err := Verify(t.Context(), path)
		if err != nil {
			return
		}
		r, err := Open(path)
		require.NoError(t, err)
		defer r.Close()
		lines := readAll(t, r)
		require.Len(t, lines, int(count))
		for _, line := range lines {
			require.True(t, json.Valid([]byte(line)), line)
			require.True(t, event.HasHeader([]byte(line)), line)
		}
	})
}
