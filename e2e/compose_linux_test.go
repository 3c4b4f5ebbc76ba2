package e2e

import (
	"encoding/json"
	"fmt"
	"go/version"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
)

// composeSecrets returns what `make .env` writes.
func composeSecrets(t *testing.T) string {
	dir := t.TempDir()
	mustExec(t, dir, "make", "--file", repositoryPath(t, "Makefile"), ".env")
	info, err := os.Stat(filepath.Join(dir, ".env"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	return readText(t, filepath.Join(dir, ".env"))
}

func TestComposeFile(t *testing.T) {
	secrets := composeSecrets(t)
	assert.NotEqual(t, secrets, composeSecrets(t))
	for _, secret := range []string{"ALOGD_ADMIN_PASSWORD", "ALOGD_KEY", "ELASTIC_PASSWORD", "KIBANA_PASSWORD"} {
		_, stderr, err := composeConfig(t, secrets+secret+"=\n")
		assert.Error(t, err)
		assert.Contains(t, stderr, secret+" is missing a value: run make .env")
	}

	services, stderr, err := composeConfig(t, secrets)
	require.NoError(t, err, stderr)
	assert.Empty(t, stderr)
	assert.ElementsMatch(t, []string{"nginx", "collector", "kafka", "indexer", "elasticsearch"}, slices.Collect(maps.Keys(services)))

	services, stderr, err = composeConfig(t, secrets+"COMPOSE_PROFILES=redis,kibana\n")
	require.NoError(t, err, stderr)
	assert.Len(t, services, 8)
	for name, service := range services {
		if service.Build == nil {
			assert.Regexp(t, `:\d+\.\d+\.\d+$`, service.Image, name)
		} else {
			assert.FileExists(t, repositoryPath(t, service.Build.Dockerfile))
		}
		assert.Equal(t, service.Restart != "", len(service.Healthcheck.Test) > 0, "%s: what keeps running has a health check", name)
		for _, port := range service.Ports {
			assert.Equal(t, name != "nginx", port.HostIP == "127.0.0.1", name)
		}
	}
}

func TestDockerfile(t *testing.T) {
	dockerfile := readText(t, "../deploy/Dockerfile")
	// Go's image refuses to fetch another toolchain.
	needed := regexp.MustCompile(`(?m)^go (\S+)`).FindStringSubmatch(readText(t, "../go.mod"))[1]
	pinned := regexp.MustCompile(`FROM golang:([\d.]+)`).FindStringSubmatch(dockerfile)[1]
	assert.GreaterOrEqual(t, version.Compare("go"+pinned, "go"+needed), 0)
	assert.Regexp(t, `(?m)^USER [1-9]\d*:`, dockerfile)
	assert.Contains(t, strings.Fields(readText(t, "../.dockerignore")), ".env")
}

// The server is a stand-in, since Elasticsearch's test distribution lacks a module that storing passwords needs.
func TestComposeSetsKibanasPassword(t *testing.T) {
	requests := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		requests <- fmt.Sprintf("%s:%s %s %s %s", user, password, r.Method, r.URL, body)
	}))
	defer server.Close()
	s := newComposeStack(t)
	s.configure(composeSecrets(t) + documented(t, "deploying.md", "COMPOSE_PROFILES=kibana"))
	s.addrs["elasticsearch:9200"] = server.Listener.Addr().String()
	testserver.Program(t, "curl")
	output, err := s.entry("kibana-password").CombinedOutput()
	require.NoError(t, err, "%s", output)
	kibana := s.services["kibana"].Environment
	assert.Equal(t, fmt.Sprintf(`elastic:%s POST /_security/user/%s/_password {"password":%q}`,
		s.services["elasticsearch"].Environment["ELASTIC_PASSWORD"], kibana["ELASTICSEARCH_USERNAME"], kibana["ELASTICSEARCH_PASSWORD"]), <-requests)
}

