package e2e

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/internal/testserver"
)

func replaySays(t *testing.T, dir string, args ...string) string {
	t.Helper()
	stdout, stderr := mustRun(t, dir, append([]string{"replay"}, args...)...)
	return stdout + stderr
}

func TestWhatOpenSearchRefusedIsListedAndResentOnceWhileTheServerRuns(t *testing.T) {
	dir, indices := t.TempDir(), newDailyIndices(t, servers.OpenSearch(t))
	index := strings.Replace(indices.all, "*", "fixed", 1)
	d := start(t, dir, "serve", "--to", indices.server.URL+"?index="+filepath.Base(index), "--to", "file:copy.json")
	d.Beacon("t=event&size=first")
	d.WaitDrained()
	indices.post(t, index+"/_close", "", new(any))
	for _, size := range []string{"small", "medium", "large"} {
		d.Beacon("t=event&size=" + size)
	}
	assert.Contains(t, awaitProblem(t, d, pipeline.Dead).Fix, "alogd replay --reasons http")
	d.WaitDrained()
	assert.Regexp(t, `^ +3  serve, output http: .*closed.*\n$`, replaySays(t, dir, "--reasons", "http"))
	letters := decodeLines(t, replaySays(t, dir, "--list", "http"))
	require.Len(t, letters, 3)
	assert.Equal(t, "medium", letters[1]["event"].(object)["arg_size"])
	assert.Empty(t, replaySays(t, dir, "--list", "file"))

	indices.post(t, index+"/_open", "", new(any))
	assert.Contains(t, replaySays(t, dir), "serve: 3 events are pending again")
	assert.Contains(t, replaySays(t, dir), "serve: 0 events are pending again")
	d.WaitDrained()
	indices.waitCount(4)
	_, count := send(t, http.MethodGet, index+"/_count", "")
	assert.Contains(t, count, `"count":4,`)
	assert.Len(t, readLines(t, filepath.Join(dir, "copy.json")), 4)
	awaitStatusText(t, dir, `http +4 +4 +0 +0 `, `Nothing needs attention`)
}

func TestTheBacklogOfARemovedOutputGoesToItsSuccessor(t *testing.T) {
	for name, stopped := range map[string]bool{"running": false, "stopped": true} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			old := start(t, dir, "serve", "--to", "redis://"+testserver.FreeAddr(t))
			sendPageviews(old, 20)
			old.Kill()
			d := start(t, dir, "serve", "--to", "file:events.json")
			assert.Contains(t, awaitProblem(t, d, pipeline.Removed).Fix, "alogd replay redis --into OUTPUT")
			if stopped {
				d.Stop()
			}
			awaitStatusText(t, dir, `redis +20 +0 +20 +0 .*\(removed\)`, `no longer configured, and has 20 events waiting`)
			assert.Contains(t, replaySays(t, dir, "redis", "--into", "file"), "20 events are pending again")
			assert.Contains(t, replaySays(t, dir, "redis", "--into", "file"), ": 0 events are pending again")
			if stopped {
				d.Start()
			}
			assert.Empty(t, d.WaitDrained().Problems)
			assert.Len(t, readLines(t, filepath.Join(dir, "events.json")), 20)
		})
	}
}

func TestTheDeadLettersOfACommandThatEndedAreSentAtOnce(t *testing.T) {
	dir := t.TempDir()
	mustRun(t, dir, "generate", "--count", "200", "--span", "240h", "--to", "store:?retention=1d")
	dead := statusOf(t, dir, "generate").output("store").Dead
	require.Greater(t, dead, int64(100))
	assert.Contains(t, replaySays(t, dir, "--reasons"), "raise retention")

	_, stderr, err := run(t, dir, "replay", "--to", "store:?retention=1d")
	require.Error(t, err)
	assert.Contains(t, stderr, "kept as dead letters")
	assert.Contains(t, replaySays(t, dir, "--to", "file:elsewhere.json?name=store"), "events wait for store:")
	assert.NoFileExists(t, filepath.Join(dir, "elsewhere.json"))
	assert.Regexp(t, `store: \d+ sent, 0 already there, 0 refused`, replaySays(t, dir, "--to", "store:?retention=30d"))
	assert.EqualValues(t, 200, statusOf(t, dir, "generate").output("store").Delivered)
	start(t, dir, "serve").WaitEvents(200)
}

func TestTheUnmatchedEventsOfACommandThatEndedAreRoutedAtOnce(t *testing.T) {
	dir := t.TempDir()
	settings := []string{"--to", "file:events.json", "--routes", writeFile(t, dir, "routes.conf", "<match other>\nto file\n</match>")}
	mustRun(t, dir, append([]string{"generate", "--count", "9"}, settings...)...)
	assert.Contains(t, replaySays(t, dir), "wait for routes")
	writeFile(t, dir, "routes.conf", "<match **>\nto file\n</match>")
	assert.Contains(t, replaySays(t, dir, settings...), "file: 9 sent")
	assert.Len(t, readLines(t, filepath.Join(dir, "events.json")), 9)
	awaitStatusText(t, dir, `generator +9 +9 +0 +0 +0 +- +- +-\n`, `Nothing needs attention`)
}

func TestDeadLettersAreDiscardedOnlyByName(t *testing.T) {
	dir := t.TempDir()
	log := writeFile(t, dir, "\x1b[2Jaccess.log", `192.0.2.1 - - [01/Jan/2020:00:00:00 +0000] "GET /t.gif?t=pageview HTTP/1.1" 200 43 "-" "-"`+"\nno access line\n")
	_, _, _ = run(t, dir, "import", log, "--to", "store:?retention=1d") // both lines are rejected
	for args, want := range map[string]string{
		"--discard": "need a name", "--into store": "need a name", "--discard stroe": "has output stroe",
		"input:import": "cannot be sent", "store --into file": "has had both", "--list --discard store": "none of the others",
	} {
		_, stderr, err := run(t, dir, append([]string{"replay"}, strings.Fields(args)...)...)
		assert.Error(t, err, args)
		assert.Contains(t, stderr, want)
	}
	assert.Len(t, decodeLines(t, replaySays(t, dir, "--list")), 2)
	assert.Contains(t, replaySays(t, dir, "--list", "input:import"), "access.log:2")
	awaitStatusText(t, dir, `Input import: last error, .*/ \[2Jaccess.log:2`)
	assert.Contains(t, replaySays(t, dir, "--discard", "input:import"), "1 dead letters of input import discarded")
	assert.Contains(t, replaySays(t, dir, "--list"), `"output":"store"`)
	replaySays(t, dir, "--discard", "store")
	assert.Equal(t, "there are no dead letters\n", replaySays(t, dir, "--reasons"))
}
