package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/brokertest"
	"github.com/alogd/alogd/internal/testserver"
)

// readme is named, like every page, from docs/.
const readme = "../README.md"

var fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")

func pageText(t testing.TB, page string) string {
	t.Helper()
	return readText(t, filepath.Join("../docs", page))
}

// blocksOf returns a page's blocks of code in one language.
func blocksOf(t testing.TB, page, language string) (blocks []string) {
	t.Helper()
	for _, block := range fencedBlock.FindAllStringSubmatch(pageText(t, page), -1) {
		if block[1] == language {
			blocks = append(blocks, block[2])
		}
	}
	require.NotEmpty(t, blocks, "%s has no block of %s", page, language)
	return blocks
}

// documented returns the first block of code, on a page of the manual, that holds some text.
func documented(t testing.TB, page, text string) string {
	t.Helper()
	for _, block := range fencedBlock.FindAllStringSubmatch(pageText(t, page), -1) {
		if strings.Contains(block[2], text) {
			return block[2]
		}
	}
	require.FailNow(t, "no block of code", "%s no longer shows %q", page, text)
	return ""
}

// documentedLine returns the first line of code that holds some text.
func documentedLine(t testing.TB, page, text string) string {
	t.Helper()
	return regexp.MustCompile(`.*` + regexp.QuoteMeta(text) + `.*`).FindString(documented(t, page, text))
}

// localised replaces pairs of texts. Each must occur, or a changed page would have a test dial the manual's address.
func localised(t testing.TB, text string, pairs ...string) string {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		require.Contains(t, text, pair[0])
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// runScript runs lines of the manual in dir. Each must succeed, and an HTTP error fails curl.
func runScript(t testing.TB, dir, script string) (stdout, stderr string) {
	t.Helper()
	if strings.Contains(script, "curl ") {
		testserver.Program(t, "curl")
	}
	const programs = `program=$0; alogd() { "$program" "$@"; }; curl() { command curl --fail --noproxy '*' "$@"; }` + "\n"
	var out, log bytes.Buffer
	shell := exec.CommandContext(t.Context(), testserver.Program(t, "bash"), "-e", "-o", "pipefail", "-c", programs+script, binary(t))
	shell.Dir, shell.Stdout, shell.Stderr = dir, &out, &log
	require.NoError(t, shell.Run(), "%s\n%s", script, &log)
	return out.String(), log.String()
}

// runPage runs all of a page's sh blocks.
func runPage(t testing.TB, dir, page string) (stdout, stderr string) {
	t.Helper()
	return runScript(t, dir, strings.Join(blocksOf(t, page, "sh"), ""))
}

// TestManualRuns saves each block that begins with a file's name, and runs each console block.
// A command must print what follows it, in which ... stands for any text.
func TestManualRuns(t *testing.T) {
	for _, page := range []string{"routing.md", "logstash.md", "operations.md", "configuration.md", "outputs.md"} {
		t.Run(page, func(t *testing.T) {
			dir, commands := copyOfExamples(t), 0
			var configs []string
			for _, block := range fencedBlock.FindAllStringSubmatch(pageText(t, page), -1) {
				switch language, body := block[1], block[2]; language {
				case "yaml", "apache":
					name, _, _ := strings.Cut(strings.TrimPrefix(body, "# "), "\n")
					if writeFile(t, dir, name, body); language == "yaml" {
						configs = append(configs, name)
					}
				case "console":
					for _, step := range strings.Split("\n"+strings.ReplaceAll(body, "\\\n", ""), "\n$ ")[1:] {
						command, want, _ := strings.Cut(strings.TrimSpace(step), "\n")
						got, _ := runScript(t, dir, command)
						assert.Regexp(t, "^"+strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*")+"$", strings.TrimSpace(got), command)
						commands++
					}
				}
			}
			require.NotZero(t, commands)
			for _, config := range configs {
				mustRun(t, dir, "check", "--offline", "--config", config)
			}
		})
	}
}

func TestReadmeSendsABeaconAndFindsIt(t *testing.T) {
	alogd := start(t, t.TempDir(), "serve")
	lines := localised(t, documented(t, readme, "curl "), "http://127.0.0.1:8080", alogd.URL, "http://127.0.0.1:8081", alogd.AdminURL)
	sending, asking, _ := strings.Cut(lines, "\n")
	runScript(t, alogd.Dir, sending)
	alogd.WaitEvents(1)
	stdout, _ := runScript(t, alogd.Dir, asking)
	assert.Contains(t, stdout, `"arg_task":"test","arg_sid":"1111"`)
}

func TestReadmeGrowsOntoKafka(t *testing.T) {
	const kafka = "kafka://localhost:9092/alog"
	dir, topic, indices := t.TempDir(), brokertest.NewTopic(servers.Kafka(t).Addr).String(), newDailyIndices(t, servers.OpenSearch(t))
	// asTyped drops the flags that the harness adds.
	asTyped := func(d *daemon, line string, pairs ...string) {
		d.Command = d.Command[:1]
		for _, word := range strings.Fields(localised(t, line, pairs...))[1:] {
			d.Command = append(d.Command, strings.Trim(word, "'"))
		}
		d.Start()
	}
	collector, indexer := prepare(t, dir, "serve"), prepare(t, dir, "index")
	t.Setenv("ALOGD_LISTEN", collector.Addr)
	collector.AdminURL = collector.URL // it has no admin port, and the beacon port answers /healthz too
	asTyped(collector, documentedLine(t, readme, "alogd serve "), kafka, topic)
	asTyped(indexer, documentedLine(t, readme, "alogd index "), kafka, topic, "http://localhost:9200", indices.To,
		"127.0.0.1:8081", strings.TrimPrefix(indexer.AdminURL, "http://"))
	collector.Beacon("task=test")
	assert.Equal(t, "test", indexer.WaitEvents(1)[0]["arg_task"])
}

// writeAccessLogs writes access.log with three requests, and a gzipped generation with two.
func writeAccessLogs(t *testing.T, dir, rotated string) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, strings.ReplaceAll(combinedLog(2), "2025", "2024"))
	require.NoError(t, writer.Close())
	writeFile(t, dir, rotated, packed.String())
	writeFile(t, dir, "access.log", combinedLog(3))
}

