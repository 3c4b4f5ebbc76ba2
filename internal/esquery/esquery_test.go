package esquery

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/esclient"
	"github.com/alogd/alogd/internal/query"
)

// faulty returns a backend of a node that has one index, and whose first search, or every one, has the given result.
func faulty(t *testing.T, always bool, result string) *Backend {
	var searches atomic.Int64
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := `{"indices":["a"],"fields":{"event_id":{"keyword":{}}}}`
		if r.URL.Path == "/_msearch" {
			if reply = `{"responses":[{"hits":{"total":{"value":7}}}]}`; searches.Add(1) == 1 || always {
				reply = `{"responses":[` + result + `]}`
			}
		}
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(node.Close)
	address, err := url.Parse(node.URL)
	require.NoError(t, err)
	backend, err := New(address, esclient.DefaultOptions(), "a")
	require.NoError(t, err)
	return backend
}

func TestWaitsForANewIndex(t *testing.T) {
	for _, result := range []string{
		`{"status":404,"error":{"type":"illegal_index_shard_state_exception","reason":"CurrentState[RECOVERING]"}}`,
		`{"status":503,"error":{"type":"search_phase_execution_exception"}}`,
	} {
		page, err := faulty(t, false, result).Events(t.Context(), query.Listing{Selection: march(), Count: true})
		require.NoError(t, err)
		assert.EqualValues(t, 7, page.Total)
	}
}

func TestAPartialAnswerIsAnError(t *testing.T) {
	for want, result := range map[string]string{
		"time limit":       `{"timed_out":true,"hits":{"total":{"value":3}}}`,
		"circuit_breaking": `{"_shards":{"failures":[{"reason":{"type":"circuit_breaking_exception"}}]},"hits":{"total":{"value":3}}}`,
		"no search result": ``,
	} {
		_, err := faulty(t, true, result).Events(t.Context(), query.Listing{Selection: march(), Count: true})
		assert.ErrorContains(t, err, want)
	}
}
