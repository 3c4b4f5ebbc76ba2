package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
)

// combinedLog returns lines that have no request id, and differ only in their place.
func combinedLog(lines int) string {
	return strings.Repeat(`203.0.113.9 - - [01/Jan/2025:00:30:00 +0800] "GET /t.gif?t=pageview HTTP/1.1" 200 43 "-" "Mozilla/5.0 Firefox/133.0"`+"\n", lines)
}

type importCount struct{ imported, duplicate, rejected int }

// mustImport runs an import, and returns its closing count.
func mustImport(t testing.TB, dir string, args ...string) importCount {
	t.Helper()
	_, stderr := mustRun(t, dir, append([]string{"import"}, args...)...)
	return closingCount(t, stderr)
}

func closingCount(t testing.TB, stderr string) (c importCount) {
	t.Helper()
	_, err := fmt.Sscanf(regexp.MustCompile(`\d+ imported.*`).FindString(stderr), "%d imported, %d duplicate, %d rejected", &c.imported, &c.duplicate, &c.rejected)
	require.NoError(t, err, stderr)
	return c
}

func TestImportCountsAndKeepsEachLineOnce(t *testing.T) {
	dir := t.TempDir()
	text := combinedLog(2) + "secret words\n" + combinedLog(1)
	writeFile(t, dir, "access.log", text)
	assert.Equal(t, importCount{imported: 3, rejected: 1}, mustImport(t, dir, "access.log"))

	letters, _ := mustRun(t, dir, "replay", "--list")
	assert.Contains(t, letters, "access.log:3")
	assert.NotContains(t, letters, "secret")

	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, text+combinedLog(1))
	require.NoError(t, writer.Close())
	piped := exec.CommandContext(t.Context(), binary(t), "import", "-")
	piped.Dir, piped.Stdin = dir, &packed
	output, err := piped.CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Equal(t, importCount{imported: 1, duplicate: 3, rejected: 1}, closingCount(t, string(output)))
	assert.NotContains(t, string(output), "\r", "the progress bar is for terminals")

	assert.Equal(t, "2024-12-31T16:30:00.000Z", start(t, dir, "serve").WaitEvents(4)[0]["@timestamp"])
}

func TestImportCountsTheLinesThatNoRouteTakes(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "access.log", combinedLog(2))
	writeFile(t, dir, "routes.conf", "<match app.**>\n  to stdout\n</match>\n")
	stdout, stderr := mustRun(t, dir, "import", "access.log", "--routes", "routes.conf", "--to", "stdout:")
	assert.Empty(t, stdout)
	assert.Contains(t, stderr, "2 matched no route")
}

func TestImportFailsOnAFileOfTheWrongKindAndTakesTheOthers(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "error.log", "2025/01/01 00:00:00 [error] 7#7: no such file\n")
	writeFile(t, dir, "access.log", combinedLog(1))
	stdout, stderr, err := run(t, dir, "import", "error.log", "access.log", "--to", "stdout:")
	require.Error(t, err)
	assert.Contains(t, stderr, "alogd: error.log: not an nginx access log: it looks like nginx's error log")
	assert.Len(t, decodeLines(t, stdout), 1)
}

func TestImportingItsOwnAccessLogOverLiveDataAddsNothing(t *testing.T) {
	dir := t.TempDir()
	server := start(t, dir, "serve", "--access-log", "access.log")
	for range 20 {
		server.Beacon("t=pageview&page=%2F", "Cookie: PHPSESSID=0123456789abcdef01234567")
	}
	status, _ := send(t, http.MethodPost, server.URL+"/t.gif", `[{"t":"event"},{"t":"event"}]`)
	require.Equal(t, http.StatusOK, status)
	live := server.WaitEvents(22)
	eventually(t, func(c *assert.CollectT) { assert.Len(c, readLines(c, filepath.Join(dir, "access.log")), 22) })

	assert.Equal(t, importCount{duplicate: 22}, mustImport(t, dir, "access.log"))
	assert.Equal(t, live, server.WaitEvents(22))

	writeFile(t, dir, "old.log", combinedLog(3))
	assert.Equal(t, importCount{imported: 3}, mustImport(t, dir, "old.log"))
	server.WaitEvents(25)
}

func TestTheFallbackLogFillsAnOutageOfTheCollector(t *testing.T) {
	dir := t.TempDir()
	server := start(t, dir, "serve")
	proxy := testserver.Proxy(t, server.Addr)
	var sent atomic.Int64
	var done atomic.Bool
	var visitors sync.WaitGroup
	defer visitors.Wait()
	defer done.Store(true)
	for range 2 {
		visitors.Go(func() {
			for tick := time.Tick(time.Millisecond); !done.Load(); <-tick {
				response, err := http.Get(proxy.URL + "/t.gif?t=pageview")
				if !assert.NoError(t, err) {
					return
				}
				_, _ = io.Copy(io.Discard, response.Body)
				response.Body.Close()
				assert.Equal(t, http.StatusOK, response.StatusCode)
				sent.Add(1)
			}
		})
	}
	someHits := func() {
		before := sent.Load()
		eventually(t, func(c *assert.CollectT) { assert.Greater(c, sent.Load(), before+50) })
	}
	for _, end := range []func(){server.Stop, server.Kill} {
		someHits()
		end()
		someHits()
		server.Start()
	}
	someHits()
	done.Store(true)
	visitors.Wait()
	total := int(sent.Load())
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, total, len(readLines(c, proxy.FallbackLog))+len(readLines(c, proxy.AccessLog)))
	})

	assert.GreaterOrEqual(t, mustImport(t, dir, proxy.FallbackLog).imported, 90)
	server.WaitEvents(total)
	assert.Equal(t, importCount{duplicate: total}, mustImport(t, dir, proxy.FallbackLog, proxy.AccessLog))
}

