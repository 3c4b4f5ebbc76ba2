package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/internal/testserver"
)

// printedStatus is one line of alogd status --json.
type printedStatus struct {
	Command string
	Running bool
	pipeline.Ledger
}

func statusOf(t *testing.T, dir, command string) (status printedStatus) {
	t.Helper()
	stdout, _ := mustRun(t, dir, "status", "--json")
	for line := range strings.Lines(stdout) {
		status = printedStatus{}
		if require.NoError(t, json.Unmarshal([]byte(line), &status)); status.Command == command {
			return status
		}
	}
	require.FailNow(t, "status does not list "+command, stdout)
	return status
}

func (s printedStatus) output(name string) pipeline.OutputLedger {
	return s.Outputs[slices.IndexFunc(s.Outputs, func(o pipeline.OutputLedger) bool { return o.Name == name })]
}

// awaitProblem waits until /api/status has a problem of that kind.
func awaitProblem(t *testing.T, d *daemon, kind string) (problem pipeline.Problem) {
	t.Helper()
	d.WaitLedger(func(c *assert.CollectT, ledger pipeline.Ledger) {
		at := slices.IndexFunc(ledger.Problems, func(p pipeline.Problem) bool { return p.Kind == kind })
		require.GreaterOrEqual(c, at, 0, "%+v", ledger)
		problem = ledger.Problems[at]
	})
	return problem
}

func awaitStatusText(t *testing.T, dir string, patterns ...string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		stdout, stderr, err := run(t, dir, "status")
		require.NoError(c, err, stderr)
		for _, pattern := range patterns {
			assert.Regexp(c, pattern, stdout)
		}
	})
}

func sendPageviews(d *daemon, count int) {
	for n := range count {
		d.Beacon(fmt.Sprint("t=pageview&n=", n))
	}
}

func adminGet(t require.TestingT, d *daemon, path string, headers ...string) (status int, reply string) {
	return send(t, http.MethodGet, d.AdminURL+path, "", headers...)
}

// blockedFolder returns a file: output that fails until unblock is called.
func blockedFolder(t *testing.T, dir string) (to string, unblock func()) {
	obstacle := writeFile(t, dir, "out", "")
	return "file:out/events.json", func() { require.NoError(t, os.Remove(obstacle)) }
}

func TestStatusFollowsAnOutageWhileRunningAndStopped(t *testing.T) {
	dir := t.TempDir()
	_, stderr, err := run(t, dir, "status")
	require.Error(t, err)
	assert.Contains(t, stderr, "name its data folder with --data")
	assert.NoDirExists(t, filepath.Join(dir, "data"))

	to, unblock := blockedFolder(t, dir)
	d := start(t, dir, "serve", "--to", to, "--to", "file:copy.json?name=copy")
	sendPageviews(d, 30)
	awaitStatusText(t, dir, `serve \(running\)`, `collector +30 +30 +0 +0 +0 `, `copy +30 +30 +0 +0 `,
		`file +30 +0 +30 +0 +0/s +[\d.]+ KiB +[1-9]\w*s +file:out/events.json`, `Problem: Output file is failing: .*not a directory`, `Fix: Run alogd check`)
	d.Stop()
	awaitStatusText(t, dir, `serve \(not running\)`, `file +30 +0 +30 +0 `, `last error, .* ago: .*not a directory`, `30 events waiting, and nothing is running`)

	unblock()
	d.Start()
	d.WaitDrained()
	d.Kill()
	awaitStatusText(t, dir, `serve \(not running\)`, `collector +30 +30 `, `file +30 +30 +0 +0 `, `Nothing needs attention`)
}

func TestAFullSpoolMakesItUnreadyButNotUnhealthy(t *testing.T) {
	dir := t.TempDir()
	to, unblock := blockedFolder(t, dir)
	d := start(t, dir, "serve", "--to", to, "--config", writeFile(t, dir, "alogd.yml", "spool: {max_size: 32KiB}"))
	expect := func(ready int, metrics ...string) {
		eventually(t, func(c *assert.CollectT) {
			healthy, _ := adminGet(c, d, "/healthz")
			status, _ := adminGet(c, d, "/readyz")
			assert.Equal(c, []int{http.StatusOK, ready}, []int{healthy, status})
			_, text := adminGet(c, d, "/metrics")
			for _, line := range metrics {
				assert.Contains(c, text, "\n"+line+"\n")
			}
		})
	}
	expect(http.StatusOK, "alogd_ready 1", "alogd_behind 0")
	accepted := -1
	for status := http.StatusOK; status == http.StatusOK; accepted++ {
		status, _ = send(t, http.MethodGet, d.URL+"/t.gif?t=pageview", "")
	}
	expect(http.StatusServiceUnavailable, "alogd_ready 0", "alogd_behind 1", `alogd_problems{kind="filling"} 1`,
		fmt.Sprint(`alogd_output_pending{output="file"} `, accepted), `alogd_output_spool_limit_bytes{output="file"} 32768`)
	awaitStatusText(t, dir, `Input collector refused 1: `, `New events are refused: .*spool.max_size`)
	unblock()
	expect(http.StatusOK, "alogd_ready 1", "alogd_behind 0", fmt.Sprint(`alogd_output_delivered_total{output="file"} `, accepted))
}

