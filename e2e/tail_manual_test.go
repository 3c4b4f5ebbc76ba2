package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// shippingManual returns a page's blocks of code in one language.
func shippingManual(t *testing.T, page, language string) (blocks []string) {
	text, err := os.ReadFile(filepath.Join("..", "docs", page))
	require.NoError(t, err)
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, block[1])
	}
	require.NotEmpty(t, blocks)
	return blocks
}

// runShippingManual runs a page's commands in dir, and returns what they print.
func runShippingManual(t *testing.T, dir, page string) (stdout, stderr string) {
	var out, log bytes.Buffer
	script := `alogd() { "$0" "$@"; }` + "\n" + strings.Join(shippingManual(t, page, "sh"), "")
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script, binary(t))
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &log
	require.NoError(t, cmd.Run(), log.String())
	return out.String(), log.String()
}

const manualGBKLog = "2025-01-01 \xca\xd7\xd2\xb3\n at a\nDEBUG\n"

func TestTheManualOfTailedFiles(t *testing.T) {
	dir, configs := t.TempDir(), shippingManual(t, "files.md", "yaml")
	require.Len(t, configs, 3)
	writeFile(t, dir, "alogd.yml", configs[0])
	writeFile(t, dir, "logs/app.log", manualGBKLog)
	stdout, _ := runShippingManual(t, dir, "files.md")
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
	writeFile(t, dir, "filebeat.yml", shippingManual(t, "jfilebeat.md", "yaml")[0])
	writeFile(t, dir, "logs/a/app.log", manualGBKLog)
	stdout, _ := runShippingManual(t, dir, "jfilebeat.md")
	assert.Contains(t, stdout, `"message":"2025-01-01 首页\n at a\nDEBUG"`)
	assert.FileExists(t, filepath.Join(dir, "alogd-logs", "ship.log"))
}

func TestTheManualOfImport(t *testing.T) {
	dir := t.TempDir()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, strings.ReplaceAll(combinedLog(2), "2025", "2024"))
	require.NoError(t, writer.Close())
	writeFile(t, dir, "access.log.2.gz", packed.String())
	writeFile(t, dir, "access.log", combinedLog(3))
	writeFile(t, dir, "alogd.yml", "timezone: Asia/Shanghai")
	_, stderr := runShippingManual(t, dir, "import.md")
	assert.Regexp(t, `^store: 5 imported, 0 duplicate.*\nfile: 2 imported.*\nstore: 0 imported, 3 duplicate`, stderr)

	assert.Equal(t, importCount{duplicate: 2}, mustImport(t, dir, "events.json"))
}
