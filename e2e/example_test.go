package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/esclient/estest"
	"github.com/alogd/alogd/internal/testserver"
)

// copyOfExamples returns a folder that holds the files of deploy/examples.
func copyOfExamples(t testing.TB) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("../deploy/examples")))
	return dir
}

// logstashAccessLine is as the log format that is usual in front of Logstash has it. It takes the arguments and the cookies.
const logstashAccessLine = `{"@timestamp":"2016-05-09T00:41:06-07:00","host":"127.0.0.1","clientip":"127.0.0.1","size":612,"responsetime":0.000,` +
	`"upstreamtime":"0.010, - : 0.250","upstreamhost":"-","http_host":"127.0.0.1","url":"/t.gif","args": "%s","cookies":"%s","xff":"-","referer":"-",` +
	`"agent":"Mozilla/5.0 (X11; Ubuntu; Linux x86_64; rv:46.0) Gecko/20100101 Firefox/46.0","status":"200"}`

func TestExampleShipperAndIndexer(t *testing.T) {
	const lines, secret = 500, "0123456789abcdef01234567"
	search := servers.OpenSearch(t)
	for _, codec := range []string{"json", "nginx"} {
		t.Run(codec, func(t *testing.T) {
			dir, prefix := copyOfExamples(t), estest.IndexPrefix(t, search.URL)
			writeFile(t, dir, "shipper.yml", localised(t, readText(t, filepath.Join(dir, "shipper.yml")), "codec: json", "codec: "+codec))
			appendToLog(t, filepath.Join(dir, "indexer.yml"), "spool: {drain_timeout: 1m}\n") // a busy cluster is slow to make an index
			require.NoError(t, os.Mkdir(filepath.Join(dir, "nginx"), 0o755))
			for name, value := range map[string]string{
				"NGINX_LOGS": "nginx", "HEARTBEAT_LOGS": "heartbeats", "REDIS_ADDRESS": testserver.Redis(t).Addr, "SEARCH_URL": search.URL, "INDEX_PREFIX": prefix,
			} {
				t.Setenv(name, value)
			}
			shipper, indexer := start(t, dir, "ship", "--config", "shipper.yml"), start(t, dir, "index", "--config", "indexer.yml")
			var log strings.Builder
			for n := range lines {
				fmt.Fprintf(&log, logstashAccessLine+"\n", fmt.Sprint("task=test&sid=", 1000+n), `pref={\x22a\x22:1}; PHPSESSID=`+secret)
			}
			waitFates(shipper, "heartbeat", [4]int64{1, 1, 0, 0})
			shipper.WaitFirstScan()
			writeFile(t, dir, "nginx/elk.access.log", log.String())

			waitFates(indexer, "redis", [4]int64{lines, lines, 0, 0})
			indexer.Stop() // in place of waiting for idle_flush_time
			send(t, http.MethodPost, search.URL+"/"+prefix+"-*/_refresh", "")
			var all struct{ Count int }
			require.NoError(t, getJSON(search.URL+"/"+prefix+"-*/_count", &all))
			assert.Equal(t, lines, all.Count, "every line, and no heartbeat")
			var found struct {
				Hits struct {
					Hits []struct {
						Source object `json:"_source"`
					}
				}
			}
			require.NoError(t, getJSON(search.URL+"/"+prefix+"-web-2016.05.09/_search?q=arg_sid:1111", &found))
			require.Len(t, found.Hits.Hits, 1)
			document := found.Hits.Hits[0].Source
			assert.Subset(t, document, object{
				"@timestamp": "2016-05-09T07:41:06.000Z", "type": "web", "size": 612.0, "status": "200", "upstreamtime": []any{0.01, 0.25},
				"arg_task": "test", "arg_sid": "1111", "cookie_pref": `{"a":1}`,
			})
			assert.NotRegexp(t, secret+`|args:|cookies:|@metadata`, fmt.Sprint(document))
			assert.Equal(t, codec == "nginx", document["ua_browser"] == "Firefox")

			shipper.Stop()
			files, err := filepath.Glob(filepath.Join(dir, "heartbeats", "*"))
			require.NoError(t, err)
			beats := 0
			for _, file := range files {
				for _, beat := range readLines(t, file) {
					clock := time.Unix(int64(beat["clock"].(float64)), 0).UTC()
					assert.Equal(t, clock.Format("log-2006.01.02.log"), filepath.Base(file))
					assert.Contains(t, beat["@timestamp"], clock.Format("2006-01-02T15:04:05"))
					beats++
				}
			}
			assert.GreaterOrEqual(t, beats, 2, "each process beats at its start")
		})
	}
}
