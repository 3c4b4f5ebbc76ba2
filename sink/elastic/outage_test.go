package elastic

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/sink"
)

// fates returns the positions that a partly delivered batch names.
func fates(t *testing.T, err error) (retry, refused []int) {
	t.Helper()
	var partial *sink.BatchError
	require.ErrorAs(t, err, &partial)
	for _, failure := range partial.Retry {
		retry = append(retry, failure.Position)
	}
	for _, failure := range partial.Refused {
		refused = append(refused, failure.Position)
	}
	return retry, refused
}

func (c *cluster) block(index, block string, on bool) {
	c.do(http.MethodPut, "/"+index+"/_settings", object{"index.blocks." + block: on}, nil)
}

func TestOldEventForAShutIndexIsSetAside(t *testing.T) {
	for _, how := range []string{"close", "write", "read_only"} {
		t.Run(how, func(t *testing.T) {
			c := newCluster(t)
			s, old := c.sink(), c.indexOf(day())
			shut := func(on bool) {
				switch {
				case how != "close":
					c.block(old, how, on)
				case on:
					c.do(http.MethodPost, "/"+old+"/_close", nil, nil)
				default:
					c.do(http.MethodPost, "/"+old+"/_open", nil, nil)
				}
			}
			c.write(events(t, "{}")...)
			shut(true)
			late := events(t, "{}", `{"arg_new":"1"}`)
			for _, e := range late {
				retry, refused := fates(t, s.Write(t.Context(), event.Batch{sampleEvent(), e, sampleEvent()}))
				assert.Empty(t, retry)
				assert.Equal(t, []int{1}, refused)
			}
			shut(false)
			require.NoError(t, s.Write(t.Context(), late), "the replay")
			assert.Equal(t, 7, c.find("type:web"))
		})
	}
}

func TestBlockedWritesWait(t *testing.T) {
	for block, when := range map[string]time.Time{"read_only_allow_delete": day(), "write": time.Now()} {
		t.Run(block, func(t *testing.T) {
			c := newCluster(t)
			s := c.sink(func(o *Options) { o.Index = c.prefix + "-%{+YYYY}" })
			require.NoError(t, s.Write(t.Context(), eventsAt(t, when, "{}")))
			c.block(c.indices()[0], block, true)
			batch := eventsAt(t, when, "{}", `{"arg_new":"1"}`)
			for position := range batch {
				retry, refused := fates(t, s.Write(t.Context(), batch[position:position+1]))
				assert.Equal(t, []int{0}, retry)
				assert.Empty(t, refused)
			}
			c.block(c.indices()[0], block, false)
			require.NoError(t, s.Write(t.Context(), batch))
			assert.Equal(t, 3, c.find("type:web"))
		})
	}
}

func TestShardLimitWaits(t *testing.T) {
	c := newCluster(t)
	limitShards := func(limit any) {
		c.do(http.MethodPut, "/_cluster/settings", object{"persistent": object{"cluster.max_shards_per_node": limit}}, nil)
	}
	c.write(events(t, "{}")...)
	limitShards(1)
	defer limitShards(nil)
	s, batch := c.sink(), events(t, `{"type":"log"}`, "{}")
	err := s.Write(t.Context(), batch)
	retry, refused := fates(t, err)
	assert.Equal(t, []int{0}, retry)
	assert.Empty(t, refused)
	assert.ErrorContains(t, err, "shards open")

	limitShards(nil)
	require.NoError(t, s.Write(t.Context(), batch[:1]))
	assert.Equal(t, 3, c.find("type:*"))
}

func TestBulkStoredWithoutAReplyMakesNoDuplicates(t *testing.T) {
	c := newCluster(t)
	var dropped atomic.Bool
	s := c.sinkThrough(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.URL.Path == "/_bulk" && !dropped.Swap(true) {
			forward.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, r)
	})
	batch := events(t, "{}", "{}", "{}")
	require.Error(t, s.Write(t.Context(), batch))
	require.NoError(t, s.Write(t.Context(), batch))
	assert.EqualValues(t, 3, s.Repeats())
	c.requireHolds(batch)
}

func TestDocumentThatTheClusterRefusesIsADeadLetter(t *testing.T) {
	c := newCluster(t)
	c.do(http.MethodPut, "/"+c.indexOf(day()), object{"mappings": object{"properties": object{
		"arg_n": object{"type": "long", "coerce": false},
	}}}, nil)
	err := c.sink().Write(t.Context(), events(t, `{"arg_n":1}`, `{"arg_n":"2"}`, `{"arg_n":3}`))
	retry, refused := fates(t, err)
	assert.Empty(t, retry)
	assert.Equal(t, []int{1}, refused)
	assert.ErrorContains(t, err, "arg_n")
	assert.Equal(t, 2, c.find("type:web"))
}
