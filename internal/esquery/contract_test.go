package esquery

import (
	"log/slog"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/esclient"
	"github.com/alogd/alogd/internal/esclient/estest"
	"github.com/alogd/alogd/internal/query/querytest"
	"github.com/alogd/alogd/internal/testserver"
	"github.com/alogd/alogd/sink/elastic"
)

var servers testserver.Shared

func TestMain(m *testing.M) { servers.Main(m) }

// cluster is one test's part of a real server: the indices and templates that begin with its prefix.
type cluster struct {
	*Backend
	t       *testing.T
	address *url.URL
	prefix  string
	options elastic.Options
}

func newCluster(t *testing.T) *cluster {
	address, err := url.Parse(servers.OpenSearch(t).URL)
	require.NoError(t, err)
	c := &cluster{t: t, address: address, prefix: estest.IndexPrefix(t, address.String()), options: elastic.DefaultOptions()}
	c.options.Index = c.prefix + "-%{type}-%{+YYYY.MM.dd}"
	c.Backend, err = New(address, esclient.DefaultOptions(), c.prefix+"-%{type}")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func (c *cluster) do(method, path string, body any) {
	c.t.Helper()
	require.NoError(c.t, c.client.Do(c.t.Context(), method, path, body, nil))
}

// write indexes events as the output does, and makes them visible.
func (c *cluster) write(events event.Batch) {
	c.t.Helper()
	output, err := elastic.New(c.address, c.options, slog.New(slog.DiscardHandler))
	require.NoError(c.t, err)
	require.NoError(c.t, output.Write(c.t.Context(), events))
	assert.NoError(c.t, output.Close())
	c.do(http.MethodPost, "/"+c.prefix+"-*/_refresh", nil)
}

func (c *cluster) load(events event.Batch) querytest.Subject {
	c.write(events)
	return querytest.Subject{Backend: c.Backend, EstimatesVisitors: true}
}

func TestQueryContract(t *testing.T) {
	querytest.Run(t, func(t *testing.T, events event.Batch) querytest.Subject { return newCluster(t).load(events) })
}

func TestQueryContractWithCustomFieldsInTheOverflow(t *testing.T) {
	querytest.Run(t, func(t *testing.T, events event.Batch) querytest.Subject {
		c := newCluster(t)
		c.options.Index, c.options.Shards = c.prefix+"-%{+YYYY}", 2
		c.options.MaxFields, c.options.Fields = 0, []string{"arg_task"}
		return c.load(events)
	})
}