func TestReadmeImportsWithoutDuplicates(t *testing.T) {
	dir := t.TempDir()
	writeAccessLogs(t, dir, "access.log.1.gz")
	for _, want := range []importCount{{imported: 5}, {duplicate: 5}} {
		_, stderr := runScript(t, dir, documentedLine(t, readme, "alogd import "))
		assert.Equal(t, want, closingCount(t, stderr))
	}
}

func TestReadmeShipsWithAJfilebeatFile(t *testing.T) {
	dir := t.TempDir()
	logstash, received := lumberjackPeer(t)
	writeFile(t, dir, "filebeat.yml", localised(t, blocksOf(t, "jfilebeat.md", "yaml")[0],
		"logstash1:5044, logstash2:5044", logstash, "encoding: gbk", "encoding: gbk\n      tail_files: false"))
	writeFile(t, dir, "logs/app.log", manualGBKLog+"2025-01-02 next\n")
	start(t, dir, strings.Fields(documentedLine(t, readme, "alogd ship "))[1:]...)
	eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, textsOf(received(), "message"), "2025-01-01 首页\n at a\nDEBUG")
	})
}

func TestTheManualOfConfiguration(t *testing.T) {
	dir, indices := t.TempDir(), newDailyIndices(t, servers.OpenSearch(t))
	writeFile(t, dir, "alogd.yml", localised(t, blocksOf(t, "configuration.md", "yaml")[0], "http://127.0.0.1:9200", indices.To))
	alogd := start(t, dir, "serve", "--config", "alogd.yml")
	alogd.Beacon("t=pageview&site=www.shop.example", "X-Forwarded-For: 203.0.113.9")
	assert.Equal(t, "127.0.0.1", alogd.WaitEvents(1)[0]["clientip"], "trusted_proxies replaces loopback")
	alogd.WaitFirstScan()
	writeFile(t, dir, "logs/app-1.log", "started\n")
	assert.Subset(t, alogd.WaitEvents(2)[0], object{"type": "app", "message": "started"})
	indices.waitCount(2)
	alogd.Stop()
	assert.Len(t, readLines(t, filepath.Join(dir, "logs", "access.log")), 1)
}

