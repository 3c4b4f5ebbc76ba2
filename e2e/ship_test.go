package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	lumber "github.com/elastic/go-lumber/server/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/alogd/alogd/internal/testserver"
)

// lumberjackPeer runs Elastic's server for jfilebeat's protocol, and returns what it has acknowledged.
func lumberjackPeer(t *testing.T) (address string, received func() []object) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, err := lumber.NewWithListener(listener)
	require.NoError(t, err)
	t.Cleanup(func() { server.Close() })
	var mu sync.Mutex
	var events []object
	go func() {
		for batch := range server.ReceiveChan() {
			mu.Lock()
			for _, pairs := range batch.Events {
				e := object{}
				for name, value := range pairs.(map[string]string) {
					e[name] = value
				}
				events = append(events, e)
			}
			mu.Unlock()
			batch.ACK()
		}
	}()
	return listener.Addr().String(), func() []object {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(events)
	}
}

const everyJfilebeatKey = `
output:
  logstash:
    net_max: 8000000
    hosts:
    - "%s"
    - "%s"
logging:
  to_files: true
  level: "INFO"
  files: {keepfiles: 2, path: "own", name: "beat.log", max_size: "10MB"}
filebeat:
  idle_timeout: "100ms"
  buffer_size: 64
  network_timeout: "8s"
  prospectors:
  - tail_files: false
    paths: ["logs/**/*.log"]
    encoding: "GBK"
    exclude_files: ['skip\.log$']
    include_lines: ['^(\d{4}:| )']
    exclude_lines: ['DEBUG(?! keep)']
    fields: {keeptype: business, appname: 银行, tag: a.b, uuid: 007}
    multiline: {negate: true, pattern: '^\d{4}:', match: "after", timeout: "1800s", max_lines: 50}
    transactionline:
      patterns:
        - '^\d+:\|(?<thread>T\d+).*转发 -> ${thread} -> .. -> ${thread}.*Server\s+response'
      timeout: "60s"
      max_lines: 50
      end_flag: "include"
`

func TestShipReadsEveryKeyOfAJfilebeatFile(t *testing.T) {
	dir := t.TempDir()
	address, received := lumberjackPeer(t)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	config := writeFile(t, dir, "filebeat.yml", fmt.Sprintf(everyJfilebeatKey, silent.Addr(), address))
	long := "0502:" + strings.Repeat("x", 100)
	text, err := simplifiedchinese.GBK.NewEncoder().String("0502:|T1|转发\n 数据\nnoise\n0502:|T12|DEBUG keep\n0502:|T1|DEBUG\n0502:|T1|Server response\n" + long + "\n")
	require.NoError(t, err)
	log := writeFile(t, dir, "logs/a/b/app.log", text)
	writeFile(t, dir, "logs/skip.log", "0502: skipped\n")

	_, stderr := mustRun(t, dir, "ship", "--config", config, "--once")

	events := received()
	require.Equal(t, []string{"0502:|T12|DEBUG keep", "0502:|T1|转发\n 数据\n0502:|T1|Server response", long[:64]}, textsOf(events, "message"))
	assert.Subset(t, events[1], object{"keeptype": "business", "appname": "银行", "tag": "a.b", "uuid": "007", "path": log, "agent_type": "jfilebeat", "dtseq": "2"})
	assert.Equal(t, "alogd: logging to own/beat.log\n", stderr)
	own, err := os.ReadFile(filepath.Join(dir, "own", "beat.log"))
	require.NoError(t, err)
	assert.Contains(t, string(own), "was silent for network_timeout (8s)")

	mustRun(t, dir, "ship", "--config", config, "--once")
	assert.Len(t, received(), len(events))
}

func TestJfilebeatHostsShareTheLoad(t *testing.T) {
	dir := t.TempDir()
	first, atFirst := lumberjackPeer(t)
	second, atSecond := lumberjackPeer(t)
	writeFile(t, dir, "app.log", "a\nb\nc\nd\n")
	config := writeFile(t, dir, "filebeat.yml", fmt.Sprintf(
		"filebeat.prospectors: [{paths: [app.log]}]\nfilebeat.spool_size: 1\noutput.logstash.hosts: [%q, %q]\noutput.logstash.net_max: 0", first, second))
	mustRun(t, dir, "ship", "--config", config, "--once")
	assert.ElementsMatch(t, [][]string{{"a", "c"}, {"b", "d"}}, [][]string{textsOf(atFirst(), "message"), textsOf(atSecond(), "message")})
}

