//go:build cgo

package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
)

func adopt(t testing.TB, objects ...string) (batch event.Batch) {
	t.Helper()
	var builder event.Builder
	for _, object := range objects {
		require.NoError(t, builder.Adopt([]byte(object), event.Arrival{Time: time.Now(), Type: "log"}))
		batch = append(batch, builder.Finish())
	}
	return batch
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func where(t testing.TB, text string) query.Selection {
	t.Helper()
	filter, err := query.ParseFilter(text)
	require.NoError(t, err)
	return everything().Where(filter)
}

func FuzzEventsComeBackByteForByte(f *testing.F) {
	for _, seed := range []string{
		`{}`,
		`{"page":"/a","size":43,"status":"200","a":1.50,"b":true,"c":null,"d":"","host":"","url":null,"message":false}`,
		`{"page":["/a","/b"],"host":{"name":"x"},"path":[],"site":[[1]],"arg_drt":["1","2"],"arg_lcp":5,"tags":"prefetch"}`,
		`{"a":"\u001e\u001f","\u001e":"b","c\u001f":1,"":"e","message":"\u0000\n\"\\\u001e首页😀","z":"last"}`,
		`{"user_token":"x","o":{"user_token":1,"p":[{"q":"\u001f"}]},"after":"y"}`,
		`{"@timestamp":"1970-01-01T00:00:00Z"}`, `{"@timestamp":"9999-12-31T23:59:59.999Z"}`,
		`{"a":"b","message":` + quote(strings.Repeat("首页\n😀", 9000)) + `}`,
		`{` + quote(strings.Repeat("名\x1e", 9000)) + `:[` + strings.Repeat(`"\u001f",`, 5000) + `1]}`,
	} {
		f.Add(seed)
	}
	s := openIn(f, f.TempDir())
	f.Fuzz(func(t *testing.T, object string) {
		var builder event.Builder
		if builder.Adopt([]byte(object), event.Arrival{Time: time.Now(), Type: "log"}) != nil {
			return
		}
		written := builder.Finish()
		require.NoError(t, s.Write(t.Context(), event.Batch{written}))
		page, err := s.Events(t.Context(), query.Listing{Selection: where(t, "event_id:is:"+written.ID().String()), Limit: 2})
		require.NoError(t, err)
		require.Len(t, page.Events, 1)
		require.Equal(t, string(written.JSON), string(page.Events[0]))
	})
}

func count(t testing.TB, s *Store, selection query.Selection) int64 {
	t.Helper()
	page, err := s.Events(t.Context(), query.Listing{Selection: selection, Count: true})
	require.NoError(t, err)
	return page.Total
}

func TestLargeEventsAreSearchedToTheirEnd(t *testing.T) {
	var words []string
	for i := range 4000 {
		words = append(words, fmt.Sprintf("字word%04d", i))
	}
	long := quote(strings.Join(words, " "))
	s := openIn(t, t.TempDir())
	require.NoError(t, s.Write(t.Context(), adopt(t,
		`{"message":`+long+`,"level":"error","user_token":"s3cret"}`, `{"trace":`+long+`,"level":"warn"}`, `{"message":"small"}`)))

	selection := everything()
	// Phrases that tile the text, so that some of them lie across a cut.
	for phrase := range slices.Chunk(words[:400], 20) {
		selection.Search = append(selection.Search, strings.Join(phrase, " "))
	}
	selection.Search = append(selection.Search, "WORD3999")
	assert.EqualValues(t, 2, count(t, s, selection))
	selection.Search = []string{"s3cret"}
	assert.Zero(t, count(t, s, selection))
	for _, filter := range []string{"message:contains:word3999", "trace:contains:word3999", "level:is:error", "level:is:warn"} {
		assert.EqualValues(t, 1, count(t, s, where(t, filter)), filter)
	}
}

func TestPagesOfLargeEventsEndEarly(t *testing.T) {
	s := openIn(t, t.TempDir())
	object := `{"user_token":"` + strings.Repeat("x", query.MaxPageBytes/4) + `"}`
	require.NoError(t, s.Write(t.Context(), adopt(t, slices.Repeat([]string{object}, 5)...)))
	page, err := s.Events(t.Context(), query.Listing{Selection: everything(), Limit: 100})
	require.NoError(t, err)
	assert.Len(t, page.Events, 4)
	assert.NotEmpty(t, page.Next)
}

func TestLongNamesOverLongListsStayBounded(t *testing.T) {
	source := adopt(t, `{"`+strings.Repeat("n", 100_000)+`":[`+strings.Repeat("1,", 100_000)+`1]}`)[0]
	row := newEncoder()
	require.NoError(t, row.split(source))
	assert.Less(t, len(row.extra), (flatteningFactor+1)*len(source.JSON))
}
