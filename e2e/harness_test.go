package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/internal/testserver"
)

// patience is generous because it is only ever used up by a failure.
const (
	patience = 2 * time.Minute
	pollGap  = 25 * time.Millisecond
)

var (
	servers  testserver.Shared
	buildDir string
)

func TestMain(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "alogd-e2e-"); err != nil {
		panic(err)
	}
	code := m.Run()
	_, _ = servers.Close(), os.RemoveAll(buildDir)
	os.Exit(code)
}

// underRace reports whether the tests were built with -race. Then alogd is too.
func underRace() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(buildDir, "alogd")
	if output, err := exec.Command("go", "build", fmt.Sprint("-race=", underRace()), "-o", path, "../cmd/alogd").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// binary returns the path of alogd, built once, or the one that ALOGD_TEST_BINARY names.
func binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("ALOGD_TEST_BINARY"); path != "" {
		return path
	}
	path, err := build()
	require.NoError(t, err)
	return path
}

// run runs alogd in dir to its end.
func run(t testing.TB, dir string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	var out, log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), binary(t), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &log
	err = cmd.Run()
	return out.String(), log.String(), err
}

// mustRun is run for a command that has to succeed.
func mustRun(t testing.TB, dir string, args ...string) (stdout, stderr string) {
	t.Helper()
	stdout, stderr, err := run(t, dir, args...)
	require.NoError(t, err, stderr)
	return stdout, stderr
}

