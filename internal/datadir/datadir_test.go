//go:build unix

package datadir

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func assertMode(t *testing.T, want fs.FileMode, path ...string) {
	t.Helper()
	info, err := os.Stat(filepath.Join(path...))
	require.NoError(t, err)
	assert.Equal(t, want, info.Mode().Perm(), path)
}

func TestOneHolderAtATime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "data")
	first, err := Lock(path)
	require.NoError(t, err)
	assertMode(t, 0o700, path)

	alias := filepath.Join(t.TempDir(), "alias")
	require.NoError(t, os.Symlink(path, alias))
	_, err = Lock(alias)
	require.ErrorIs(t, err, ErrHeld)
	require.ErrorContains(t, err, "--data")

	require.NoError(t, first.Close())
	second, err := Lock(path)
	require.NoError(t, err)
	require.NoError(t, second.Close())
}

func TestAFileIsNoDataFolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	_, err := Lock(path)
	require.ErrorContains(t, err, "choose another with --data")
}

func TestTheSocketIsTheOwnersAndReplacesAStaleOne(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a way around the limit on a socket's name")
	}
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), strings.Repeat("long", 50))} {
		folder, err := Lock(path)
		require.NoError(t, err)
		for range 2 {
			_, err = Dial(t.Context(), path)
			require.Error(t, err)
			listener, err := folder.Listen(t.Context())
			require.NoError(t, err)
			conn, err := Dial(t.Context(), path)
			require.NoError(t, err)
			conn.Close()
			listener.Close()
		}
		assertMode(t, 0o700, path, "run")
		assertMode(t, 0o600, path, "run", "control.sock")
		require.NoError(t, folder.Close())
	}
}

func TestThoseWhoStartTogetherShareOneKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data")
	keys := make([]string, 8)
	var starting sync.WaitGroup
	for i := range keys {
		starting.Go(func() {
			key, err := Key(path)
			assert.NoError(t, err)
			keys[i] = string(key)
		})
	}
	starting.Wait()
	require.Len(t, slices.Compact(keys), 1)
	assertMode(t, 0o600, path, "key")

	other, err := Key(t.TempDir())
	require.NoError(t, err)
	assert.NotEqual(t, keys[0], string(other))
}

func TestAKeyFileAsAnEditorSavesIt(t *testing.T) {
	path := t.TempDir()
	for _, content := range []string{"secret", "secret\n", "\ufeffsecret\r\n\r\n"} {
		require.NoError(t, os.WriteFile(filepath.Join(path, "key"), []byte(content), 0o600))
		key, err := Key(path)
		require.NoError(t, err)
		assert.Equal(t, "secret", string(key))
	}
	require.NoError(t, os.WriteFile(filepath.Join(path, "key"), []byte("\n"), 0o600))
	_, err := Key(path)
	require.ErrorContains(t, err, "is empty")
}
