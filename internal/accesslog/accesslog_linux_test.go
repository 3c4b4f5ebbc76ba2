package accesslog

import (
	"bytes"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLinesThatAFullDiskRefusesAreCounted(t *testing.T) {
	l := open(t, "/dev/full")
	write(t, l, "one\ntwo\n")
	require.NoError(t, l.Close())
	assert.EqualValues(t, 2, l.Dropped())
}

func TestABlockedLogDropsLinesInPlaceOfBlocking(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	l := open(t, path)
	line, refused := append(bytes.Repeat([]byte("x"), 1<<20), '\n'), 0
	for range 3 * maxBuffered / len(line) {
		if _, err := l.Write(line); err != nil {
			refused++
		}
	}
	assert.Positive(t, refused)
	assert.EqualValues(t, refused, l.Dropped())
	assert.ErrorContains(t, l.Close(), "blocked")
}
