package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
)

const rotatedNginx = `
error_log {{dir}}/error.log;
events {}
http {
	log_format numbered '$arg_n';
	server {
		listen {{addr}};
		location = /t.gif { empty_gif; access_log {{dir}}/access.log numbered; }
		location = /unlogged { return 200; access_log off; }
		access_log off;
	}
}`

func TestShipThroughLogrotateAndKills(t *testing.T) {
	logrotate := testserver.Program(t, "logrotate")
	for _, c := range []struct{ name, glob, rotation string }{
		{"rename", "access.log", "create\ndelaycompress\npostrotate\nkill -USR1 {{pid}}\nendscript"},
		{"rename with rotated names matched", "access.log*", "create\ndelaycompress\npostrotate\nkill -USR1 {{pid}}\nendscript"},
		{"copytruncate", "access.log", "copytruncate"},
		{"copytruncate with rotated names matched", "access.log*", "copytruncate"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir, nginx := t.TempDir(), testserver.Nginx(t, rotatedNginx)
			rules := writeFile(t, dir, "logrotate.conf", fmt.Sprintf("%s {\nrotate 99\ncompress\nsu %s\n%s\n}\n",
				filepath.Join(nginx.Dir, "access.log"), ownUserAndGroup(t), strings.ReplaceAll(c.rotation, "{{pid}}", strconv.Itoa(nginx.PID()))))
			config := writeFile(t, dir, "alogd.yml", fmt.Sprintf(
				"inputs: [{from: 'file:', paths: [%q], tail_files: false, idle_timeout: 5ms}]", filepath.Join(nginx.Dir, c.glob)))
			var sent []string
			visitOnce := func() {
				sent = append(sent, fmt.Sprintf("%0100d", len(sent)))
				status, _ := send(t, http.MethodGet, nginx.URL+"/t.gif?n="+sent[len(sent)-1], "")
				require.Equal(t, http.StatusOK, status)
			}
			visit := func() {
				for range 25 {
					visitOnce()
				}
			}
			rotate := func() {
				// Until nginx has heeded the last signal, it writes to the file that this rotation compresses and deletes.
				for deadline := time.Now().Add(patience); readText(t, filepath.Join(nginx.Dir, "access.log")) == ""; time.Sleep(pollGap) {
					require.True(t, time.Now().Before(deadline), "nginx never reopened its log")
					visitOnce()
				}
				// nginx logs a request after answering it, and copytruncate would destroy a line written in its midst.
				send(t, http.MethodGet, nginx.URL+"/unlogged", "")
				output, err := exec.Command(logrotate, "--force", "--state", filepath.Join(dir, "logrotate.state"), rules).CombinedOutput()
				require.NoError(t, err, string(output))
			}

			shipper := start(t, dir, "ship", "--config", config, "--to", "store:")
			visit()
			shipper.WaitEvents(len(sent))
			for round := range 6 {
				visit()
				rotate()
				visit()
				shipper.Kill()
				for range round % 3 {
					rotate()
					visit()
				}
				shipper.Start()
			}
			visit()

			assert.ElementsMatch(t, sent, textsOf(shipper.WaitEvents(len(sent)), "message"))
		})
	}
}

// ownUserAndGroup is for logrotate's su, without which it refuses folders that others may write to.
func ownUserAndGroup(t *testing.T) string {
	self, err := user.Current()
	require.NoError(t, err)
	group, err := user.LookupGroupId(self.Gid)
	require.NoError(t, err)
	return self.Username + " " + group.Name
}

func TestACleanRestartSendsNothingTwiceAndKeepsTransactionsOpen(t *testing.T) {
	dir := t.TempDir()
	log := writeFile(t, dir, "app.log", "T1 begin\nT12 begin\nT1 x\nT12 end\n")
	config := writeFile(t, dir, "alogd.yml", `
inputs:
  - from: "file:"
    paths: [app.log]
    tail_files: false
    transactionline:
      patterns: ['^(?<t>T\d+) begin -> ^${t} -> .. -> ^${t} end']
      timeout: 1h
`)
	out := filepath.Join(dir, "out.json")
	shipper := start(t, dir, "ship", "--config", config, "--to", "file:out.json")
	eventually(t, func(c *assert.CollectT) { assert.Len(c, readLines(c, out), 1) })
	shipper.Stop()

	appendToLog(t, log, "T1 end\nT3 begin\n")
	mustRun(t, dir, "ship", "--config", config, "--to", "file:out.json", "--once")

	var got []string
	for _, e := range readLines(t, out) {
		got = append(got, fmt.Sprint(e["message"], " ", e["tags"]))
	}
	assert.Equal(t, []string{"T12 begin\nT12 end <nil>", "T1 begin\nT1 x\nT1 end <nil>", "T3 begin [transaction_timeout]"}, got)
}

func TestTheNginxCodecGivesTheEventsOfTheCollector(t *testing.T) {
	dir := t.TempDir()
	collector := start(t, dir, "serve", "--access-log", "access.log", "--to", "file:live.json")
	collector.Beacon("t=pageview&page=%2F%E9%A6%96&tag=a&tag=b", "Cookie: PHPSESSID=0123456789abcdef01234567; uid=u1", "X-Forwarded-For: 203.0.113.9")
	collector.Beacon("t=event&token=hunter2", "Referer: https://shop.example/cart", "Sec-Purpose: prefetch")
	collector.WaitDrained()
	collector.Stop()

	tailed, _ := mustRun(t, dir, "ship", "--once", "--from", "file:access.log?codec=nginx", "--to", "stdout:")
	require.Len(t, decodeLines(t, tailed), 2)
	assert.Equal(t, readLines(t, filepath.Join(dir, "live.json")), decodeLines(t, tailed))
}

func TestTheLineLimitReachesTailedFiles(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "app.log", "0123456789\nshort\n")
	config := writeFile(t, dir, "alogd.yml", "limits.line: 8\ninputs: ['file:app.log']")
	stdout, _ := mustRun(t, dir, "ship", "--config", config, "--once", "--to", "stdout:")
	assert.Equal(t, []string{"01234567", "short"}, textsOf(decodeLines(t, stdout), "message"))
}

func TestManyFilesAreShippedWithFewDescriptors(t *testing.T) {
	const files = 200
	dir := t.TempDir()
	for i := range files {
		writeFile(t, dir, fmt.Sprint(i, ".log"), "a line\n")
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -n 48 && exec "$0" ship --once --from 'file:*.log' --to file:out.json`, binary(t))
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Empty(t, string(output))
	assert.Len(t, readLines(t, filepath.Join(dir, "out.json")), files)
}

func appendToLog(t testing.TB, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	_, err = file.WriteString(text)
	require.NoError(t, errors.Join(err, file.Close()))
}

// textsOf returns one field of each event.
func textsOf(events []object, field string) (texts []string) {
	for _, e := range events {
		texts = append(texts, fmt.Sprint(e[field]))
	}
	return texts
}
