package logfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/logfile"
)

func contents(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		files[entry.Name()] = string(content)
	}
	return files
}

func TestRotationKeepsTheNewestMessagesWhole(t *testing.T) {
	for keep, want := range map[int]map[string]string{
		0: {"a.log": "g\n"},
		2: {"a.log": "g\n", "a.log.1": "too long\n", "a.log.2": "e\n"},
		9: {"a.log": "g\n", "a.log.1": "too long\n", "a.log.2": "e\n", "a.log.3": "c\nd\n", "a.log.4": "a\nb\n"},
	} {
		dir := filepath.Join(t.TempDir(), "new")
		var fallback strings.Builder
		for _, message := range []string{"a", "b", "c", "d", "e", "too long", "g"} {
			file, err := logfile.Open(filepath.Join(dir, "a.log"), 4, keep, &fallback) // as after a restart
			require.NoError(t, err)
			fmt.Fprintln(file, message)
		}
		assert.Equal(t, want, contents(t, dir))
		assert.Empty(t, fallback.String())
	}
}

func TestAMessageThatCannotBeWrittenGoesToTheFallback(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs")
	var fallback strings.Builder
	file, err := logfile.Open(filepath.Join(dir, "a.log"), 100, 1, &fallback)
	require.NoError(t, err)

	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.WriteFile(dir, nil, 0o600))
	fmt.Fprint(file, "first")
	_, err = logfile.Open(filepath.Join(dir, "a.log"), 100, 1, &fallback)
	require.Error(t, err)
	require.NoError(t, os.Remove(dir))
	fmt.Fprint(file, "second")

	assert.Equal(t, "first", fallback.String())
	assert.Equal(t, map[string]string{"a.log": "second"}, contents(t, dir))
}
