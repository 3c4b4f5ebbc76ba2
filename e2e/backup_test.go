package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// dashboardNumbers returns the answers behind the dashboard's views of the days up to until, by request.
func dashboardNumbers(t *testing.T, d *daemon, until time.Time) map[string]any {
	t.Helper()
	span := "&from=" + until.AddDate(0, 0, -7).Format(time.RFC3339) + "&to=" + until.Format(time.RFC3339)
	answers := map[string]any{}
	for _, request := range []string{
		"summary?", "summary?filter=ua_device:is:mobile", "series?", "sites?", "errors?", "events?limit=0",
		"breakdown?by=page", "breakdown?by=source", "breakdown?by=ua_browser", "breakdown?by=country", "timings?metric=drt", "timings?metric=lcp",
	} {
		var answer any
		require.NoError(t, getJSON(d.AdminURL+"/api/"+request+span, &answer))
		delete(answer.(object), "live") // it follows the clock, not the range
		answers[request] = answer
	}
	require.Greater(t, answers["summary?"].(object)["visitors"], 100.0)
	return answers
}

// assertSameNumbers allows only what a cluster estimates to differ: percentiles, and distinct visitors.
func assertSameNumbers(t *testing.T, want, got any, path string) {
	t.Helper()
	switch want := want.(type) {
	case object:
		require.Len(t, got, len(want), path)
		for key, value := range want {
			assertSameNumbers(t, value, got.(object)[key], path+"/"+key)
		}
	case []any:
		require.Len(t, got, len(want), path)
		for i, value := range want {
			assertSameNumbers(t, value, got.([]any)[i], fmt.Sprint(path, "/", i))
		}
	case float64:
		switch filepath.Base(path) {
		case "p50", "p75", "p95", "p99":
			assert.InDelta(t, want, got, want*0.04, path)
		case "visitors":
			assert.InDelta(t, want, got, 1+want*0.002, path)
		default:
			assert.Equal(t, want, got, path)
		}
	default:
		assert.Equal(t, want, got, path)
	}
}

func TestBackupRestoreAndExportGiveTheSameNumbers(t *testing.T) {
	const total = 25_000 // more than one page of the store
	dir := t.TempDir()
	original := start(t, dir, "serve")
	mustRun(t, dir, "generate", "--count", fmt.Sprint(total), "--span", "72h")
	until := time.Now().UTC().Truncate(time.Hour).Add(2 * time.Hour)
	want := dashboardNumbers(t, original, until)
	_, stderr := mustRun(t, dir, "backup", "alogd.jsonl.zst")
	assert.Contains(t, stderr, fmt.Sprint(total, " events backed up"))
	file := filepath.Join(dir, "alogd.jsonl.zst")
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.Zero(t, info.Mode().Perm()&0o077, "it holds the key")

	t.Run("restore", func(t *testing.T) {
		fresh := t.TempDir()
		mustRun(t, fresh, "restore", file)
		restored := start(t, fresh, "serve")
		assert.Equal(t, want, dashboardNumbers(t, restored, until))
		assert.Equal(t, original.WaitEvents(total), restored.WaitEvents(total))
		var was, is object
		require.NoError(t, getJSON(original.AdminURL+"/api/status", &was))
		require.NoError(t, getJSON(restored.AdminURL+"/api/status", &is))
		assert.Equal(t, was["key_id"], is["key_id"])

		_, stderr := mustRun(t, fresh, "restore", file)
		assert.Contains(t, stderr, fmt.Sprint("store: 0 sent, ", total, " already there"))
		assert.Equal(t, want, dashboardNumbers(t, restored, until))
	})
	t.Run("export", func(t *testing.T) {
		indices := newDailyIndices(t, servers.OpenSearch(t))
		_, stderr := mustRun(t, dir, "export", "--to", indices.To)
		assert.Contains(t, stderr, fmt.Sprint("http: ", total, " sent, 0 already there"))
		original.Stop()
		config := writeFile(t, dir, "alogd.yml", fmt.Sprintf(`outputs: ["store:", {name: search, to: %q}]`, indices.To))
		_, stderr = mustRun(t, dir, "export", "--config", config, "search", "--since", until.Add(-6*time.Hour).Format(time.RFC3339))
		assert.Regexp(t, `search: 0 sent, [1-9]\d+ already there`, stderr)
		indices.waitCount(total)
		assertSameNumbers(t, want, dashboardNumbers(t, start(t, dir, "serve", "--to", indices.To), until), "")
	})
}

