package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
)

// curatedCluster is two nodes of the test's own, since the command lines under test reach every logstash- index.
type curatedCluster struct {
	*testserver.SearchServer
	zone *time.Location
}

func TestCuration(t *testing.T) {
	nodes := testserver.SearchCluster(t, testserver.Config("node.attr.tag=hot"), testserver.Config("node.attr.tag=stable"))
	zone, err := time.LoadLocation(noonZone())
	require.NoError(t, err)
	c := curatedCluster{nodes[0], zone}
	t.Run("Curator's command lines", c.testCuratorLines)
	t.Run("hot to stable", c.testMove)
	t.Run("impossible placements", c.testPlacement)
	t.Run("two indexers on a schedule", c.testSchedule)
}

func TestDocumentedClusterSettingsAreValid(t *testing.T) {
	dir := t.TempDir()
	ca := testserver.Certificates(t).CAFile
	example := strings.NewReplacer("/etc/alogd/es-ca.pem", ca, "${ES_API_KEY}", "id:secret").Replace(documented(t, "elasticsearch.md", "api_key"))
	mustRun(t, dir, "check", "--offline", "--config", writeFile(t, dir, "alogd.yaml", example))
}

func (c curatedCluster) daysAgo(days int) time.Time {
	return time.Now().In(c.zone).AddDate(0, 0, -days)
}

// names returns the indices of a series, from one age in days to another.
func (c curatedCluster) names(prefix string, youngest, oldest int) (names []string) {
	for age := youngest; age <= oldest; age++ {
		names = append(names, prefix+c.daysAgo(age).Format("2006.01.02"))
	}
	return names
}

func (c curatedCluster) call(t require.TestingT, method, path, body string) string {
	status, reply := send(t, method, c.URL+path, body, "Content-Type: application/json")
	require.Less(t, status, 300, reply)
	return reply
}

func (c curatedCluster) create(t *testing.T, names ...string) {
	for _, name := range names {
		c.call(t, http.MethodPut, "/"+name+"?wait_for_active_shards=0", `{"settings":{"number_of_replicas":0}}`)
	}
	c.call(t, http.MethodGet, "/_cluster/health?wait_for_status=green&timeout=2m", "")
}

// column returns one column of a _cat table, by index.
func (c curatedCluster) column(t require.TestingT, table, indices, name string) map[string][]string {
	var rows []map[string]string
	require.NoError(t, json.Unmarshal([]byte(c.call(t, http.MethodGet, "/_cat/"+table+"/"+indices+"?format=json&h=index,"+name, "")), &rows))
	values := map[string][]string{}
	for _, row := range rows {
		values[row["index"]] = append(values[row["index"]], row[name])
	}
	return values
}

func (c curatedCluster) withStatus(t require.TestingT, indices, status string) []string {
	found := c.column(t, "indices", indices, "status")
	maps.DeleteFunc(found, func(_ string, statuses []string) bool { return statuses[0] != status })
	return slices.Collect(maps.Keys(found))
}

// curate runs a command line in which only quotes around whole words have a meaning.
func (c curatedCluster) curate(t *testing.T, line string) (indices []string, stderr string, err error) {
	args := strings.Fields(strings.NewReplacer("alogd curate", "curate --timezone "+c.zone.String(), "10.0.0.100", c.Addr, "'", "").Replace(line))
	stdout, stderr, err := run(t, t.TempDir(), args...)
	for step := range strings.Lines(stdout) {
		indices = append(indices, strings.Fields(step)[1])
	}
	return indices, stderr, err
}

// expectSteps runs a line as a dry run, for real, and once more.
func (c curatedCluster) expectSteps(t *testing.T, line string, indices ...[]string) {
	t.Helper()
	for _, variant := range []string{line + " --dry-run", line} {
		taken, stderr, err := c.curate(t, variant)
		require.NoError(t, err, stderr)
		require.ElementsMatch(t, slices.Concat(indices...), taken, variant)
	}
	taken, stderr, err := c.curate(t, line)
	require.NoError(t, err, stderr)
	require.Empty(t, taken)
	require.Contains(t, stderr, "nothing to do")
}

