package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/esclient/estest"
	"github.com/alogd/alogd/internal/testserver"
)

// dailyIndices is one test's own series of indices.
type dailyIndices struct {
	t      testing.TB
	server *testserver.SearchServer
	// To is the output that writes to them, and all the URL that names them.
	To, all string
}

func newDailyIndices(t testing.TB, server *testserver.SearchServer) *dailyIndices {
	prefix := "numbered-" + strings.ToLower(rand.Text())
	x := &dailyIndices{t: t, server: server, all: server.URL + "/" + prefix + "-*"}
	x.To = server.URL + "?index=" + url.QueryEscape(prefix+"-%{+YYYY.MM.dd}")
	t.Cleanup(func() {
		var names map[string]any
		_ = getJSON(x.all+"/_alias", &names) // a failed test may have left the server stopped
		for name := range names {
			send(t, http.MethodDelete, server.URL+"/"+name, "")
		}
	})
	return x
}

func (x *dailyIndices) post(t require.TestingT, url, body string, into any) {
	status, reply := send(t, http.MethodPost, url, body, "Content-Type: application/json")
	require.Equal(t, http.StatusOK, status, reply)
	require.NoError(t, json.Unmarshal([]byte(reply), into))
}

// waitCount waits until the indices hold at least total documents.
func (x *dailyIndices) waitCount(total int) {
	x.t.Helper()
	require.EventuallyWithT(x.t, func(c *assert.CollectT) {
		var reply struct{ Count int }
		x.post(c, x.all+"/_refresh", "", &reply)
		x.post(c, x.all+"/_count", "", &reply)
		assert.GreaterOrEqual(c, reply.Count, total)
	}, 3*patience, 20*pollGap)
}

// numbers returns arg_n of every document, once the indexers have caught up with the collectors.
func (x *dailyIndices) numbers(beacons *numbered, indexers ...*daemon) func() []int {
	return func() (numbers []int) {
		total := beacons.drained()
		x.waitCount(total)
		// What a killed indexer wrote is counted only when the broker has handed it out again.
		eventually(x.t, func(c *assert.CollectT) {
			delivered := 0
			for _, indexer := range indexers {
				delivered += int(indexer.Ledger().Outputs[0].Delivered)
			}
			assert.True(c, len(indexers) == 0 || delivered >= total, "the indexers' ledgers show %d of %d", delivered, total)
		})
		for _, indexer := range indexers {
			requireBalanced(beacons.t, indexer.WaitDrained())
		}
		x.waitCount(total) // refreshes, in case a late repeat became a duplicate

		const filter = "filter_path=_scroll_id,hits.hits.fields"
		url := x.all + "/_search?scroll=1m&" + filter
		body := `{"size":10000,"sort":"_doc","stored_fields":"_none_","docvalue_fields":["arg_n"]}`
		for {
			var page struct {
				ID   string `json:"_scroll_id"`
				Hits struct {
					Hits []struct{ Fields map[string][]string }
				}
			}
			if x.post(x.t, url, body, &page); len(page.Hits.Hits) == 0 {
				return numbers
			}
			for _, hit := range page.Hits.Hits {
				number, err := strconv.Atoi(hit.Fields["arg_n"][0])
				require.NoError(x.t, err)
				numbers = append(numbers, number)
			}
			url, body = x.server.URL+"/_search/scroll?"+filter, fmt.Sprintf(`{"scroll":"1m","scroll_id":%q}`, page.ID)
		}
	}
}

// indicesOutput is an output to the daily indices of each type under a prefix.
func indicesOutput(server *testserver.SearchServer, prefix string) string {
	return server.URL + "?index=" + url.QueryEscape(prefix+"-%{type}-%{+YYYY.MM.dd}")
}

// clusterOutput is indicesOutput under a prefix of the test's own.
func clusterOutput(t testing.TB, server *testserver.SearchServer) string {
	return indicesOutput(server, estest.IndexPrefix(t, server.URL))
}