func TestServeTailsAJfilebeatFileAndHidesItsToken(t *testing.T) {
	dir := t.TempDir()
	log := writeFile(t, dir, "app.log", "old\n")
	// Read as seconds, either number would outlast the test.
	config := writeFile(t, dir, "filebeat.yml", `
filebeat:
  idle_timeout: 200
  prospectors:
  - paths: ["*.log"]
    fields: {user_token: s3cret, tag: shop}
    multiline: {pattern: '^\S', timeout: 300}
output.logstash.hosts: ["127.0.0.1:1"]
`)
	server := start(t, dir, "serve", "--config", config, "--to", "store:")
	server.WaitFirstScan()
	writeFile(t, dir, "later.log", "first\n")
	server.WaitEvents(1)
	appendToLog(t, log, "new\n more\n")

	events := server.WaitEvents(2)
	assert.Equal(t, []string{"new\n more", "first"}, textsOf(events, "message"))
	assert.Equal(t, "shop", events[0]["tag"])
	for _, path := range []string{"/api/events", "/api/status", "/metrics"} {
		_, reply := send(t, http.MethodGet, server.AdminURL+path, "")
		assert.NotContains(t, reply, "s3cret")
	}
	assert.NotContains(t, server.Log(), "s3cret")
}

func TestKeysThatJfilebeatIgnoresGiveOneWarning(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "a.log", "a\n")
	writeFile(t, dir, "b.log", "b\n")
	writeFile(t, dir, "filebeat.yml", `
name: shop
filebeat:
  registry_file: /var/lib/registry
  prospectors:
  - {input_type: log, paths: [a.log]}
  - {input_type: log, paths: [b.log]}
output.ssl.certificate: x.pem
logging: {level: "off", to_files: false, files: {path: own, rotateeverybytes: 1000}}
`)
	stdout, stderr := mustRun(t, dir, "ship", "--config", "filebeat.yml", "--once", "--to", "stdout:")
	assert.ElementsMatch(t, []string{"a", "b"}, textsOf(decodeLines(t, stdout), "message"))
	assert.Equal(t, "alogd: warning: filebeat.yml: ignored, as jfilebeat ignores them: "+
		"name, filebeat.registry_file, filebeat.prospectors.input_type, output.ssl, logging.files.rotateeverybytes\n", stderr)
	assert.NoDirExists(t, filepath.Join(dir, "own"))
}

func TestMistakesInAJfilebeatFileAreLocated(t *testing.T) {
	const good = "filebeat:\n  prospectors:\n  - paths: [a.log]\n"
	for content, want := range map[string]string{
		good + "    multline: {}":                             `f.yml:4: unknown setting "multline": did you mean "multiline"?`,
		good + "  idle_timeot: 1s":                            `f.yml:4: unknown setting "filebeat.idle_timeot": did you mean "idle_timeout"?`,
		good + "  -":                                          `a list has an empty item`,
		good + "    encoding: klingon":                        `"klingon"`,
		good + "output:\n  logstash:\n    host: a:1":          `f.yml:6: output.logstash.hosts is missing`,
		good + "output.logstash: {hosts: [a:1], net_max: 1M}": `f.yml:4: net_max: "1M" is not a whole number`,
		good + "logging.level: loud":                          `f.yml:4: logging.level: "loud" is no level`,
	} {
		dir := t.TempDir()
		writeFile(t, dir, "f.yml", content)
		_, stderr, err := run(t, dir, "check", "--offline", "--config", "f.yml")
		assert.Error(t, err, content)
		assert.Contains(t, stderr, want)
	}
}

func TestTheShippersOwnLogRotates(t *testing.T) {
	dir := t.TempDir()
	config := writeFile(t, dir, "filebeat.yml", "filebeat.prospectors: [{paths: [a.log]}]\nlogging.files: {path: own, max_size: 100, keepfiles: 2}")
	shipper := prepare(t, dir, "ship", "--config", config, "--to", "stdout:")
	for range 4 {
		shipper.Start()
		shipper.Stop()
	}
	names, err := filepath.Glob(filepath.Join(dir, "own", "*"))
	require.NoError(t, err)
	first := filepath.Join(dir, "own", "mybeat.log")
	assert.Equal(t, []string{first, first + ".1", first + ".2"}, names)
}

func TestAnEditOfAJfilebeatFileAppliesWithoutARestart(t *testing.T) {
	const settings = "filebeat.prospectors: [{paths: [app.log], tail_files: false, exclude_lines: ['%s']}]\n"
	const output = "output.logstash.hosts: [%q]"
	dir := t.TempDir()
	address, received := lumberjackPeer(t)
	log := writeFile(t, dir, "app.log", "one\n")
	config := writeFile(t, dir, "filebeat.yml", fmt.Sprintf(settings+output, "DEBUG", testserver.FreeAddr(t)))
	shipper := start(t, dir, "ship", "--config", config)
	for _, refused := range []struct{ content, cause string }{
		{fmt.Sprintf(settings+output, "(", address), "is not a regular expression"},
		{fmt.Sprintf(settings, "DEBUG"), "adds or removes an output"},
	} {
		writeFile(t, dir, "filebeat.yml", refused.content)
		eventually(t, func(c *assert.CollectT) { assert.Contains(c, shipper.Log(), refused.cause) })
	}

	writeFile(t, dir, "filebeat.yml", fmt.Sprintf(settings+output, "two", address))
	eventually(t, func(c *assert.CollectT) { assert.Len(c, received(), 1) })
	appendToLog(t, log, "two\nthree\n")
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, []string{"one", "three"}, textsOf(received(), "message")) })
	shipper.Stop()
}