func TestTheManualOfEvents(t *testing.T) {
	alogd := start(t, t.TempDir(), "serve", "--access-log", "own.log")
	runScript(t, alogd.Dir, localised(t, documented(t, "events.md", "curl "), "http://127.0.0.1:8080", alogd.URL))
	sent := alogd.WaitEvents(3)
	assert.ElementsMatch(t, []string{"<nil>", "event", "timing"}, textsOf(sent, "arg_t"))
	assert.ElementsMatch(t, []string{"127.0.0.1", "shop", "shop"}, textsOf(sent, "site"))

	line := documented(t, "events.md", `"request_id"`)
	assert.Equal(t, importCount{imported: 1}, mustImport(t, alogd.Dir, writeFile(t, alogd.Dir, "manual.log", line)))
	assert.Subset(t, alogd.WaitEvents(4)[3], object{"@timestamp": "2025-06-01T12:00:00.000Z", "arg_task": "test", "arg_sid": "1111", "size": 43.0})

	alogd.Stop()
	keys := regexp.MustCompile(`"[@\w]+":`)
	own, _, _ := strings.Cut(readText(t, filepath.Join(alogd.Dir, "own.log")), "\n")
	assert.Equal(t, keys.FindAllString(own, -1), keys.FindAllString(line, -1), "the manual's line is like one that alogd writes")
}

func TestTheManualOfTroubleshooting(t *testing.T) {
	dir, page := t.TempDir(), pageText(t, "troubleshooting.md")
	to, _ := blockedFolder(t, dir)
	old := start(t, dir, "serve", "--to", to+"?name=OLD")
	old.Beacon("t=pageview")
	old.Kill()
	start(t, dir, "serve", "--to", "file:new.json?name=NEW")
	writeRoutes(t, dir, "<match **>|to store|</match>")

	commands := regexp.MustCompile("`(alogd (?:status|check|route|replay)[^`]*)`").FindAllStringSubmatch(page, -1)
	require.NotEmpty(t, commands)
	for _, command := range commands {
		runScript(t, dir, strings.Replace(command[1], "--explain", "--explain --routes routes.conf web.pageview", 1))
	}
	waitField(t, dir, "new", "arg_t", "pageview")

	for message, args := range map[string][]string{
		"in use by another alogd": {"serve", "--listen", testserver.FreeAddr(t), "--admin", ""},
		"alogd has not run in":    {"status", "--data", "elsewhere"},
		"is open to other machines": {
			"check", "--offline", "--config", writeFile(t, dir, "open.yml", "admin: 0.0.0.0:8081"),
		},
	} {
		assert.Contains(t, page, "`"+message+"`")
		stdout, stderr, err := run(t, dir, args...)
		require.Error(t, err, message)
		assert.Contains(t, stdout+stderr, message)
	}
}

const manualGBKLog = "2025-01-01 \xca\xd7\xd2\xb3\n at a\nDEBUG\n"

