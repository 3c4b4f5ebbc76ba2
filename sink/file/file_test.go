package file_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/sink/file"
	"github.com/alogd/alogd/sink/sinktest"
)

func open(t testing.TB, path string, options file.Options) *file.Sink {
	s, err := file.New(&url.URL{Scheme: "file", Opaque: path}, options, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func read(t testing.TB, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func linesOf(events ...event.Event) string {
	var text strings.Builder
	for _, e := range events {
		fmt.Fprintf(&text, "%s\n", e.JSON)
	}
	return text.String()
}

func split(text string) [][]byte {
	return bytes.Split([]byte(strings.TrimSuffix(text, "\n")), []byte("\n"))
}

func ofTypes(at time.Time, types ...string) (batch event.Batch) {
	var builder event.Builder
	for _, name := range types {
		builder.Begin(event.RandomID(at), name)
		batch = append(batch, builder.Finish())
	}
	return batch
}

func TestContract(t *testing.T) {
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		path := filepath.Join(t.TempDir(), "events.jsonl")
		return sinktest.Subject{Sink: open(t, path, file.DefaultOptions()), Stored: func() [][]byte { return split(read(t, path)) }}
	})
}

func TestAddressForms(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	path := filepath.Join(folder, "out", "a.jsonl")
	for _, address := range []url.URL{
		{Opaque: "out/a.jsonl"}, {Opaque: path}, {Opaque: "//" + path}, {Opaque: "//localhost" + path}, {Path: path},
	} {
		s, err := file.New(&address, file.DefaultOptions(), slog.Default())
		require.NoError(t, err)
		batch := sinktest.Events(0, 1)
		require.NoError(t, s.Write(t.Context(), batch))
		assert.Equal(t, linesOf(batch...), read(t, path))
		require.NoError(t, os.RemoveAll(filepath.Dir(path)))
	}
	for path, want := range map[string]string{
		"":            "no path",
		"//out/a":     "write file:out/a for a relative path, or file:/out/a",
		"logs/":       "add a file name",
		"%{arg_name}": "visitors choose",
	} {
		_, err := file.New(&url.URL{Opaque: path}, file.DefaultOptions(), slog.Default())
		assert.ErrorContains(t, err, want)
	}
}

func TestModeText(t *testing.T) {
	var mode file.Mode
	for _, text := range []string{"0640", "640", "0o640"} {
		require.NoError(t, mode.UnmarshalText([]byte(text)))
		assert.EqualValues(t, 0o640, mode)
	}
	for _, text := range []string{"", "rw", "0400", "4755", "680"} {
		assert.ErrorContains(t, mode.UnmarshalText([]byte(text)), "such as 0640")
	}
}

func TestPathFollowsEachEvent(t *testing.T) {
	folder, options := t.TempDir(), file.DefaultOptions()
	options.Zone = time.FixedZone("", 8*3600)
	batch := ofTypes(time.Date(2024, 12, 31, 16, 30, 0, 0, time.UTC), "web", "../../log", "web")
	require.NoError(t, open(t, folder+"/%{type}/%{+YYYY.MM.dd}.jsonl", options).Write(t.Context(), batch))
	assert.Equal(t, linesOf(batch[0], batch[2]), read(t, folder+"/web/2025.01.01.jsonl"))
	assert.Equal(t, linesOf(batch[1]), read(t, folder+"/log/2025.01.01.jsonl"))
}

func TestOneFailingFileLeavesTheOthers(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.Mkdir(folder+"/bad", 0o700))
	batch := ofTypes(time.Now(), "bad", "good", "bad")
	var failed *sink.BatchError
	require.ErrorAs(t, open(t, folder+"/%{type}", file.DefaultOptions()).Write(t.Context(), batch), &failed)
	require.Len(t, failed.Retry, 2)
	assert.Equal(t, []int{0, 2}, []int{failed.Retry[0].Position, failed.Retry[1].Position})
	assert.Empty(t, failed.Refused)
	assert.Equal(t, linesOf(batch[1]), read(t, folder+"/good"))
}

func TestUnfinishedLastLine(t *testing.T) {
	batch := sinktest.Events(0, 2)
	whole := linesOf(batch[0])
	keptOf := map[string]string{
		"somebody's notes":                        "somebody's notes\n",
		`{"theirs":`:                              `{"theirs":` + "\n",
		whole + whole[:len(whole)-1]:              whole + whole,
		whole + strings.Repeat("\x00", 10_000):    whole,
		whole[:40] + "\x00\x00":                   "",
		whole[:40] + strings.Repeat("long", 5000): "",
	}
	for size := 1; size < len(whole)-1; size += 3 {
		keptOf[whole+whole[:size]] = whole
	}
	path := filepath.Join(t.TempDir(), "events.jsonl")
	for before, kept := range keptOf {
		require.NoError(t, os.WriteFile(path, []byte(before), 0o600))
		require.NoError(t, open(t, path, file.DefaultOptions()).Write(t.Context(), batch[1:]))
		assert.Equal(t, kept+linesOf(batch[1]), read(t, path))
	}
}

func TestRotation(t *testing.T) {
	for name, rotate := range map[string]func(path string) error{
		"renamed":   func(path string) error { return os.Rename(path, path+".1") },
		"removed":   os.Remove,
		"truncated": func(path string) error { return os.Truncate(path, 0) },
	} {
		path, batch := filepath.Join(t.TempDir(), "events.jsonl"), sinktest.Events(0, 2)
		s := open(t, path, file.DefaultOptions())
		require.NoError(t, s.Write(t.Context(), batch[:1]))
		require.NoError(t, rotate(path))
		require.NoError(t, s.Write(t.Context(), batch[1:]))
		assert.Equal(t, linesOf(batch[1]), read(t, path), name)
	}
}

func BenchmarkWrite(b *testing.B) {
	var builder event.Builder
	var batch event.Batch
	for builder.Len() < file.Batching().Bytes {
		builder.Begin(event.RandomID(time.Now()), "web")
		builder.AddString("message", strings.Repeat("x", 540))
		batch = append(batch, builder.Finish())
	}
	s := open(b, b.TempDir()+"/%{type}-%{+YYYY.MM.dd}.jsonl", file.DefaultOptions())
	b.SetBytes(int64(batch.Bytes()))
	for b.Loop() {
		require.NoError(b, s.Write(b.Context(), batch))
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(batch)), "ns/event")
}
