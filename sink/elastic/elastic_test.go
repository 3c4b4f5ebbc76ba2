package elastic

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/sink/sinktest"
)

var (
	_ sink.Deduplicator = (*Sink)(nil)
	_ sink.Checker      = (*Sink)(nil)
)

func TestContract(t *testing.T) {
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		c := newCluster(t)
		return sinktest.Subject{Sink: c.sink(), Stored: c.stored}
	})
}

func TestIndexFollowsEventTimeAndZone(t *testing.T) {
	for zone, date := range map[*time.Location]string{nil: "2024.12.31", time.FixedZone("Asia/Shanghai", 8*3600): "2025.01.01"} {
		c := newCluster(t)
		s := c.sink(func(o *Options) { o.Zone = zone })
		require.NoError(t, s.Write(t.Context(), events(t, `{"@timestamp":"2025-01-01T00:30:00+08:00"}`)))
		assert.Equal(t, []string{c.prefix + "-web-" + date}, c.indices())
	}
}

func TestOneBatchReachesManyIndices(t *testing.T) {
	c := newCluster(t)
	batch := events(t, `{"arg_a":"1"}`, `{"type":"log","message":"m"}`, `{"type":"../My App,*#"}`, `{"type":"订单"}`,
		`{"@timestamp":"1970-01-01T00:00:00Z"}`, `{"arg_b":"2"}`)
	c.write(batch...)
	c.requireHolds(batch)
	require.Len(t, c.indices(), 5)
	for _, index := range c.indices() {
		assert.Equal(t, "best_compression", c.setting(index, "index.codec"), index)
	}
}

func TestWritesThroughAnAlias(t *testing.T) {
	c := newCluster(t)
	c.do(http.MethodPut, "/"+c.prefix+"-000001", object{"aliases": object{c.prefix: object{"is_write_index": true}}}, nil)
	s := c.sink(func(o *Options) { o.Index, o.ManageTemplate = c.prefix, false })
	require.NoError(t, s.Write(t.Context(), events(t, `{"arg_task":"a b","user":{"id":"7"}}`)))
	c.do(http.MethodPost, "/"+c.prefix+"/_rollover", nil, nil)
	require.NoError(t, s.Write(t.Context(), events(t, `{"arg_task":"a b","user":"ann"}`)))
	assert.Equal(t, 1, c.find("user:ann"), "the older index's mapping does not bind the newer")
	assert.Equal(t, map[any]int{"a b": 2}, c.terms("arg_task"))
	assert.Empty(t, c.templates())
}

func TestEventIsSearchableWithoutAskingForARefresh(t *testing.T) {
	c := newCluster(t)
	c.write(events(t, `{"arg_task":"test","arg_sid":"1111"}`)...)
	assert.EventuallyWithT(t, func(collect *assert.CollectT) {
		var reply searchReply
		require.NoError(collect, c.client.Do(t.Context(), http.MethodGet, "/"+c.prefix+"-web-*/_search?q=arg_task:test", nil, &reply))
		assert.Equal(collect, 1, reply.Hits.Total.Value)
	}, 20*time.Second, 50*time.Millisecond)
}

func TestCheck(t *testing.T) {
	c := newCluster(t)
	require.NoError(t, c.sink().Check(t.Context()))
	misspelt := c.sink(func(o *Options) { o.IndexSettings = map[string]string{"refresh_intervall": "5s"} })
	assert.ErrorContains(t, misspelt.Check(t.Context()), "refresh_intervall")
	assert.Empty(t, c.indices())
	assert.Empty(t, c.templates())

	c.write(sampleEvent())
	assert.NoError(t, c.sink().Check(t.Context()), "its own template is no clash")
}