func TestComposeStack(t *testing.T) {
	secrets, s := composeSecrets(t)+"TIMEZONE="+noonZone()+"\n", newComposeStack(t) // visitors are new each midnight
	s.configure(secrets)
	s.up("nginx", "collector", "indexer", "kafka", "elasticsearch")
	signIn := "Authorization: Bearer " + s.services["indexer"].Environment["ALOGD_ADMIN_PASSWORD"]
	nginx, dashboard := "http://"+s.addr("nginx", "80"), "http://"+s.addr("indexer", "8081")

	for _, name := range []string{"collector", "indexer"} {
		eventually(t, func(c *assert.CollectT) {
			output, err := s.command(name, "sh", "-c", `"$0" check && "$0" status`, binary(t)).CombinedOutput()
			assert.NoError(c, err, "%s: %s", name, output)
		})
	}

	// The browser is not at nginx's address, and lies about its own.
	var sent []string
	browse := func(base, sid string) {
		mustExec(t, "", "curl", "-fsS", "-o", os.DevNull, "--interface", "127.0.0.9", "--user-agent", "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
			"-H", "X-Forwarded-For: 203.0.113.9", "-H", signIn, base+"/t.gif?t=pageview&site=shop.example&sid="+sid)
		sent = append(sent, sid)
	}
	expectOneVisitor := func() {
		var page struct{ Events []object }
		eventually(t, func(c *assert.CollectT) {
			status, reply := send(c, http.MethodGet, dashboard+"/api/events?site=shop.example&"+allTime, "", signIn)
			require.Equal(c, http.StatusOK, status, reply)
			require.NoError(c, json.Unmarshal([]byte(reply), &page))
			require.Len(c, page.Events, len(sent))
		})
		for _, event := range page.Events {
			assert.Contains(t, sent, event["arg_sid"])
			assert.Equal(t, "127.0.0.9", event["clientip"], event["arg_sid"])
			assert.Equal(t, page.Events[0]["visitor"], event["visitor"], event["arg_sid"])
		}
		require.NotEmpty(t, page.Events[0]["visitor"])
	}

	browse(nginx, "proxied")
	browse("http://"+s.addr("collector", "8080"), "direct")
	browse(dashboard+"/api/demo", "demo")
	s.kill("collector")
	browse(nginx, "fallback")
	eventually(t, func(c *assert.CollectT) { // nginx logs a request after answering it
		assert.Contains(c, readText(c, s.path("nginx", "/var/log/alog")+"/fallback.log"), "sid=fallback")
	})
	s.up("collector")
	expectOneVisitor()

	for url, want := range map[string]int{
		nginx + "/alog.js": 200, nginx + "/api/events": 404, dashboard + "/demo/": 200,
		dashboard + "/api/events": 401, "http://" + s.addr("collector", "8081") + "/metrics": 401, "http://" + s.addr("elasticsearch", "9200"): 401,
	} {
		status, _ := send(t, http.MethodGet, url, "")
		assert.Equal(t, want, status, url)
	}

	// The delete rule that indexer.yaml offers is valid, and spares today.
	s.mount("indexer", "#- {action", "- {action")
	output, err := s.command("indexer", binary(t), "curate").CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "nothing to do")

	// What is spooled for Kafka goes to Redis.
	s.kill("kafka")
	browse(nginx, "spooled")
	s.kill("collector", "indexer")
	s.configure(secrets + documented(t, "deploying.md", "COMPOSE_PROFILES=redis"))
	assert.Equal(t, new(0), s.services["kafka"].Scale)
	s.up("redis", "collector", "indexer")
	browse(nginx, "redis")
	expectOneVisitor()
	persistence := mustExec(t, "", "redis-cli", "-p", s.port("redis", "6379"), "config", "get", "appendonly", "maxmemory-policy")
	assert.Contains(t, persistence, "appendonly\nyes")
	assert.Contains(t, persistence, "maxmemory-policy\nnoeviction")
}