func TestStatusShowsBrokerLagAndHeartbeatDelay(t *testing.T) {
	dir, broker := t.TempDir(), "redis://"+testserver.Redis(t).Addr
	mustRun(t, dir, "generate", "--count", "3000", "--to", broker)
	to, unblock := blockedFolder(t, dir)
	indexer := start(t, dir, "index", "--from", broker, "--to", to)
	assert.Contains(t, awaitProblem(t, indexer, pipeline.Lagging).Message, "3000 events")
	awaitStatusText(t, dir, `index \(running\)`, `redis +0 +0 +0 +0 +0 +0/s +3000 `)

	unblock()
	start(t, dir, "serve", "--to", broker, "--config", writeFile(t, dir, "alogd.yml", `inputs: ["heartbeat:?interval=1s"]`))
	awaitStatusText(t, dir, `redis +3\d\d\d .* [\d.]*[1-9][\d.]*/s +\d `, `Output file: the last heartbeat took [\d.]+s`)
}

func TestCollectorsWithDifferentKeysAreNoticed(t *testing.T) {
	for name, to := range map[string]func(*testing.T) string{
		"store":   func(*testing.T) string { return "store:" },
		"cluster": func(t *testing.T) string { return newDailyIndices(t, servers.OpenSearch(t)).To },
	} {
		t.Run(name, func(t *testing.T) {
			dir, to := t.TempDir(), to(t)
			d := start(t, dir, "serve", "--to", to)
			sendPageviews(d, 1)
			eventually(t, func(c *assert.CollectT) { assert.Len(c, d.Ledger().Keys, 1) })
			assert.Empty(t, d.Ledger().Problems)
			mustRun(t, dir, "generate", "--count", "5", "--span", "1m", "--to", to, "--config", writeFile(t, dir, "other.yml", "key: that-of-another-collector"))
			assert.Contains(t, awaitProblem(t, d, pipeline.MixedKeys).Fix, "ALOGD_KEY")
			awaitStatusText(t, dir, `2 different keys`)
		})
	}
}

func TestNoSecretIsShownAnywhere(t *testing.T) {
	dir, redis := t.TempDir(), testserver.Redis(t, testserver.Config("user alogd on >right ~* +@all")).Addr
	refusing, nobody := refusingCluster(t), testserver.FreeAddr(t)
	config := writeFile(t, dir, "alogd.yml", fmt.Sprintf(`
key: the-s3cr3t-key-of-the-site
auth: {password: s3cr3t-password, tokens: [s3cr3t-token-for-programs]}
dashboard: {from: "http://reader:s3cr3t@%[2]s"}
spool: {drain_timeout: 1ms}
inputs:
  - redis://alogd:s3cr3t@%[1]s/0
outputs:
  - redis://alogd:s3cr3t@%[1]s/0
  - redis://%[1]s/0?name=query&user=alogd&password=s3cr3t
  - http://writer:s3cr3t@%[2]s
  - {to: "http://%[2]s", name: keyed, api_key: s3cr3t}
  - {to: "http://writer:s3cr3t@%[3]s,%[3]s", name: down}
  - kafka://writer:s3cr3t@%[3]s/beacons
  - forward://%[3]s?shared_key=s3cr3t
`, redis, refusing, nobody))
	d := start(t, dir, "serve", "--config", config)
	d.Beacon("t=pageview&password=s3cr3t", "Cookie: session=s3cr3t")
	const token = "Authorization: Bearer s3cr3t-token-for-programs"
	eventually(t, func(c *assert.CollectT) {
		_, metrics := adminGet(c, d, "/metrics", token)
		assert.Contains(c, metrics, `alogd_problems{kind="failing"} 8`)
	})
	shown := map[string]string{}
	for _, path := range []string{"/metrics", "/api/status", "/api/setup", "/api/summary", "/api/session", "/readyz"} {
		_, shown[path] = adminGet(t, d, path, token)
	}
	for _, command := range []string{"status", "status --json", "check", "replay --list", "replay"} {
		stdout, stderr, _ := run(t, dir, append(strings.Fields(command), "--config", config)...)
		shown[command] = stdout + stderr
	}
	d.Stop()
	shown["the log"] = d.Log()
	require.NoError(t, filepath.WalkDir(filepath.Join(dir, "data"), func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, readErr := os.ReadFile(path)
			shown[path], err = string(content), readErr
		}
		return err
	}))
	require.Contains(t, shown["/api/status"], "WRONGPASS")
	require.Contains(t, shown["check"], "401")
	for where, text := range shown {
		assert.NotContains(t, text, "s3cr3t", where)
	}
}