// writeFile writes a file in dir and returns its path.
func writeFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// daemon is a running alogd. Its data folder is Dir/data.
type daemon struct {
	t   testing.TB
	Dir string
	// Addr and URL are the beacon port's, and are empty unless the command is serve.
	Addr, URL, AdminURL string
	// Command may be changed before Start.
	Command []string

	logPath string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// start runs serve, index or ship in dir, on free ports, and waits until it answers.
func start(t testing.TB, dir string, args ...string) *daemon {
	t.Helper()
	d := prepare(t, dir, args...)
	d.Start()
	return d
}

// prepare is start without the starting.
func prepare(t testing.TB, dir string, args ...string) *daemon {
	t.Helper()
	admin := testserver.FreeAddr(t)
	d := &daemon{t: t, Dir: dir, AdminURL: "http://" + admin, logPath: filepath.Join(t.TempDir(), "alogd.log")}
	d.Command = slices.Concat([]string{binary(t)}, args, []string{"--admin", admin})
	if args[0] == "serve" {
		d.Addr = testserver.FreeAddr(t)
		d.URL, d.Command = "http://"+d.Addr, append(d.Command, "--listen", d.Addr)
	}
	t.Cleanup(func() {
		d.Kill()
		assert.False(t, strings.Contains(d.Log(), "WARNING: DATA RACE"), "alogd has a data race")
		if t.Failed() {
			t.Logf("alogd %s:\n%s", args[0], d.Log())
		}
	})
	return d
}

// Start starts the process, or starts it again on the same ports and data.
func (d *daemon) Start() {
	d.t.Helper()
	log, err := os.OpenFile(d.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(d.t, err)
	defer log.Close()
	cmd, exited := exec.Command(d.Command[0], d.Command[1:]...), make(chan struct{})
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.Dir, log, log
	require.NoError(d.t, cmd.Start())
	go func() { _ = cmd.Wait(); close(exited) }()
	d.cmd, d.exited = cmd, exited
	for deadline := time.Now().Add(patience); ; {
		if response, err := http.Get(d.AdminURL + "/healthz"); err == nil {
			response.Body.Close()
			return
		}
		select {
		case <-exited:
			require.FailNow(d.t, "alogd ended at start-up", d.Log())
		case <-time.After(pollGap / 5):
			require.True(d.t, time.Now().Before(deadline), "alogd does not answer")
		}
	}
}

// Kill ends the process with SIGKILL.
func (d *daemon) Kill() {
	if d.cmd != nil {
		_ = d.cmd.Process.Kill()
		<-d.exited
	}
}

// Stop ends the process with SIGTERM, and requires a clean exit.
func (d *daemon) Stop() {
	d.t.Helper()
	d.Signal(syscall.SIGTERM)
	select {
	case <-d.exited:
		require.True(d.t, d.cmd.ProcessState.Success(), d.Log())
	case <-time.After(patience):
		require.FailNow(d.t, "alogd does not stop")
	}
}

func (d *daemon) Signal(signal os.Signal) {
	d.t.Helper()
	require.NoError(d.t, d.cmd.Process.Signal(signal))
}

func (d *daemon) PID() int { return d.cmd.Process.Pid }

// Log returns all that the process has printed.
func (d *daemon) Log() string {
	log, _ := os.ReadFile(d.logPath)
	return string(log)
}

// Beacon sends one GET to /t.gif, with headers given as "Name: value", and requires a 200.
func (d *daemon) Beacon(query string, headers ...string) {
	d.t.Helper()
	status, _ := send(d.t, http.MethodGet, d.URL+"/t.gif?"+query, "", headers...)
	require.Equal(d.t, http.StatusOK, status)
}

// Ledger returns /api/status.
func (d *daemon) Ledger() (ledger pipeline.Ledger) {
	d.t.Helper()
	require.NoError(d.t, getJSON(d.AdminURL+"/api/status", &ledger))
	return ledger
}

// WaitLedger waits until the ledger passes a check, and returns it.
func (d *daemon) WaitLedger(check func(c *assert.CollectT, ledger pipeline.Ledger)) (ledger pipeline.Ledger) {
	d.t.Helper()
	eventually(d.t, func(c *assert.CollectT) {
		ledger = pipeline.Ledger{}
		require.NoError(c, getJSON(d.AdminURL+"/api/status", &ledger))
		check(c, ledger)
	})
	return ledger
}

// WaitDrained waits until nothing is pending, and returns the ledger.
func (d *daemon) WaitDrained() pipeline.Ledger {
	d.t.Helper()
	return d.WaitLedger(func(c *assert.CollectT, ledger pipeline.Ledger) {
		for _, output := range ledger.Outputs {
			assert.False(c, output.Configured && output.Pending > 0, "%+v", output)
		}
	})
}

// WaitFirstScan waits until the file input has looked at its paths. It skips what a file held before that.
func (d *daemon) WaitFirstScan() {
	d.t.Helper()
	eventually(d.t, func(c *assert.CollectT) {
		const offsets = "inputs/*/offsets.jsonl"
		ofServe, _ := filepath.Glob(filepath.Join(d.Dir, "data", offsets))
		ofShip, _ := filepath.Glob(filepath.Join(d.Dir, "data", "ship", offsets))
		assert.NotEmpty(c, append(ofServe, ofShip...))
	})
}

// noonZone names a time zone in which it is about noon, so that no test runs across midnight.
func noonZone() string { return fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12) }

// object is an event, decoded.
type object = map[string]any

// allTime is a query range that holds every event.
const allTime = "from=1970-01-02T00:00:00Z&to=2100-01-01T00:00:00Z"

// WaitEvents waits until the dashboard's backend holds exactly total events, and returns the newest thousand.
func (d *daemon) WaitEvents(total int) []object {
	d.t.Helper()
	var page struct {
		Total  int
		Events []object
	}
	eventually(d.t, func(c *assert.CollectT) {
		page.Events = nil
		require.NoError(c, getJSON(d.AdminURL+"/api/events?limit=1000&"+allTime, &page))
		assert.Equal(c, total, page.Total)
	})
	return page.Events
}

func eventually(t testing.TB, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, pollGap)
}

// send makes one request, with headers given as "Name: value".
func send(t require.TestingT, method, url, body string, headers ...string) (status int, reply string) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	require.NoError(t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(content)
}

func getJSON(url string, into any) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s %s: %w", url, response.Status, content, err)
	}
	return json.Unmarshal(content, into)
}

// decodeLines decodes JSON lines.
func decodeLines(t require.TestingT, text string) []object {
	var objects []object
	for line := range strings.Lines(text) {
		var decoded object
		require.NoError(t, json.Unmarshal([]byte(line), &decoded), line)
		objects = append(objects, decoded)
	}
	return objects
}

// readLines decodes a file of JSON lines.
func readLines(t require.TestingT, path string) []object { return decodeLines(t, readText(t, path)) }

func readText(t require.TestingT, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}
