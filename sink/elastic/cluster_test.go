package elastic

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/esclient"
	"github.com/alogd/alogd/internal/esclient/esdoc"
	"github.com/alogd/alogd/internal/testserver"
)

var servers testserver.Shared

func TestMain(m *testing.M) { servers.Main(m) }

// object is any JSON object of a request.
type object = map[string]any

// cluster is one test's part of a real server: the indices and templates that begin with its prefix.
type cluster struct {
	t      testing.TB
	url    string
	prefix string
	client *esclient.Client
}

func newCluster(t testing.TB) *cluster { return clusterAt(t, servers.OpenSearch(t).URL) }

func clusterAt(t testing.TB, address string) *cluster {
	client, err := esclient.New(parseURL(t, address), esclient.DefaultOptions())
	require.NoError(t, err)
	c := &cluster{t: t, url: address, prefix: fmt.Sprintf("t%08x", rand.Uint32()), client: client}
	t.Cleanup(c.wipe)
	return c
}

func parseURL(t testing.TB, address string) *url.URL {
	parsed, err := url.Parse(address)
	require.NoError(t, err)
	return parsed
}

func openSink(t testing.TB, address string, changes ...func(*Options)) *Sink {
	options := DefaultOptions()
	for _, change := range changes {
		change(&options)
	}
	s, err := New(parseURL(t, address), options, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func (c *cluster) prefixed(o *Options) { o.Index = c.prefix + "-%{type}-%{+YYYY.MM.dd}" }

func (c *cluster) sink(changes ...func(*Options)) *Sink {
	return openSink(c.t, c.url, append([]func(*Options){c.prefixed}, changes...)...)
}

// sinkThrough returns a sink whose requests pass a proxy, which decides whether to forward them.
func (c *cluster) sinkThrough(handle func(w http.ResponseWriter, r *http.Request, forward http.Handler)) *Sink {
	forward := httputil.NewSingleHostReverseProxy(parseURL(c.t, c.url))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, forward) }))
	c.t.Cleanup(proxy.Close)
	return openSink(c.t, proxy.URL, c.prefixed)
}

// write indexes events through a new sink, as an indexer does that has just started.
func (c *cluster) write(events ...event.Event) {
	c.t.Helper()
	require.NoError(c.t, c.sink().Write(c.t.Context(), events))
}

func (c *cluster) do(method, path string, body, reply any) {
	c.t.Helper()
	// Not the test's context, which ends before its clean-up runs.
	require.NoError(c.t, c.client.Do(context.Background(), method, path, body, reply))
}

// indexOf names the index of web events at a time.
func (c *cluster) indexOf(when time.Time) string {
	return c.prefix + "-web-" + when.UTC().Format("2006.01.02")
}

func (c *cluster) indices() []string {
	var rows []struct{ Index string }
	c.do(http.MethodGet, "/_cat/indices/"+c.prefix+"*?format=json&h=index&s=index&expand_wildcards=all", nil, &rows)
	var names []string
	for _, row := range rows {
		names = append(names, row.Index)
	}
	return names
}

func (c *cluster) templates() []string {
	var reply struct {
		Found []struct{ Name string } `json:"index_templates"`
	}
	c.do(http.MethodGet, "/_index_template", nil, &reply)
	var names []string
	for _, found := range reply.Found {
		if strings.Contains(found.Name, c.prefix) {
			names = append(names, found.Name)
		}
	}
	return names
}

func (c *cluster) wipe() {
	for _, index := range c.indices() {
		c.do(http.MethodDelete, indexPath(index), nil, nil)
	}
	for _, name := range c.templates() {
		c.do(http.MethodDelete, "/_index_template/"+url.PathEscape(name), nil, nil)
	}
}

func (c *cluster) setting(index, name string) string {
	var reply map[string]struct{ Settings map[string]any }
	c.do(http.MethodGet, indexPath(index)+"/_settings?flat_settings=true", nil, &reply)
	value, _ := reply[index].Settings[name].(string)
	return value
}

func (c *cluster) mapping(index string) esdoc.Properties {
	var reply map[string]struct{ Mappings esdoc.Property }
	c.do(http.MethodGet, indexPath(index)+"/_mapping", nil, &reply)
	return reply[index].Mappings.Properties
}

type searchReply struct {
	Shards struct{ Failed int } `json:"_shards"`
	Hits   struct {
		Total struct{ Value int }
		Hits  []struct {
			Source json.RawMessage `json:"_source"`
		}
	}
	Aggregations map[string]struct {
		Value   float64
		Count   int
		Sum     float64
		Values  map[string]float64
		Buckets []struct {
			Key   any
			Count int `json:"doc_count"`
		}
	}
}

func (c *cluster) search(body object) searchReply {
	c.t.Helper()
	var reply searchReply
	c.do(http.MethodPost, "/"+c.prefix+"*/_refresh", nil, nil)
	c.do(http.MethodPost, "/"+c.prefix+"*/_search?track_total_hits=true", body, &reply)
	require.Zero(c.t, reply.Shards.Failed)
	return reply
}

func (c *cluster) count(query object) int {
	c.t.Helper()
	return c.search(object{"size": 0, "query": query}).Hits.Total.Value
}

// find counts the matches of what a user types after ?q= or into Kibana.
func (c *cluster) find(text string) int {
	c.t.Helper()
	return c.count(object{"query_string": object{"query": text}})
}

func term(field string, value any) object { return object{"term": object{field: value}} }

func (c *cluster) terms(field string) map[any]int {
	c.t.Helper()
	counts := map[any]int{}
	for _, bucket := range c.search(object{"size": 0, "aggs": object{"a": object{"terms": object{"field": field}}}}).Aggregations["a"].Buckets {
		counts[bucket.Key] = bucket.Count
	}
	return counts
}

// stored returns every event as the dashboard would read it.
func (c *cluster) stored() [][]byte {
	var events [][]byte
	for _, hit := range c.search(object{"size": 10_000}).Hits.Hits {
		restored, err := esdoc.Restore(hit.Source)
		require.NoError(c.t, err)
		events = append(events, restored)
	}
	return events
}

// requireHolds compares members as they are written, so that no number is rounded on the way.
func (c *cluster) requireHolds(batch event.Batch) {
	c.t.Helper()
	members := func(text []byte) (all map[string]json.RawMessage) {
		require.NoError(c.t, json.Unmarshal(text, &all))
		return all
	}
	var want, got []map[string]json.RawMessage
	for _, e := range batch {
		want = append(want, members(e.JSON))
	}
	for _, stored := range c.stored() {
		got = append(got, members(stored))
	}
	require.ElementsMatch(c.t, want, got)
}

// eventsAt makes a web event of each JSON object, unless the object has a type or time of its own.
func eventsAt(t testing.TB, when time.Time, objects ...string) event.Batch {
	var builder event.Builder
	var batch event.Batch
	for _, text := range objects {
		require.NoError(t, builder.Adopt([]byte(text), event.Arrival{Time: when, Type: "web"}))
		batch = append(batch, builder.Finish())
	}
	return batch
}

// day is when the tests' events happen, so that midnight cannot part them.
func day() time.Time { return time.Date(2025, 3, 9, 12, 0, 0, 0, time.UTC) }

func events(t testing.TB, objects ...string) event.Batch { return eventsAt(t, day(), objects...) }
