package route

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/filter"
)

// load reads text as routes.conf, beside further files given as name and text. A ¶ stands for a line's end.
func load(t testing.TB, text string, more ...string) (*Table, error) {
	dir, files := t.TempDir(), append([]string{"routes.conf", text}, more...)
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(files[i+1], "¶", "\n")), 0o600))
	}
	return Load(filepath.Join(dir, "routes.conf"))
}

func mustLoad(t testing.TB, text string, more ...string) *Table {
	t.Helper()
	table, err := load(t, text, more...)
	require.NoError(t, err)
	return table
}

// fate returns the outputs' names, or "unmatched" or "dropped".
func fate(table *Table, outputs []int, unmatched error) string {
	var names []string
	for _, output := range outputs {
		names = append(names, table.Outputs()[output])
	}
	switch {
	case unmatched != nil:
		return "unmatched"
	case names == nil:
		return "dropped"
	}
	return strings.Join(names, " ")
}

func fateOf(table *Table, tag, label string) string {
	way := table.Follow(tag, label)
	return fate(table, way.Outputs, way.Unmatched)
}

func newRouter(t testing.TB, table *Table) *Router {
	parser, err := beacon.NewParser(beacon.DefaultOptions(), []byte("key"))
	require.NoError(t, err)
	return table.NewRouter(filter.NewRunner(parser, event.DefaultMaxDepth))
}

func newEvent(t testing.TB, tag, object string) event.Event {
	var b event.Builder
	require.NoError(t, b.Adopt([]byte(object), event.Arrival{Time: time.Now(), Type: "log"}))
	return event.Event{JSON: b.Finish().JSON, Tag: tag}
}
