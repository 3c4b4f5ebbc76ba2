package e2e

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/internal/testserver"
)

// refusingCluster returns the address of a server that takes no credentials. The test cluster has no security plugin.
func refusingCluster(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":{"type":"security_exception","reason":"unable to authenticate user"},"status":401}`, http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// checkFails runs alogd check, and expects each pattern among its complaints.
func checkFails(t *testing.T, dir string, args []string, patterns ...string) {
	t.Helper()
	stdout, stderr, err := run(t, dir, append([]string{"check"}, args...)...)
	require.Error(t, err, stdout+stderr)
	assert.NotContains(t, stdout, "valid")
	for _, pattern := range patterns {
		assert.Regexp(t, pattern, stderr)
	}
}

func TestCheckNamesEveryFaultOfAConfigurationAtOnce(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "routes.conf", "<match **>\n  to stroe\n</match>\n")
	writeFile(t, dir, "alogd.yml", `
listen: "8080"
admin: 0.0.0.0:8081
tls: {cert: missing.pem, key: missing.key}
routes: routes.conf
outputs: ["store:?memory=1MiB", "file:a.json", "file:b.json"]
dashboard: {from: file}
`)
	checkFails(t, dir, []string{"--offline", "--config", "alogd.yml"}, `listen: .*write it like`, `set a password or token`, `missing\.pem`,
		`routes.conf:\d.*stroe`, `set memory to at least`, `two outputs are named "file"`, `dashboard.from`)

	checkFails(t, dir, []string{"--listen", "127.0.0.1:8080", "--admin", "127.0.0.1:8080"}, `give each its own port`)
	checkFails(t, dir, []string{"--to", "file:alogd.yml/events.json"}, `output file: .*alogd.yml`)

	stdout, _ := mustRun(t, dir, "check", "--offline", "--to", "store:", "--to", "redis://"+testserver.FreeAddr(t))
	assert.Equal(t, "the configuration is valid\n", stdout)
	assert.NoDirExists(t, filepath.Join(dir, "data"))
}

func TestCheckLoadsTheCertificatesOfListeningInputsAndTakesNoPort(t *testing.T) {
	dir, taken, certs := t.TempDir(), refusingCluster(t), testserver.Certificates(t)
	for _, scheme := range []string{"beats", "forward"} {
		input := scheme + "://" + taken + "?tls.key=" + certs.ServerKeyFile + "&tls.cert="
		checkFails(t, dir, []string{"--offline", "--from", input + "missing.pem"}, `input `+scheme+`: .*missing\.pem`)
		mustRun(t, dir, "check", "--from", input+certs.ServerCertFile)
	}
}

func TestCommonMistakesAreNamedWithTheirFix(t *testing.T) {
	dir := t.TempDir()
	for content, want := range map[string]string{
		"sites: [https://shop.example]":  `sites: .*write the host alone`,
		"public_url: stats.example.com":  `public_url: .*has no scheme`,
		"to: ['store:']":                 `choose from .*outputs`,
		"output: ['store:']":             `did you mean "outputs"`,
		"outputs:\n  - store:":           `quote one that ends in ":"`,
		"outputs: ['opensearch://host']": `like http://127.0.0.1:9200`,
	} {
		writeFile(t, dir, "alogd.yml", content)
		checkFails(t, dir, []string{"--offline", "--config", "alogd.yml"}, want)
	}
	checkFails(t, dir, []string{"alogd.yml"}, `with --config`)

	website := httptest.NewServer(http.NotFoundHandler())
	defer website.Close()
	checkFails(t, dir, []string{"--to", website.URL}, `check that the URL names Elasticsearch`)

	_, stderr, err := run(t, dir, "serve", "--listen", "8080")
	require.Error(t, err)
	assert.Contains(t, stderr, "write --listen like 127.0.0.1:8080")
}

