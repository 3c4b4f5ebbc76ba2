package e2e

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSystemdUnit(t *testing.T) {
	dir := t.TempDir()
	unit := strings.NewReplacer("/usr/local/bin/alogd", binary(t), "/etc/alogd", dir, "/var/lib/alogd", filepath.Join(dir, "data")).
		Replace(readText(t, "../deploy/alogd@.service"))
	path := writeFile(t, dir, "alogd@serve.service", unit)
	// An unknown key is only a warning.
	assert.NotContains(t, mustExec(t, dir, "systemd-analyze", "verify", path), "alogd@")
	mustExec(t, dir, "systemd-analyze", "security", "--offline=true", "--threshold=20", path)

	line := func(key, instance string) string {
		return strings.ReplaceAll(regexp.MustCompile(`(?m)^` + key + `=(.*)`).FindStringSubmatch(unit)[1], "%i", instance)
	}
	startInstance := func(instance, config string) *daemon {
		writeFile(t, dir, instance+".yaml", config)
		d := start(t, dir, strings.Fields(line("ExecStart", instance))[1:]...)
		reload := strings.Fields(strings.ReplaceAll(line("ExecReload", instance), "$MAINPID", strconv.Itoa(d.PID())))
		mustExec(t, dir, reload[0], reload[1:]...)
		return d
	}
	serve := startInstance("serve", "")
	serve.Beacon("t=pageview")
	var others []*daemon
	for _, instance := range []string{"index", "ship"} {
		others = append(others, startInstance(instance, "inputs: [{from: 'file:"+writeFile(t, dir, instance+".log", "a line\n")+"', tail_files: false}]"))
	}
	require.Len(t, serve.WaitEvents(3), 3)
	for _, d := range append(others, serve) {
		d.Stop()
	}
}