func (c curatedCluster) testCuratorLines(t *testing.T) {
	const nginx, client, plain = "logstash-nginx-", "logstash-client-", "logstash-"
	closedOnly := []string{"logstash-nginxplus-2015.05.11", "logstash-mweibo-client-2015.05.11"}
	untouched := slices.Concat(c.names(nginx, -1, -1), []string{
		".logstash-2015.05.11", ".kibana-2015.05.11", "old-logstash-nginx-2015.05.11", "logstash-nginx-2015.05.11-restored",
		"logstash-nginx-2015-05-11", "logstash-nginx-2015.13.45", "logstash-nginx-archive", "logstash-2015", "orders-2015.05.11",
	})
	c.create(t, slices.Concat(c.names(plain, 0, 39), c.names(nginx, 0, 6), c.names(client, 9, 11), closedOnly, untouched)...)
	c.call(t, http.MethodPost, "/"+c.names(plain, 35, 35)[0]+"/_close", "")
	for _, index := range slices.Concat(c.names(plain, 0, 1), c.names(plain, 6, 7)) {
		for range 3 {
			c.call(t, http.MethodPost, "/"+index+"/_doc?refresh=true", `{"n":1}`)
		}
	}

	for _, line := range []string{"delete indices --older-than 5", "delete indices --older-than 5 --prefix=", "delete --prefix logstash- logstash-2015"} {
		taken, _, err := c.curate(t, "alogd curate --host 10.0.0.100 "+line)
		require.Error(t, err, line)
		require.Empty(t, taken)
	}
	lines := slices.Collect(strings.Lines(documented(t, "curation.md", "--timeout 36000")))
	require.Len(t, lines, 5)
	c.expectSteps(t, lines[0], c.names(nginx, 5, 6))
	c.expectSteps(t, lines[1], c.names(client, 10, 11))
	c.expectSteps(t, lines[2], c.names(plain, 30, 39))
	c.expectSteps(t, lines[3], c.names(plain, 7, 29), c.names(client, 9, 9), closedOnly)
	c.expectSteps(t, lines[4], c.names(plain, 1, 1), c.names(plain, 6, 6))

	const all = "*logstash*,.kibana*,.logstash*,orders*"
	assert.ElementsMatch(t, slices.Concat(c.names(plain, 0, 6), c.names(nginx, 0, 4), untouched), c.withStatus(t, all, "open"))
	assert.ElementsMatch(t, slices.Concat(c.names(plain, 7, 29), c.names(client, 9, 9), closedOnly), c.withStatus(t, all, "close"))
	recent := c.names(plain, 0, 1)
	assert.Equal(t, map[string][]string{recent[0]: {"1", "1", "1"}, recent[1]: {"3"}}, c.column(t, "segments", strings.Join(recent, ","), "docs.count"))

	// Even the widest delete spares today's, tomorrow's and system indices.
	c.expectSteps(t, "alogd curate --host 10.0.0.100 delete indices --regex .+ --exclude ^logstash-[0-9] --exclude client --exclude plus",
		c.names(nginx, 1, 4), []string{"old-logstash-nginx-2015.05.11", "orders-2015.05.11"})
}

// accessLog writes one request for each of the ages, in days.
func (c curatedCluster) accessLog(t *testing.T, dir string, ages ...int) string {
	var lines string
	for _, age := range ages {
		lines += fmt.Sprintf(`{"@timestamp":%q,"clientip":"203.0.113.9","url":"/t.gif","args":"t=pageview","status":"200"}`+"\n", c.daysAgo(age).Format(time.RFC3339))
	}
	return writeFile(t, dir, "access.log", lines)
}

func (c curatedCluster) config(t *testing.T, dir, series, rest string) string {
	return writeFile(t, dir, "alogd.yaml", fmt.Sprintf("timezone: %s\noutputs:\n  - to: %s\n    index: %s%%{+YYYY.MM.dd}\n%s", c.zone, c.URL, series, rest))
}

