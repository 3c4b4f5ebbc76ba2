package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
)

// TestPackages builds the last commit, away from the checkout.
func TestPackages(t *testing.T) {
	if _, err := os.Stat("../.git"); err != nil {
		t.Skip("needs a git checkout to clone")
	}
	clone, unpacked := t.TempDir(), t.TempDir()
	mustExec(t, "", "git", "clone", "--quiet", "file://"+repositoryPath(t, ""), clone)
	mustExec(t, clone, "git", "tag", "v1.99.0")
	// With -trimpath every dependency would be compiled again.
	mustExec(t, clone, "make", "build", "dist", "PLATFORMS=", "RELEASE_FLAGS=")
	t.Run("from a clone", func(t *testing.T) { doMainJob(t, filepath.Join(clone, "bin", "alogd")) })

	name, _, _ := strings.Cut(mustExec(t, filepath.Join(clone, "dist"), "shasum", "--check", "SHA256SUMS"), ".tar.gz: OK")
	require.Regexp(t, `^alogd-v1\.99\.0-\w+-\w+$`, name)
	mustExec(t, unpacked, "tar", "-xzf", filepath.Join(clone, "dist", name+".tar.gz"))
	require.NoError(t, os.RemoveAll(clone))
	root := filepath.Join(unpacked, name)
	assert.Equal(t, "alogd version v1.99.0\n", mustExec(t, "", filepath.Join(root, "alogd"), "--version"))
	t.Run("from the archive", func(t *testing.T) { doMainJob(t, filepath.Join(root, "alogd")) })

	for _, file := range []string{"LICENSE", "docs/deploying.md", "deploy/alogd@.service", "deploy/nginx.conf", "deploy/alerts.yml"} {
		assert.FileExists(t, filepath.Join(root, file))
	}
	licences := readText(t, filepath.Join(root, "THIRD_PARTY_LICENSES"))
	linked := regexp.MustCompile(`(?m)^\tdep\t(\S+)\t(\S+)`).FindAllStringSubmatch(mustExec(t, root, "go", "version", "-m", "alogd"), -1)
	require.NotEmpty(t, linked)
	for _, module := range linked {
		assert.True(t, strings.Contains(licences, "== "+module[1]+"@"+module[2]+"/"), "no licence for %s", module[1])
	}
	for _, work := range []string{"Go go1.", "preact", "web-vitals", "Libraries inside DuckDB"} {
		assert.True(t, strings.Contains(licences, "== "+work), "no licence for %s", work)
	}
}

func doMainJob(t *testing.T, program string) {
	d := prepare(t, t.TempDir(), "serve")
	d.Command[0] = program
	d.Start()
	d.Beacon("t=pageview&task=test&sid=1111")
	assert.Equal(t, "test", d.WaitEvents(1)[0]["arg_task"])
	for _, url := range []string{d.URL + "/alog.js", d.AdminURL + "/", d.AdminURL + "/app.js", d.AdminURL + "/demo/"} {
		status, _ := send(t, http.MethodGet, url, "")
		assert.Equal(t, http.StatusOK, status, url)
	}
	d.Stop()
}

func TestShellCompletion(t *testing.T) {
	completion, _ := runScript(t, t.TempDir(), documented(t, "deploying.md", "completion bash")+"complete -p alogd")
	assert.Contains(t, completion, "__start_alogd")
	for typed, offer := range map[string]string{"cur": "curate", "curate op": "optimize", "curate delete in": "indices", "serve --acc": "--access-log"} {
		offers, _ := mustRun(t, t.TempDir(), append([]string{"__complete"}, strings.Fields(typed)...)...)
		assert.Contains(t, strings.Fields(offers), offer, typed)
	}
}

func TestMakeLoad(t *testing.T) {
	version := regexp.MustCompile(`VEGETA_VERSION := (\S+)`).FindStringSubmatch(readText(t, "../Makefile"))[1]
	testserver.Program(t, repositoryPath(t, ".tools/vegeta-"+version+"/vegeta"))
	d := start(t, t.TempDir(), "serve")
	report := mustExec(t, "..", "make", "load", "URL="+d.URL, "RATE=20", "DURATION=5s")
	answered := regexp.MustCompile(`(?m)^Status Codes .* 200:(\d+)\s*$`).FindStringSubmatch(report)
	require.NotNil(t, answered, report)
	require.Contains(t, report, "100.00%")
	count, _ := strconv.Atoi(answered[1])
	kinds := map[any]bool{}
	for _, event := range d.WaitEvents(count) {
		kinds[event["arg_t"]] = true
		assert.Equal(t, "load.test", event["site"])
		assert.NotEqual(t, "bot", event["ua_device"])
	}
	assert.Len(t, kinds, 4)
}
