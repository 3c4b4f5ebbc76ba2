package file_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/alogd/alogd/sink/file"
	"github.com/alogd/alogd/sink/sinktest"
)

func TestPermissions(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	for options, want := range map[file.Options][2]fs.FileMode{
		file.DefaultOptions(): {0o700, 0o600},
		{Mode: 0o640}:         {0o750, 0o640},
	} {
		path := filepath.Join(t.TempDir(), "new", "events.jsonl")
		require.NoError(t, open(t, path, options).Write(t.Context(), sinktest.Events(0, 1)))
		for i, path := range []string{filepath.Dir(path), path} {
			info, err := os.Stat(path)
			require.NoError(t, err)
			assert.Equal(t, want[i], info.Mode().Perm())
		}
	}
}

func TestFailedWriteIsTakenBack(t *testing.T) {
	path, batch := filepath.Join(t.TempDir(), "events.jsonl"), sinktest.Events(0, 30_000)
	s := open(t, path, file.DefaultOptions())
	require.NoError(t, s.Write(t.Context(), batch[:1]))

	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2 << 20, Max: limit.Max}))
	err := s.Write(t.Context(), batch[1:])
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	require.ErrorIs(t, err, syscall.EFBIG)
	require.Equal(t, linesOf(batch[0]), read(t, path))

	require.NoError(t, s.Write(t.Context(), batch[1:]))
	assert.True(t, linesOf(batch...) == read(t, path), "each event once, in order")
}

func TestTwoWritersShareAFile(t *testing.T) {
	path, batch := filepath.Join(t.TempDir(), "events.jsonl"), sinktest.Events(0, 5000)
	var group errgroup.Group
	for range 2 {
		s := open(t, path, file.DefaultOptions())
		for range 10 {
			group.Go(func() error { return s.Write(t.Context(), batch) })
		}
	}
	require.NoError(t, group.Wait())
	text, lines := read(t, path), linesOf(batch...)
	require.Equal(t, 20*len(lines), len(text))
	for ; text != ""; text = text[len(lines):] {
		require.True(t, text[:len(lines)] == lines, "batches stay whole")
	}
}

func TestNamedPipe(t *testing.T) {
	path, batch := filepath.Join(t.TempDir(), "pipe"), sinktest.Events(0, 5000)
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	s := open(t, path, file.DefaultOptions())
	require.ErrorContains(t, s.Write(t.Context(), batch), "nothing is reading")

	for range 2 {
		reader, err := os.OpenFile(path, os.O_RDWR, 0) // opening for reading alone would wait for a writer
		require.NoError(t, err)
		var group errgroup.Group
		group.Go(func() error { return s.Write(t.Context(), batch) })
		got := make([]byte, len(linesOf(batch...)))
		_, err = io.ReadFull(reader, got)
		require.NoError(t, err)
		require.NoError(t, group.Wait())
		assert.True(t, linesOf(batch...) == string(got))

		require.NoError(t, reader.Close())
		require.ErrorIs(t, s.Write(t.Context(), batch), syscall.EPIPE)
	}
}

func TestDevices(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	original := os.Stdout
	os.Stdout = writer
	s := open(t, "/dev/stdout", file.DefaultOptions())
	os.Stdout = original

	batch := sinktest.Events(0, 3)
	require.NoError(t, s.Write(t.Context(), batch))
	require.NoError(t, s.Close())
	require.NoError(t, writer.Close(), "the sink leaves standard output open")
	got, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, linesOf(batch...), string(got))

	assert.NoError(t, open(t, "/dev/null", file.DefaultOptions()).Write(t.Context(), batch))
	assert.ErrorIs(t, open(t, "/dev/full", file.DefaultOptions()).Write(t.Context(), batch), syscall.ENOSPC)
}
