package elastic

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/sink/sinktest"
)

// faultySink writes to a server that agrees to everything, and leaves bulk requests to answer.
func faultySink(t *testing.T, answer func(w http.ResponseWriter, body []byte), changes ...func(*Options)) *Sink {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path == "/_bulk" {
			answer(w, body)
		} else {
			fmt.Fprint(w, "{}")
		}
	}))
	t.Cleanup(server.Close)
	return openSink(t, server.URL, changes...)
}

func answerItems(w io.Writer, items ...string) {
	fmt.Fprintf(w, `{"items":[{"create":%s}]}`, strings.Join(items, `},{"create":`))
}

func failedItem(status int, kind, reason string) string {
	return fmt.Sprintf(`{"status":%d,"error":{"type":%q,"reason":%q}}`, status, kind, reason)
}

const createdItem = `{"status":201}`

func TestEachItemHasItsOwnFate(t *testing.T) {
	const delivered, again, dead = "delivered", "retry", "refused"
	table := []struct{ item, fate string }{
		{createdItem, delivered},
		{failedItem(429, "es_rejected_execution_exception", "rejected execution"), again},
		{failedItem(400, "mapper_parsing_exception", "failed to parse field [a]"), dead},
		{failedItem(409, "version_conflict_engine_exception", "document already exists"), delivered},
		{failedItem(400, "document_parsing_exception", "failed to parse field [a]. Preview of field's value: 'shards open'"), dead},
		{failedItem(400, "validation_exception", "this cluster currently has [1000]/[1000] maximum normal shards open;"), again},
		{failedItem(400, "illegal_argument_exception", "this cluster currently has [1000]/[1000] maximum shards open;"), again},
		{failedItem(403, "cluster_block_exception", "blocked by: [FORBIDDEN/12/index read-only / allow delete (api)];"), again},
		{failedItem(429, "cluster_block_exception", "blocked by: [TOO_MANY_REQUESTS/12/disk usage exceeded flood-stage watermark];"), again},
		{failedItem(403, "cluster_block_exception", "blocked by: [FORBIDDEN/6/cluster read-only (api)];"), again},
		{failedItem(403, "cluster_block_exception", "blocked by: [FORBIDDEN/8/index write (api)];"), dead},
		{failedItem(400, "index_closed_exception", "closed"), dead},
		{failedItem(403, "index_closed_exception", "closed"), dead},
		{failedItem(403, "security_exception", "action [indices:data/write/bulk[s]] is unauthorized"), again},
		{failedItem(404, "index_not_found_exception", "no such index"), again},
		{failedItem(503, "unavailable_shards_exception", "primary shard is not active"), again},
		{"{}", again},
	}
	var items, objects []string
	want := map[string][]int{}
	for position, row := range table {
		items, objects, want[row.fate] = append(items, row.item), append(objects, "{}"), append(want[row.fate], position)
	}
	s := faultySink(t, func(w http.ResponseWriter, _ []byte) { answerItems(w, items...) })
	retry, refused := fates(t, s.Write(t.Context(), events(t, objects...)))
	assert.Equal(t, want[again], retry)
	assert.Equal(t, want[dead], refused)
	assert.EqualValues(t, 1, s.Repeats())
}

func TestPositionsSurviveGroupingByIndex(t *testing.T) {
	s := faultySink(t, func(w http.ResponseWriter, body []byte) {
		var items []string
		for line := range bytes.Lines(body) {
			if bytes.Contains(line, []byte("bad")) {
				items = append(items, failedItem(400, "mapper_parsing_exception", ""))
			} else if bytes.Contains(line, []byte("@timestamp")) {
				items = append(items, createdItem)
			}
		}
		answerItems(w, items...)
	})
	_, refused := fates(t, s.Write(t.Context(), events(t, "{}", `{"type":"log","a":"bad"}`, "{}", `{"a":"bad"}`, `{"type":"log"}`)))
	assert.Equal(t, []int{1, 3}, refused)
}

func TestUnknownOutcomeHoldsTheWholeBatch(t *testing.T) {
	answers := map[string]func(http.ResponseWriter){
		"too few items":  func(w http.ResponseWriter) { answerItems(w, createdItem) },
		"too many items": func(w http.ResponseWriter) { answerItems(w, createdItem, createdItem, createdItem) },
		"no items":       func(w http.ResponseWriter) { fmt.Fprint(w, `{"errors":false}`) },
		"a login page":   func(w http.ResponseWriter) { fmt.Fprint(w, "<html>Sign in</html>") },
		"empty":          func(http.ResponseWriter) {},
		"cut off": func(w http.ResponseWriter) {
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, `{"items":[{"create":{"status":201}},`)
		},
		"hangs": func(w http.ResponseWriter) {
			conn, _, _ := w.(http.Hijacker).Hijack()
			defer conn.Close()
			_, _ = io.Copy(io.Discard, conn) // until the sink gives up
		},
	}
	for _, status := range []int{301, 400, 401, 403, 404, 429, 500, 502, 503} {
		answers[http.StatusText(status)] = func(w http.ResponseWriter) { w.WriteHeader(status) }
	}
	for name, answer := range answers {
		t.Run(name, func(t *testing.T) {
			s := faultySink(t, func(w http.ResponseWriter, _ []byte) { answer(w) }, func(o *Options) { o.Timeout = time.Second })
			err := s.Write(t.Context(), sinktest.Events(0, 2))
			require.Error(t, err)
			_, partial := errors.AsType[*sink.BatchError](err)
			assert.False(t, partial)
		})
	}
}

// limitBody answers as a proxy with a size limit does, and passes on the requests that fit.
func limitBody(limit int, fits func(w http.ResponseWriter, documents int)) func(http.ResponseWriter, []byte) {
	return func(w http.ResponseWriter, body []byte) {
		if len(body) > limit {
			http.Error(w, "<html>413 Request Entity Too Large</html>", http.StatusRequestEntityTooLarge)
			return
		}
		fits(w, bytes.Count(body, []byte("\n"))/2)
	}
}

func TestTooLargeRequestIsSplitUntilItFits(t *testing.T) {
	var stored atomic.Int64
	s := faultySink(t, limitBody(2000, func(w http.ResponseWriter, documents int) {
		stored.Add(int64(documents))
		answerItems(w, slices.Repeat([]string{createdItem}, documents)...)
	}))
	objects := slices.Repeat([]string{"{}"}, 101)
	objects[37] = `{"message":"` + strings.Repeat("x", 3000) + `"}`
	err := s.Write(t.Context(), events(t, objects...))
	retry, refused := fates(t, err)
	assert.Empty(t, retry)
	assert.Equal(t, []int{37}, refused)
	assert.ErrorContains(t, err, "http.max_content_length")
	assert.EqualValues(t, 100, stored.Load())
}

func TestFailureAfterASplitHoldsOnlyTheRest(t *testing.T) {
	var requests atomic.Int64
	s := faultySink(t, limitBody(400, func(w http.ResponseWriter, _ int) {
		if requests.Add(1) > 1 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		answerItems(w, createdItem, createdItem)
	}))
	retry, refused := fates(t, s.Write(t.Context(), events(t, "{}", "{}", "{}", "{}")))
	assert.Equal(t, []int{2, 3}, retry)
	assert.Empty(t, refused)
}