func TestAnInterruptedImportIsSimplyRunAgain(t *testing.T) {
	const lines = 30_000
	for _, c := range []struct {
		name   string
		signal os.Signal
	}{{"Ctrl-C", os.Interrupt}, {"kill", os.Kill}} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			text := combinedLog(lines)
			var stderr strings.Builder
			cmd := exec.CommandContext(t.Context(), binary(t), "import", "-")
			cmd.Dir, cmd.Stderr = dir, &stderr
			pipe, err := cmd.StdinPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			// The write ends in the middle of a line, and returns once the import holds the store.
			_, err = io.WriteString(pipe, text[:len(text)/2+20])
			require.NoError(t, err)
			server := start(t, dir, "serve")
			server.WaitEvents(lines / 2)
			require.NoError(t, cmd.Process.Signal(c.signal))
			require.Error(t, cmd.Wait())
			if c.signal == os.Interrupt {
				assert.Contains(t, stderr.String(), "interrupted: run it again")
			}

			writeFile(t, dir, "access.log", text)
			assert.Equal(t, importCount{imported: lines / 2, duplicate: lines / 2}, mustImport(t, dir, "access.log"))
			server.WaitEvents(lines)
		})
	}
}

const threeFormatsNginx = `
error_log {{dir}}/error.log;
events {}
http {
	log_format unescaped MEMBERS;
	log_format escaped escape=json MEMBERS;
	server {
		listen {{addr}};
		location = /t.gif {
			empty_gif;
			access_log {{dir}}/0.log unescaped;
			access_log {{dir}}/1.log escaped;
			access_log {{dir}}/2.log combined;
		}
	}
}`

func TestImportReadsWhatNginxWritesInEachFormat(t *testing.T) {
	const members = `'{"@timestamp":"$time_iso8601","clientip":"$remote_addr","size":$body_bytes_sent,"upstreamtime":"$upstream_response_time",'
		'"url":"$uri","args":"$args","cookies":"$http_cookie","referer":"$http_referer","agent":"$http_user_agent","status":"$status"}'`
	const agent = `A\B "x" 首 C:\x41`
	nginx := testserver.Nginx(t, strings.ReplaceAll(threeFormatsNginx, "MEMBERS", members))
	send(t, http.MethodGet, nginx.URL+"/t.gif?t=pageview&title=%E9%A6%96+%22", "", "User-Agent: "+agent)
	for format := range 3 {
		log := filepath.Join(nginx.Dir, strconv.Itoa(format)+".log")
		eventually(t, func(c *assert.CollectT) {
			content, _ := os.ReadFile(log)
			assert.NotEmpty(c, content)
		})
		stdout, _ := mustRun(t, t.TempDir(), "import", log, "--to", "stdout:")
		events := decodeLines(t, stdout)
		require.Len(t, events, 1)
		assert.Subset(t, events[0], object{"agent": agent, "arg_title": `首 "`, "url": "/t.gif", "clientip": "127.0.0.1", "size": 43.0, "status": "200", "referer": "-"}, log)
	}
}

func TestImportedLinesLandOnceInTheIndexOfTheirOwnDay(t *testing.T) {
	search := servers.OpenSearch(t)
	for zone, day := range map[string]string{"UTC": "2024.12.31", "Asia/Shanghai": "2025.01.01"} {
		dir, prefix := t.TempDir(), fmt.Sprint("imported", time.Now().UnixNano())
		writeFile(t, dir, "access.log", combinedLog(2))
		config := writeFile(t, dir, "alogd.yml", fmt.Sprintf("timezone: %s\noutputs: [{to: %q, index: '%s-%%{+YYYY.MM.dd}'}]", zone, search.URL, prefix))
		index := search.URL + "/" + prefix + "-" + day
		t.Cleanup(func() { send(t, http.MethodDelete, index, "") })

		assert.Equal(t, importCount{imported: 2}, mustImport(t, dir, "--config", config, "access.log"))
		assert.Equal(t, importCount{duplicate: 2}, mustImport(t, dir, "--config", config, "access.log"))
		send(t, http.MethodPost, index+"/_refresh", "")
		var found struct{ Count int }
		require.NoError(t, getJSON(index+"/_count", &found))
		assert.Equal(t, 2, found.Count)
	}
}
