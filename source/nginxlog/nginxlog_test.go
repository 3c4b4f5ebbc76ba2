package nginxlog_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/source"
	"github.com/alogd/alogd/source/nginxlog"
)

const maxLine = 4 * units.KiB

// imported is all that a source gave.
type imported struct {
	events   []string
	rejected []string
	filtered int
	progress nginxlog.Progress
	err      error
}

func open(t testing.TB, stdin io.Reader, paths []string, sites ...string) *nginxlog.Source {
	options := beacon.DefaultOptions()
	options.Sites = sites
	parser, err := beacon.NewParser(options, []byte("key"))
	require.NoError(t, err)
	logs := nginxlog.New(paths, nginxlog.Options{Parser: parser, Stdin: stdin, MaxLine: maxLine, MaxDepth: 32}, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { assert.NoError(t, logs.Close()) })
	return logs
}

func readAll(t testing.TB, logs *nginxlog.Source) (got imported) {
	for {
		batch, err := logs.Read(t.Context(), source.Want{Events: 100, Bytes: 1 << 20, Wait: time.Second})
		if errors.Is(err, io.EOF) {
			got.progress, got.err = logs.Progress(), logs.Err()
			return got
		}
		require.NoError(t, err)
		require.LessOrEqual(t, len(batch.Events), 100)
		for _, e := range batch.Events {
			got.events = append(got.events, string(e.JSON))
		}
		for _, u := range batch.Unreadable {
			got.rejected = append(got.rejected, fmt.Sprintf("%s: %s%s", filepath.Base(u.Where), u.Err, u.Text))
		}
		if got.filtered += batch.Filtered; batch.Commit != nil {
			require.NoError(t, batch.Commit(t.Context()))
		}
	}
}

func write(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func importText(t testing.TB, content string) imported {
	return readAll(t, open(t, nil, []string{write(t, "access.log", content)}))
}

func decode(t testing.TB, event string) (fields map[string]any) {
	require.NoError(t, json.Unmarshal([]byte(event), &fields), event)
	return fields
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, text) // a buffer takes everything
	_ = writer.Close()
	return packed.String()
}

// line returns an access line without a request id, with more members if any are given.
func line(members ...string) string {
	return "{" + strings.Join(append([]string{`"@timestamp":"2025-01-01T00:30:00+08:00","clientip":"203.0.113.9","url":"/t.gif"`}, members...), ",") + "}\n"
}

func numbered(count int) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(line(fmt.Sprintf(`"args":"t=pageview&n=%d"`, i)))
	}
	return text.String()
}

func TestLargeLogsArriveWholeAndInOrder(t *testing.T) {
	const count = 12_000 // several blocks
	text := numbered(count)
	plain, packed := write(t, "a.log", text), write(t, "b.log", gzipped(text))
	got := readAll(t, open(t, nil, []string{plain, packed}))

	require.NoError(t, got.err)
	require.Len(t, got.events, 2*count)
	for i, event := range got.events[:count] {
		require.Contains(t, event, fmt.Sprintf(`"arg_n":"%d"`, i))
		require.Equal(t, event, got.events[count+i])
	}
	size := int64(len(text) + len(gzipped(text)))
	assert.Equal(t, nginxlog.Progress{Lines: 2 * count, Bytes: size, TotalBytes: size}, got.progress)
}

func TestStandardInputMayArriveInAnyPieces(t *testing.T) {
	text := "\uFEFF" + numbered(20)
	for _, content := range []string{text, gzipped(text)} {
		got := readAll(t, open(t, iotest.OneByteReader(strings.NewReader(content)), []string{"-"}))
		require.NoError(t, got.err)
		assert.Equal(t, importText(t, text).events, got.events)
		assert.Zero(t, got.progress.TotalBytes)
	}
}

func TestALineFromAnOpenPipeIsNotKeptWaiting(t *testing.T) {
	reader, writer := io.Pipe()
	defer writer.Close()
	logs := open(t, reader, []string{"-"})
	_, err := io.WriteString(writer, line())
	require.NoError(t, err)
	batch, err := logs.Read(t.Context(), source.Want{Events: 100, Bytes: 1 << 20, Wait: time.Minute})
	require.NoError(t, err)
	assert.Len(t, batch.Events, 1)
}

func TestCutOffGzipGivesItsWholeLinesAndAnError(t *testing.T) {
	text := numbered(5000)
	packed := gzipped(text)
	got := importText(t, packed[:len(packed)/2])

	require.ErrorContains(t, got.err, fmt.Sprintf("read only up to line %d: the gzip data is cut off", len(got.events)))
	require.NotEmpty(t, got.events)
	assert.Equal(t, importText(t, text).events[:len(got.events)], got.events)
	assert.Empty(t, got.rejected)
}

func TestAFileOfTheWrongKindFailsWithTheCauseAndGivesNothing(t *testing.T) {
	for cause, content := range map[string]string{
		"zstd -dc FILE | alogd import -":  "\x28\xB5\x2F\xFD" + line(),
		"compressed twice":                gzipped(gzipped(line())),
		"a tar archive":                   gzipped(strings.Repeat("\x00", 257) + "ustar\x00\n" + line()),
		"CR alone":                        strings.Repeat(`203.0.113.9 - - [01/Jan/2025:00:30:00 +0800] "GET / HTTP/1.1" 200 43 "-" "-"`+"\r", 2),
		"binary data":                     "\x7FELF\x02\x01\x01",
		"nginx's error log":               "2025/01/01 00:00:00 [error] 7#7: no such file\n",
		"CSV":                             "time,address,url\n1,2,3\n",
		"a JSON document":                 "[\n  {\n    \"url\": \"/\"\n  }\n]\n",
		"UTF-16":                          strings.Join(strings.Split(line(), ""), "\x00"),
		`neither "url" nor "args"`:        `{"level":"info"}`,
		"its time is missing":             `{"url":"/"}`,
		"line 1 is longer":                strings.Repeat("x", 2*int(maxLine)),
		"judging by its first 1000 lines": strings.Repeat("some words\n", 5000),
	} {
		got := importText(t, content)
		assert.ErrorContains(t, got.err, "access.log: not an nginx access log", cause)
		assert.ErrorContains(t, got.err, cause)
		assert.Empty(t, append(got.events, got.rejected...), cause)
	}
}

func TestALogThatCannotBeReadDoesNotStopTheOthers(t *testing.T) {
	dir := t.TempDir()
	got := readAll(t, open(t, nil, []string{filepath.Join(dir, "none.log"), dir, write(t, "empty.log", ""), write(t, "good.log", line())}))
	assert.Len(t, got.events, 1)
	assert.ErrorIs(t, got.err, os.ErrNotExist)
	assert.ErrorContains(t, got.err, "it is a folder")
	assert.NotContains(t, got.err.Error(), "empty.log")
}

func TestOtherSitesAreFilteredNotRejected(t *testing.T) {
	path := write(t, "a.log", line(`"args":"site=other.example"`)+line(`"args":"site=shop.example"`))
	got := readAll(t, open(t, nil, []string{path}, "shop.example"))
	require.NoError(t, got.err)
	assert.Equal(t, []int{1, 1, 0}, []int{len(got.events), got.filtered, len(got.rejected)})
}