func TestTheManualOfTailedFiles(t *testing.T) {
	dir, configs := t.TempDir(), blocksOf(t, "files.md", "yaml")
	require.Len(t, configs, 3)
	writeFile(t, dir, "alogd.yml", configs[0])
	writeFile(t, dir, "logs/app.log", manualGBKLog)
	stdout, _ := runPage(t, dir, "files.md")
	assert.Equal(t, []string{"2025-01-01 首页\n at a"}, textsOf(readLines(t, filepath.Join(dir, "events.json")), "message"))
	assert.Equal(t, []string{"2025-01-01 首页", " at a", "DEBUG"}, textsOf(decodeLines(t, stdout), "message"))

	for _, c := range []struct {
		settings, log string
		want          []string
	}{
		{configs[1], "2025-01-01 a\n at b\n2025-01-02 c\n", []string{"2025-01-01 a\n at b", "2025-01-02 c"}},
		{configs[2], "T1 begin\nT12 begin\nT1 debit\ncache miss\nT12 end\nT1 end\n", []string{"cache miss", "T12 begin\nT12 end", "T1 begin\nT1 debit\nT1 end"}},
	} {
		dir := t.TempDir()
		writeFile(t, dir, "app.log", c.log)
		config := writeFile(t, dir, "alogd.yml", "inputs:\n- from: file:app.log"+strings.ReplaceAll("\n"+c.settings, "\n", "\n  "))
		stdout, _ := mustRun(t, dir, "ship", "--config", config, "--once", "--to", "stdout:")
		assert.Equal(t, c.want, textsOf(decodeLines(t, stdout), "message"))
	}
}

func TestTheManualOfJfilebeat(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "filebeat.yml", blocksOf(t, "jfilebeat.md", "yaml")[0])
	writeFile(t, dir, "logs/a/app.log", manualGBKLog)
	stdout, _ := runPage(t, dir, "jfilebeat.md")
	assert.Contains(t, stdout, `"message":"2025-01-01 首页\n at a\nDEBUG"`)
	assert.FileExists(t, filepath.Join(dir, "alogd-logs", "ship.log"))
}

func TestTheManualOfImport(t *testing.T) {
	dir := t.TempDir()
	writeAccessLogs(t, dir, "access.log.2.gz")
	writeFile(t, dir, "alogd.yml", "timezone: Asia/Shanghai")
	_, stderr := runPage(t, dir, "import.md")
	assert.Regexp(t, `^store: 5 imported, 0 duplicate.*\nfile: 2 imported.*\nstore: 0 imported, 3 duplicate`, stderr)

	assert.Equal(t, importCount{duplicate: 2}, mustImport(t, dir, "events.json"))
}

func TestTheManualOfQueries(t *testing.T) {
	dir := t.TempDir()
	mustRun(t, dir, "generate", "--count", "500")
	for _, config := range slices.Concat(blocksOf(t, "api.md", "yaml"), blocksOf(t, "store.md", "yaml")) {
		mustRun(t, dir, "check", "--offline", "--config", writeFile(t, dir, "alogd.yml", config))
	}
	alogd := start(t, dir, "serve")
	runScript(t, dir, localised(t, strings.Join(blocksOf(t, "api.md", "sh"), ""), "http://127.0.0.1:8081", alogd.AdminURL))
}

func TestTheManualOfProtocols(t *testing.T) {
	dir, certs := t.TempDir(), testserver.Certificates(t)
	config := localised(t, blocksOf(t, "protocols.md", "yaml")[0],
		"server.pem", certs.ServerCertFile, "server.key", certs.ServerKeyFile, "agents-ca.pem", certs.CAFile, "ca.pem", certs.CAFile)
	mustRun(t, dir, "check", "--offline", "--config", writeFile(t, dir, "alogd.yml", config))
}

func TestTheManualOfElasticsearch(t *testing.T) {
	const search = "http://127.0.0.1:9200"
	dir, list, indices := t.TempDir(), testserver.Redis(t), newDailyIndices(t, servers.OpenSearch(t))
	start(t, dir, "serve", "--to", "redis://"+list.Addr).Beacon("task=test")
	indexing := localised(t, documentedLine(t, "elasticsearch.md", "alogd index "), "127.0.0.1:6379", list.Addr, search, indices.To)
	start(t, dir, strings.Fields(indexing)[1:]...)
	indices.waitCount(1)
	stdout, _ := runScript(t, dir, localised(t, documentedLine(t, "elasticsearch.md", "curl "), search+"/logstash-web-*", indices.all))
	assert.Contains(t, stdout, `"arg_task":"test"`)
}
