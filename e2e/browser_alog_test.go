package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/brokertest"
	"github.com/alogd/alogd/internal/esclient/estest"
	"github.com/alogd/alogd/internal/testserver"
)

// alogPage is written for the alog library. It takes the library's address and the beacon's.
const alogPage = `<!doctype html><meta charset="utf-8"><script>
window.alogObjectName = "alog";
window.alog = function () { (alog.q = alog.q || []).push(arguments) };
alog.l = +new Date;
alog("shop.set", "task", "test");
alog("shop.create", {postUrl: %[2]q});
alog("shop.send", "pageview", "/cart", "购物车 & more");
alog("shop.send", "event", "cart", "add", "100%% tea", 2);
alog("shop.send", "timing", "api", "stock", 120, "cdn");
alog("shop.send", "exception", 'TypeError: "a" is undefined', true);
</script><script async src=%[1]q></script>`

// ALOGD_TEST_ALOG_JS names a copy of the original library to run in place of ours.
func TestAlogInABrowserReachesOpenSearch(t *testing.T) {
	browser := newTab(t)
	t.Run("through Kafka", func(t *testing.T) {
		followAlogThrough(browser.during(t), brokertest.NewTopic(servers.Kafka(t).Addr).String())
	})
	t.Run("through Redis", func(t *testing.T) {
		followAlogThrough(browser.during(t), "redis://"+testserver.Redis(t).Addr)
	})
}

func followAlogThrough(browser tab, broker string) {
	t := browser.t
	search := servers.OpenSearch(t)
	prefix := estest.IndexPrefix(t, search.URL)
	collector := start(t, t.TempDir(), "serve", "--to", broker)
	indexer := start(t, t.TempDir(), "index", "--from", broker, "--to", indicesOutput(search, prefix))
	nginx := testserver.Proxy(t, collector.Addr)

	site, library := http.NewServeMux(), nginx.URL+"/alog.js"
	if path := os.Getenv("ALOGD_TEST_ALOG_JS"); path != "" {
		library = "/original.js"
		require.FileExists(t, path)
		site.HandleFunc(library, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, path) })
	}
	site.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, alogPage, library, nginx.URL+"/t.gif") })
	server := httptest.NewServer(site)
	defer server.Close()
	browser.open(server.URL)

	want := map[string]object{
		"pageview":  {"arg_page": "/cart", "arg_title": "购物车 & more", "page": "/cart"},
		"event":     {"arg_eventCategory": "cart", "arg_eventAction": "add", "arg_eventLabel": "100% tea", "arg_eventValue": "2"},
		"timing":    {"arg_timingCategory": "api", "arg_timingVar": "stock", "arg_timingValue": "120", "arg_timingLabel": "cdn"},
		"exception": {"arg_exDescription": `TypeError: "a" is undefined`, "arg_exFatal": "true"},
	}
	var found struct {
		Hits struct {
			Hits []struct {
				Index  string `json:"_index"`
				Source object `json:"_source"`
			}
		}
	}
	eventually(t, func(c *assert.CollectT) {
		found.Hits.Hits = nil
		require.NoError(c, getJSON(search.URL+"/"+prefix+"*/_search?q=arg_task:test", &found))
		assert.Len(c, found.Hits.Hits, len(want))
	})
	for _, hit := range found.Hits.Hits {
		kind := fmt.Sprint(hit.Source["arg_t"])
		require.Contains(t, want, kind)
		assert.Subset(t, hit.Source, want[kind])
		assert.Subset(t, hit.Source, object{"ua_browser": "Chrome", "ua_os": "Windows", "arg_sid": found.Hits.Hits[0].Source["arg_sid"]})
		day, _, _ := strings.Cut(fmt.Sprint(hit.Source["@timestamp"]), "T")
		assert.Equal(t, prefix+"-web-"+strings.ReplaceAll(day, "-", "."), hit.Index)
		delete(want, kind)
	}
	assert.EqualValues(t, 4, indexer.WaitDrained().Outputs[0].Delivered)
	assert.Empty(t, readLines(t, nginx.FallbackLog), "the collector answered them, not nginx")
}
