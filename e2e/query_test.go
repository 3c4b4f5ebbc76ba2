package e2e

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/alogd/alogd/internal/testserver"
)

// question is one of the requests that the dashboard makes.
type question struct{ name, target string }

func dashboardQuestions() []question {
	return []question{
		{"overview", "overview?"},
		{"overview-of-site", "overview?site=example.com"},
		{"overview-of-page", "overview?filter=page:is:/cart"},
		{"overview-with-rules", "overview?rule=/item/:id&rule=/post/*"},
		{"summary", "summary?"},
		{"series-of-errors", "series?scope=errors&tz=Asia/Kathmandu"},
		{"live", "live?"},
		{"sites", "sites?"},
		{"pages", "breakdown?by=page"},
		{"performance", "performance?"},
		{"timing-by-page", "timings?metric=lcp&by=page&limit=20"},
		{"errors", "errors?"},
		{"one-error", "events?scope=errors&limit=10&total=false&filter=arg_exDescription:is:Script+error."},
		{"custom-events", "custom-events?"},
		{"events", "events?"},
		{"tail", "events?total=false"},
		{"events-by-cookie", "events?filter=cookie_uid:is:337"},
		{"search", "events?q=typeerror"},
		{"breakdown-by-cookie", "breakdown?by=cookie_uid&scope=all&limit=15"},
		{"breakdown-by-page-load", "breakdown?by=arg_sid&scope=all&limit=15"},
		{"fields", "fields?"},
		{"values", "values?field=page&contains=item"},
	}
}

func (d *daemon) answer(target string) (answer any) {
	d.t.Helper()
	require.NoError(d.t, getJSON(d.AdminURL+"/api/"+target, &answer))
	return answer
}

// settleEstimates gives the visitors and percentiles in got the values that they have in want, where they are within 2%.
func settleEstimates(want, got any) {
	switch want := want.(type) {
	case []any:
		items, _ := got.([]any)
		for i := range min(len(want), len(items)) {
			settleEstimates(want[i], items[i])
		}
	case object:
		members, _ := got.(object)
		for name, value := range want {
			exact, _ := value.(float64)
			estimate, isNumber := members[name].(float64)
			if isNumber && slices.Contains([]string{"visitors", "p50", "p75", "p95", "p99"}, name) && math.Abs(estimate-exact) <= 0.02*exact {
				members[name] = value
			}
			settleEstimates(value, members[name])
		}
	}
}

func TestQueriesAnswerAlikeOnBothStores(t *testing.T) {
	const events = 3000
	dir, cluster := t.TempDir(), clusterOutput(t, servers.OpenSearch(t))
	mustRun(t, dir, "generate", "--count", fmt.Sprint(events), "--span", "48h", "--to", "store:", "--to", cluster)
	embedded, clustered := start(t, dir, "serve"), start(t, t.TempDir(), "serve", "--to", cluster)
	clustered.WaitEvents(events)

	now := time.Now().UTC()
	during := "&from=" + now.Add(-30*time.Hour).Format(time.RFC3339) + "&to=" + now.Format(time.RFC3339)
	for _, q := range dashboardQuestions() {
		want, got := embedded.answer(q.target+during), clustered.answer(q.target+during)
		for _, answer := range []any{want, got, want.(object)["summary"], got.(object)["summary"]} {
			if members, ok := answer.(object); ok {
				delete(members, "next") // each store has cursors of its own
				delete(members, "live") // and it moves with the clock
			}
		}
		settleEstimates(want, got)
		assert.Equal(t, want, got, q.name)
	}
}

func TestQueriesReadWhatTheSettingsName(t *testing.T) {
	dir, cluster := t.TempDir(), clusterOutput(t, servers.OpenSearch(t))
	mustRun(t, dir, "generate", "--count", "3", "--to", "store:")
	mustRun(t, dir, "generate", "--count", "5", "--to", cluster)
	both := fmt.Sprintf("outputs:\n  - to: file:events.json\n  - to: 'store:'\n  - {name: search, to: %q}\n", cluster)
	for settings, events := range map[string]int{
		both:                                 3,
		both + "dashboard: {from: search}\n": 5,
		fmt.Sprintf("dashboard: {from: %q}\n", cluster):                    5,
		fmt.Sprintf("dashboard: {from: {to: %q, timeout: 1m}}\n", cluster): 5,
	} {
		alogd := start(t, dir, "serve", "--config", writeFile(t, dir, "alogd.yml", settings))
		alogd.WaitEvents(events)
		alogd.Stop()
	}
}

func TestQueriesNeedSomethingToRead(t *testing.T) {
	dir := t.TempDir()
	for from, want := range map[string]string{"search": `"search" is not among the outputs`, "kafka://127.0.0.1:9092/t": "kafka cannot be queried"} {
		_, stderr, err := run(t, dir, "check", "--config", writeFile(t, dir, "alogd.yml", "dashboard:\n  from: "+from+"\n"))
		assert.Error(t, err)
		assert.Contains(t, stderr, want)
	}
	status, reply := send(t, http.MethodGet, start(t, dir, "serve", "--to", "file:events.json").AdminURL+"/api/summary", "")
	assert.Equal(t, http.StatusNotImplemented, status)
	assert.Contains(t, reply, "dashboard.from")
}

func TestQueriesEndWhenTheClusterHangsOrIsDown(t *testing.T) {
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer hanging.Close()
	for _, c := range []struct {
		address, timeout, says string
		status                 int
	}{
		{hanging.Listener.Addr().String(), "200ms", "query_timeout", http.StatusGatewayTimeout},
		{testserver.FreeAddr(t), "1m", "query the cluster", http.StatusServiceUnavailable},
	} {
		dir := t.TempDir()
		settings := fmt.Sprintf("dashboard:\n  from: http://reader:s3cret@%s\n  query_timeout: %s\n", c.address, c.timeout)
		alogd := start(t, dir, "serve", "--config", writeFile(t, dir, "alogd.yml", settings))
		status, reply := send(t, http.MethodGet, alogd.AdminURL+"/api/overview", "")
		assert.Equal(t, c.status, status)
		assert.Contains(t, reply, c.says)
		assert.NotContains(t, reply+alogd.Log(), "s3cret")
		alogd.Beacon("t=pageview")
		alogd.Stop()
	}
}

// TestStatusFitsOpenAPI covers the one route that package api, which checks the others, does not serve.
func TestStatusFitsOpenAPI(t *testing.T) {
	var description any
	require.NoError(t, yaml.Unmarshal([]byte(pageText(t, "openapi.yaml")), &description))
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("openapi", description))
	schema, err := compiler.Compile("openapi#/paths/~1status/get/responses/200/content/application~1json/schema")
	require.NoError(t, err)

	alogd := start(t, t.TempDir(), "serve", "--to", "store:", "--to", "redis://"+testserver.FreeAddr(t))
	alogd.Beacon("t=pageview")
	eventually(t, func(c *assert.CollectT) { assert.NotEmpty(c, alogd.Ledger().Problems) })
	assert.NoError(t, schema.Validate(alogd.answer("status")))
}
