package journal

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func openText(t *testing.T, content string) (j *Journal, damaged int, err error) {
	path := filepath.Join(t.TempDir(), "journal")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return Open(path, 1)
}

func TestChangesSurviveAndTheFileStaysSmall(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "journal")
	j, _, err := Open(path, 1)
	require.NoError(t, err)
	defer j.Close()
	require.NoError(t, j.Write(map[string]any{"kept": 1, "removed": 2}, true))
	for range 500 {
		require.NoError(t, j.Write(map[string]any{"large": strings.Repeat("x", 10_000)}, false))
	}
	require.NoError(t, j.Write(map[string]any{"large": "last", "removed": nil}, false))

	again, damaged, err := Open(path, 1)
	require.NoError(t, err)
	assert.Zero(t, damaged)
	assert.Equal(t, map[string]json.RawMessage{"kept": []byte(`1`), "large": []byte(`"last"`)}, again.Values())
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(2*slack))
}

func TestDamageCostsItsLineOnly(t *testing.T) {
	j, damaged, err := openText(t, "{\"version\":1}\n{\"a\":1}\n{\"a\":2,\x00\n{\"b\":3}\n{\"a\":4,\"b\":")
	require.NoError(t, err)
	assert.Equal(t, 1, damaged)
	assert.Equal(t, map[string]json.RawMessage{"a": []byte(`1`), "b": []byte(`3`)}, j.Values())
}

func TestAnotherFormatIsRefused(t *testing.T) {
	_, _, err := openText(t, "{\"version\":2}\n")
	require.ErrorContains(t, err, "format version 2")
	_, _, err = openText(t, "")
	require.ErrorContains(t, err, "no readable header")
}

func FuzzOpen(f *testing.F) {
	f.Add("{\"a\":[1, 2]}\n{\"a\":null,\"\\n\":{}}\n{\"b\"")
	f.Fuzz(func(t *testing.T, lines string) {
		j, _, err := openText(t, "{\"version\":1}\n"+lines)
		require.NoError(t, err)
		require.NoError(t, j.Write(nil, false))
		require.NoError(t, j.Close())
		again, damaged, err := Open(j.path, 1)
		require.NoError(t, err)
		require.Zero(t, damaged)
		require.Equal(t, j.Values(), again.Values())
	})
}
