package file

import (
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheckFindsAPathThatCannotBeWrittenAndLeavesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("plain", []byte("kept"), 0o600))
	require.NoError(t, os.Mkdir("folder", 0o700))
	for path, complaint := range map[string]string{
		"plain": "", "new.json": "", "folder/a/b/new.json": "", "%{type}/%{+YYYY}.json": "", "plain-%{type}": "", os.DevNull: "",
		"folder": "folder is a folder", "plain/new.json": "no file can be made in plain", "plain/%{type}.json": "no file can be made in plain",
	} {
		s, err := New(&url.URL{Scheme: "file", Opaque: path}, DefaultOptions(), slog.New(slog.DiscardHandler))
		require.NoError(t, err)
		if err := s.Check(t.Context()); complaint == "" {
			assert.NoError(t, err, path)
		} else {
			assert.ErrorContains(t, err, complaint, path)
		}
	}
	top, _ := filepath.Glob("*")
	below, _ := filepath.Glob("*/*")
	assert.Equal(t, []string{"folder", "plain"}, append(top, below...))
	content, _ := os.ReadFile("plain")
	assert.Equal(t, "kept", string(content))
}