func TestABackupHoldsEveryStoredEventWhileBeaconsComeAndTheServerRestarts(t *testing.T) {
	const history = 45_000
	dir := t.TempDir()
	mustRun(t, dir, "generate", "--count", fmt.Sprint(history), "--span", "24h")
	d := start(t, dir, "serve")
	var backingUp sync.WaitGroup
	backingUp.Go(func() {
		stdout, stderr, err := run(t, dir, "backup", "-")
		assert.NoError(t, err, stderr)
		assert.NoError(t, os.WriteFile(filepath.Join(dir, "piped"), []byte(stdout), 0o600))
	})
	sendPageviews(d, 50)
	d.Kill()
	d.Start()
	sendPageviews(d, 50)
	backingUp.Wait()
	d.WaitEvents(history + 100)

	mustRun(t, dir, "restore", "piped", "--to", "file:all.json")
	ids, generated := map[any]bool{}, 0
	for _, e := range readLines(t, filepath.Join(dir, "all.json")) {
		require.False(t, ids[e["event_id"]], "an event is in the backup twice")
		if ids[e["event_id"]] = true; e["arg_n"] == nil {
			generated++
		}
	}
	assert.Equal(t, history, generated)
}

func TestMistakesWithBackupsAndExportsChangeNothing(t *testing.T) {
	dir := t.TempDir()
	mustRun(t, dir, "generate", "--count", "2000")
	mustRun(t, dir, "backup", "good")
	mustRun(t, dir, "backup", "good")
	mustRun(t, dir, "restore", "--verify", "good", "--data", "other")
	whole, err := os.ReadFile(filepath.Join(dir, "good"))
	require.NoError(t, err)
	writeFile(t, dir, "cut", string(whole[:len(whole)-2]))
	writeFile(t, dir, "notes.txt", "precious")
	for args, want := range map[string]string{
		"restore cut --data other":       "damaged or cut short",
		"restore notes.txt --data other": "is not a backup",
		"restore -":                      "save it to a file",
		"backup new --data other":        "there is no embedded store",
		"backup notes.txt":               "exists and is no backup",
		"backup nowhere/new":             "write in nowhere",
		"export":                         "nowhere to export to",
		"export search":                  "no output of that name",
		"export --to store:":             "use alogd backup",
		"export --to file:x --since May": "is no time",
	} {
		_, stderr, err := run(t, dir, strings.Fields(args)...)
		assert.Error(t, err, args)
		assert.Contains(t, stderr, want, args)
	}
	left, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	assert.Len(t, left, 4, "data, good, cut and notes.txt")
	notes, err := os.ReadFile(filepath.Join(dir, "notes.txt"))
	require.NoError(t, err)
	assert.Equal(t, "precious", string(notes))
}

func TestExportedRangesMeetWithoutGapOrOverlap(t *testing.T) {
	dir, midnight := t.TempDir(), time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly)
	mustRun(t, dir, "generate", "--count", "1000", "--span", "96h")
	early, _ := mustRun(t, dir, "export", "--until", midnight, "--to", "stdout:")
	late, _ := mustRun(t, dir, "export", "--since", midnight, "--to", "stdout:")
	all, _ := mustRun(t, dir, "export", "--to", "stdout:")
	assert.Len(t, decodeLines(t, all), 1000)
	assert.True(t, early != "" && early+late == all)
	assert.Contains(t, decodeLines(t, late)[0]["@timestamp"], midnight)
}

func storeBytes(t require.TestingT, dir string) (size int64) {
	entries, err := os.ReadDir(filepath.Join(dir, "data", "store"))
	require.NoError(t, err)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

func TestRetentionDeletesOnlyWhenSetAndGivesTheSpaceBack(t *testing.T) {
	const total = 120_000
	dir := t.TempDir()
	mustRun(t, dir, "generate", "--count", fmt.Sprint(total), "--span", "2400h")
	d := start(t, dir, "serve")
	d.WaitEvents(total)
	until := time.Now().UTC().Truncate(time.Hour).Add(2 * time.Hour)
	lastWeek := dashboardNumbers(t, d, until)["breakdown?by=page"]
	d.Stop()
	full := storeBytes(t, dir)

	config := writeFile(t, dir, "alogd.yml", "outputs:\n  - to: \"store:\"\n    retention: 8d\n")
	_, stderr := mustRun(t, dir, "backup", "--config", config, "all")
	assert.Contains(t, stderr, fmt.Sprint(total, " events"), "reading deletes nothing")
	d = start(t, dir, "serve", "--config", config)
	eventually(t, func(c *assert.CollectT) { assert.Contains(c, d.Log(), "rewriting the store") })
	d.Kill()
	d.Start()
	eventually(t, func(c *assert.CollectT) { assert.Less(c, storeBytes(c, dir), full/2) })
	t.Logf("%d bytes became %d", full, storeBytes(t, dir))
	assert.Equal(t, lastWeek, dashboardNumbers(t, d, until)["breakdown?by=page"])
	_, expired := send(t, http.MethodGet, d.AdminURL+"/api/events?from=2000-01-01T00:00:00Z&to="+until.AddDate(0, 0, -9).Format(time.RFC3339), "")
	assert.Contains(t, expired, `"total":0`)
}