func (c curatedCluster) testMove(t *testing.T) {
	dir, indices := t.TempDir(), c.names("move-", 0, 2)
	_, example, _ := strings.Cut(documented(t, "curation.md", "tag: hot"), ":9200\n")
	config := c.config(t, dir, "move-", strings.ReplaceAll(example, "logstash-web-", "move-"))
	mustRun(t, dir, "import", "--config", config, c.accessLog(t, dir, 0, 1, 2, 2))
	const hot, stable = "node-0", "node-1"
	require.Equal(t, map[string][]string{indices[0]: {hot}, indices[1]: {hot}, indices[2]: {hot}}, c.column(t, "shards", "move-*", "node"))

	_, stderr, err := c.curate(t, "alogd curate --host 10.0.0.100 allocate indices --prefix move- --rule tag=cold")
	require.Error(t, err)
	require.Contains(t, stderr, "node.attr.tag: cold")

	// Merged first, so that only the move is left to do.
	_, stderr, err = c.curate(t, "alogd curate --host 10.0.0.100 optimize indices --prefix move-")
	require.NoError(t, err, stderr)
	c.expectSteps(t, "alogd curate --config "+config, indices[2:])
	eventually(t, func(collect *assert.CollectT) {
		assert.Equal(collect, map[string][]string{indices[0]: {hot}, indices[1]: {hot}, indices[2]: {stable}}, c.column(collect, "shards", "move-*", "node"))
	})
	c.call(t, http.MethodPost, "/move-*/_refresh", "")
	assert.Contains(t, c.call(t, http.MethodGet, "/"+indices[2]+"/_count", ""), `"count":2,`)
	c.call(t, http.MethodGet, "/_cluster/health/move-*?wait_for_status=green", "")
}

func (c curatedCluster) testPlacement(t *testing.T) {
	dir := t.TempDir()
	for settings, message := range map[string]string{
		"    shards: 3\n    total_shards_per_node: 2\n":               "leaves 2 of 6 shards",
		"    shards: 3\n    total_shards_per_node: 2\n    tag: hot\n": "set it to at least 3",
		"    tag: warm\n": "node.attr.tag: warm",
	} {
		stdout, stderr, err := run(t, dir, "check", "--config", c.config(t, dir, "placed-", settings))
		assert.Error(t, err, settings)
		assert.Contains(t, stdout+stderr, message)
	}
	_, tuning, _ := strings.Cut(documented(t, "elasticsearch.md", "merge_policy"), ":9200\n")
	mustRun(t, dir, "import", "--config", c.config(t, dir, "tuned-", tuning), c.accessLog(t, dir, 0))
	c.call(t, http.MethodGet, "/_cluster/health/tuned-*?wait_for_status=green&wait_for_active_shards=4", "")

	config := c.config(t, dir, "placed-", "    shards: 4\n    replicas: 0\n    total_shards_per_node: 2\n")
	mustRun(t, dir, "import", "--config", config, c.accessLog(t, dir, 1))
	c.call(t, http.MethodGet, "/_cluster/health/placed-*?wait_for_status=green", "")

	_, stderr, err := c.curate(t, "alogd curate --host 10.0.0.100 allocate indices --prefix placed-")
	assert.Error(t, err, "four shards do not fit on the one stable node")
	assert.Contains(t, stderr, "set it to at least 4")
}

func (c curatedCluster) testSchedule(t *testing.T) {
	c.create(t, c.names("timed-", 1, 12)...)
	var indexers []*daemon
	for range 2 {
		dir := t.TempDir()
		log := writeFile(t, dir, "access.log", "")
		indexers = append(indexers, prepare(t, dir, "index", "--config", c.config(t, dir, "timed-", `inputs:
  - {from: "file:`+log+`", codec: nginx, tail_files: false}
curate:
  every: 200ms
  rules:
    - {action: close, prefix: timed-, older_than: 4}
    - {action: delete, prefix: timed-, older_than: 8}
`)))
	}
	indexers[0].Start()
	indexers[1].Start()
	settled := func(collect *assert.CollectT) {
		assert.ElementsMatch(collect, c.names("timed-", 4, 7), c.withStatus(collect, "timed-*", "close"))
		assert.Subset(collect, c.names("timed-", 0, 3), c.withStatus(collect, "timed-*", "open"))
	}
	eventually(t, settled)
	c.call(t, http.MethodPut, "/"+c.names("timed-", 20, 20)[0]+"?wait_for_active_shards=0", "")
	eventually(t, settled)

	c.accessLog(t, indexers[0].Dir, 30, 0)
	eventually(t, func(collect *assert.CollectT) {
		output := indexers[0].Ledger().Outputs[0]
		assert.EqualValues(collect, 1, output.Delivered)
		assert.EqualValues(collect, 1, output.Dead)
	})
	letters, _ := mustRun(t, indexers[0].Dir, "replay", "--list")
	late := c.names("timed-", 30, 30)[0]
	assert.Contains(t, letters, late+" is past its retention")
	for _, indexer := range indexers {
		indexer.Stop()
		assert.NotContains(t, indexer.Log(), "curation failed")
		assert.NotContains(t, indexer.Log(), "delete "+late)
	}
	assert.ElementsMatch(t, c.names("timed-", 0, 3), c.withStatus(t, "timed-*", "open"))
}
