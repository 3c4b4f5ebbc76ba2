package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
)

func TestABeaconThroughNginxReachesTheStoreWithoutItsSecrets(t *testing.T) {
	const session = "0123456789abcdef01234567"
	alogd := start(t, t.TempDir(), "serve", "--access-log", "access.log", "--to", "store:", "--to", "file:events.json")
	proxy := testserver.Proxy(t, alogd.Addr)
	long := strings.Repeat("x", 9000)
	status, _ := send(t, http.MethodGet, proxy.URL+"/t.gif?task=test&sid=1111&long="+long, "",
		"Cookie: PHPSESSID="+session+"; uid=u1; big="+strings.Repeat("y", 10_000), "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:46.0) Gecko/20100101 Firefox/46.0")
	require.Equal(t, http.StatusOK, status)

	stored := alogd.WaitEvents(1)[0]
	assert.Subset(t, stored, object{
		"arg_task": "test", "arg_sid": "1111", "arg_long": long, "cookie_uid": "u1", "clientip": "127.0.0.1", "ua_browser": "Firefox",
		"type": "web", "@version": "1", "status": "200", "size": 43.0,
	})
	alogd.WaitDrained()
	alogd.Stop()
	assert.Equal(t, []object{stored}, readLines(t, filepath.Join(alogd.Dir, "events.json")))
	require.NoError(t, filepath.WalkDir(alogd.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		assert.False(t, strings.Contains(string(content), session), "the session is in %s", path)
		return err
	}))
}

func TestTheAccessLogReopensOnEitherSignal(t *testing.T) {
	alogd := start(t, t.TempDir(), "serve", "--access-log", "access.log", "--to", "file:events.json")
	path := filepath.Join(alogd.Dir, "access.log")
	for round, signal := range []os.Signal{syscall.SIGHUP, syscall.SIGUSR1} {
		require.NoError(t, os.Rename(path, fmt.Sprint(path, ".", round)))
		alogd.Signal(signal)
		eventually(t, func(c *assert.CollectT) { assert.FileExists(c, path) })
		alogd.Beacon(fmt.Sprint("round=", round))
		eventually(t, func(c *assert.CollectT) {
			lines := readLines(c, path)
			require.Len(c, lines, 1)
			assert.Equal(c, fmt.Sprint("round=", round), lines[0]["args"])
		})
	}
}

func TestTheCollectorsSettingsTakeEffect(t *testing.T) {
	dir, certs := t.TempDir(), testserver.Certificates(t)
	config := writeFile(t, dir, "alogd.yml", fmt.Sprintf(`
tls: {cert: %q, key: %q}
sites: [shop.example]
truncate_addresses: true
charset: gbk
aliases: {p: page}
cookies: {keep: [session]}
limits: {params: 3}
`, certs.ServerCertFile, certs.ServerKeyFile))
	alogd := start(t, dir, "serve", "--config", config)
	transport := &http.Transport{TLSClientConfig: certs.ClientConfig()}
	defer transport.CloseIdleConnections()
	for query, want := range map[string]int{"site=shop.example&p=/%CA%D7": 200, "site=other": 403, "site=shop.example&a=1&b=2&c=3": 413} {
		request, err := http.NewRequest(http.MethodGet, "https://"+alogd.Addr+"/t.gif?"+query, nil)
		require.NoError(t, err)
		request.Header = http.Header{"Cookie": {"session=s1"}, "X-Forwarded-For": {"203.0.113.9"}}
		response, err := transport.RoundTrip(request)
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, want, response.StatusCode, query)
	}
	assert.Subset(t, alogd.WaitEvents(1)[0], object{"page": "/首", "clientip": "203.0.113.0", "cookie_session": "s1"})
	_, metrics := send(t, http.MethodGet, alogd.AdminURL+"/metrics", "")
	assert.Regexp(t, `reason="site_not_allowed".* 1\n`, metrics)
	assert.Regexp(t, `reason="too_many_params".* 1\n`, metrics)
}
