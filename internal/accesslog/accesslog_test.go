package accesslog

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func open(t *testing.T, path string) *Log {
	t.Helper()
	l, err := Open(path, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	return l
}

func write(t *testing.T, l *Log, lines string) {
	t.Helper()
	_, err := l.Write([]byte(lines))
	require.NoError(t, err)
}

func content(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func TestReopenFollowsARotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "access.log")
	l := open(t, path)
	write(t, l, "one\n")
	require.Eventually(t, func() bool { return content(path) == "one\n" }, time.Minute, time.Millisecond)
	require.NoError(t, os.Rename(path, path+".1"))
	l.Reopen()
	write(t, l, "two\n")
	require.NoError(t, l.Close())
	assert.Equal(t, []string{"one\n", "two\n"}, []string{content(path + ".1"), content(path)})
	assert.Zero(t, l.Dropped())
}

func TestALineCutShortByACrashSpoilsNoOther(t *testing.T) {
	path := filepath.Join(t.TempDir(), "access.log")
	require.NoError(t, os.WriteFile(path, []byte("one\ntw"), 0o600))
	l := open(t, path)
	write(t, l, "three\n")
	require.NoError(t, l.Close())
	assert.Equal(t, "one\ntw\nthree\n", content(path))
}