func TestCheckAgainstRedis(t *testing.T) {
	dir := t.TempDir()
	evicting := testserver.Redis(t, testserver.Config("maxmemory 50mb", "maxmemory-policy allkeys-lru", "user alogd on >right ~* +@all")).Addr
	checkFails(t, dir, []string{"--to", "redis://alogd:wrong@" + evicting}, `output redis: .*WRONGPASS.*password`)
	checkFails(t, dir, []string{"--from", "redis://alogd:right@" + evicting}, `input redis: .*set maxmemory-policy noeviction`)
	checkFails(t, dir, []string{"--to", "redis://" + testserver.FreeAddr(t)}, `connection refused`)

	stdout, stderr := mustRun(t, dir, "check", "--to", "redis://"+testserver.Redis(t, testserver.Config("appendonly no")).Addr)
	assert.Contains(t, stdout, "output redis answers")
	assert.Regexp(t, `warning: output redis: .*set appendonly yes`, stderr)
}

func TestCheckAgainstKafka(t *testing.T) {
	dir, topic := t.TempDir(), "kafka://"+servers.Kafka(t).Addr+"/check-"+rand.Text()
	stdout, stderr := mustRun(t, dir, "check", "--to", topic)
	assert.Contains(t, stderr, "warning: output kafka: the topic is missing")
	assert.Contains(t, stdout, "output kafka answers")
	existing := topic + "?create_topic=false"
	checkFails(t, dir, []string{"--from", existing, "--to", existing}, `input kafka: .*create`, `output kafka: .*create`)
	mustRun(t, dir, "generate", "--count", "1", "--to", topic)
	mustRun(t, dir, "check", "--from", existing, "--to", existing)
}

func TestCheckOfKafkaCredentials(t *testing.T) {
	dir, secure := t.TempDir(), servers.Kafka(t).Secure()
	as := func(password string) string {
		return "kafka://" + secure.User + ":" + password + "@" + secure.SASLAddr + "/beacons"
	}
	checkFails(t, dir, []string{"--to", as("wrong")}, `output kafka: .*password`)
	mustRun(t, dir, "check", "--to", as(secure.Password))
}

func TestCheckAgainstOpenSearch(t *testing.T) {
	dir, indices := t.TempDir(), newDailyIndices(t, servers.OpenSearch(t))
	stdout, _ := mustRun(t, dir, "check", "--to", indices.To)
	assert.Contains(t, stdout, "output http answers")
	_, templates := send(t, http.MethodGet, indices.server.URL+"/_cat/templates", "")
	assert.NotContains(t, templates, strings.TrimPrefix(indices.all, indices.server.URL+"/"), "check installed a template")

	checkFails(t, dir, []string{"--to", indices.To + "&refresh_interval=soon"}, `refresh_interval`)
	checkFails(t, dir, []string{"--to", strings.Replace(indices.To, "http:", "https:", 1)}, `output http: .*HTTP`)
	checkFails(t, dir, []string{"--to", "http://writer:wrong@" + refusingCluster(t)}, `401.*password`)
}

func TestCheckNamesAnUntrustedProxyUntilItIsTrusted(t *testing.T) {
	dir := t.TempDir()
	config := writeFile(t, dir, "alogd.yml", "trusted_proxies: [192.0.2.1]\noutputs: [file:events.json]")
	d := start(t, dir, "serve", "--config", config)
	mustRun(t, dir, "check", "--config", config)
	status, _ := send(t, http.MethodGet, testserver.Proxy(t, d.Addr).URL+"/t.gif?t=pageview", "")
	require.Equal(t, http.StatusOK, status)
	const fix = "If 127.0.0.1 is your proxy, add it to trusted_proxies."
	assert.Equal(t, fix, awaitProblem(t, d, pipeline.Untrusted).Fix)
	eventually(t, func(c *assert.CollectT) {
		_, stderr, _ := run(t, dir, "check", "--config", config)
		assert.Contains(c, stderr, fix)
	})
	d.Stop()
	checkFails(t, dir, []string{"--config", config}, fix)
	awaitStatusText(t, dir, `not running`, fix)
	mustRun(t, dir, "check", "--config", writeFile(t, dir, "alogd.yml", "trusted_proxies: [127.0.0.1]"))
}
