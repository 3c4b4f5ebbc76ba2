package curate

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/esclient"
)

// The real server is in e2e. This one only gives the replies that are hard to provoke there.
func TestRunGoesOnAfterARefusalAndStopsAtAnOutage(t *testing.T) {
	reply := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	mux := http.NewServeMux()
	mux.Handle("GET /_cat/", reply(http.StatusOK, `[{"index":"a-2020.01.01"},{"index":"a-2020.01.02"},{"index":"a-2020.01.03"},
		{"index":"a-2020.01.04"},{"index":"a-2020.01.05"},{"index":"a-2020.01.06"}]`))
	mux.Handle("DELETE /a-2020.01.01", reply(http.StatusBadRequest, `{"error":{"type":"snapshot_in_progress_exception"}}`))
	mux.Handle("DELETE /a-2020.01.02", reply(http.StatusNotFound, `{"error":{"type":"index_not_found_exception"}}`))
	mux.Handle("DELETE /a-2020.01.03", reply(http.StatusOK, `{"acknowledged":false}`))
	mux.Handle("DELETE /a-2020.01.04", reply(http.StatusOK, `{"acknowledged":true}`))
	mux.HandleFunc("DELETE /a-2020.01.05", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.Handle("DELETE /a-2020.01.06", reply(http.StatusOK, `{"acknowledged":true}`))
	server := httptest.NewServer(mux)
	defer server.Close()

	client, err := esclient.New(&url.URL{Scheme: "http", Host: server.Listener.Addr().String()}, esclient.Options{Timeout: 3 * time.Second})
	require.NoError(t, err)
	policy, err := NewPolicy([]Rule{{Action: Delete, Prefix: "a-", AnyAge: true}}, time.UTC)
	require.NoError(t, err)
	var reported []string
	err = policy.Run(t.Context(), client, false, func(step Step) { reported = append(reported, step.String()) })

	assert.Equal(t, []string{"delete a-2020.01.04"}, reported)
	assert.ErrorContains(t, err, "snapshot_in_progress_exception")
	assert.NotContains(t, err.Error(), "a-2020.01.02", "somebody else deleted it")
	assert.ErrorIs(t, err, errUnconfirmed)
	assert.ErrorContains(t, err, "delete a-2020.01.05")
}
