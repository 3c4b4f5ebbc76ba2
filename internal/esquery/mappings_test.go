package esquery

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/query/querytest"
)

// onDay returns events of one day of March 2025.
func onDay(t *testing.T, day int, objects ...string) (batch event.Batch) {
	t.Helper()
	var builder event.Builder
	for i, text := range objects {
		arrival := event.Arrival{Time: time.Date(2025, time.March, day, 0, 0, 0, i*1e6, time.UTC), Type: "web", Seed: []byte(text)}
		require.NoError(t, builder.Adopt([]byte(text), arrival))
		batch = append(batch, builder.Finish())
	}
	return batch
}

func march(filters ...string) query.Selection {
	selection := query.Selection{From: time.Time{}, To: time.Date(2025, time.April, 1, 0, 0, 0, 0, time.UTC), Scope: query.Everything}
	for _, text := range filters {
		filter, _ := query.ParseFilter(text)
		selection = selection.Where(filter)
	}
	return selection
}

func (c *cluster) aggregate(selection query.Selection, grouping query.Grouping) query.Result {
	c.t.Helper()
	results, err := c.Aggregate(c.t.Context(), selection, grouping)
	require.NoError(c.t, err)
	return results[0]
}

func (c *cluster) found(words ...string) int64 {
	c.t.Helper()
	selection := march()
	selection.Search = words
	return c.aggregate(selection, query.Grouping{}).Rows[0].Count
}

// asLogstashMaps makes an index in which every string is text, with a keyword beside it.
func (c *cluster) asLogstashMaps(index, document string) {
	c.do(http.MethodPost, "/"+c.prefix+index+"/_doc?refresh=true", rawJSON(document))
}

type rawJSON string

func (r rawJSON) MarshalJSON() ([]byte, error) { return []byte(r), nil }

func TestNoIndicesYet(t *testing.T) {
	c := newCluster(t)
	require.NoError(t, c.Check(t.Context()))
	assert.Zero(t, c.found("word"))
	assert.Empty(t, c.aggregate(march(), query.Grouping{By: []string{"page", "site"}, Limit: 5, Visitors: true}).Rows)
	assert.Equal(t, []query.Row{{}}, c.aggregate(march(), query.Grouping{Metric: "arg_lcp"}).Rows)
}

func TestAFieldThatEachDayMapsDifferently(t *testing.T) {
	c := newCluster(t)
	c.asLogstashMaps("-nginx-2025.03.01", `{"@timestamp":"2025-03-01T00:00:00Z","page":"/theirs","plan":"7"}`)
	c.asLogstashMaps("-web-2025.03.01", `{"@timestamp":"2025-03-01T00:00:00Z","type":"web","url":"/t.gif","arg_t":"pageview","plan":"7"}`)
	var all event.Batch
	for day, configure := range []func(){
		func() {}, // text, as the index was found
		func() {}, // a keyword
		func() { c.options.NumericFields = []string{"plan"} },
		func() { c.options.NumericFields, c.options.MaxFields = nil, 0 }, // the overflow
	} {
		configure()
		const pageview = `{"url":"/t.gif","arg_t":"pageview","page":"/ours",`
		events := onDay(t, day+1, pageview+`"plan":"7","visitor":"a"}`, pageview+`"plan":"7 Gold","visitor":"b"}`, pageview+`"visitor":"c"}`)
		c.write(events)
		all = append(all, events...)
	}
	groupings := []query.Grouping{{By: []string{"plan"}, Limit: 5, Visitors: true}, {By: []string{"page", "url"}, Limit: 5}}
	for _, selection := range []query.Selection{march(), march().In(query.Pageviews), march("plan:is:7"), march("plan:not:7 Gold"), march("plan:is:"), march("plan:contains:gold")} {
		want, err := querytest.NewNaive(all).Aggregate(t.Context(), selection, groupings...)
		require.NoError(t, err)
		got, err := c.Aggregate(t.Context(), selection, groupings...)
		require.NoError(t, err)
		assert.Equal(t, want, got, "%+v", selection.Filters)
	}
}

func TestEventsThatLogstashIndexed(t *testing.T) {
	c := newCluster(t)
	events := onDay(t, 1, `{"url":"/t.gif","arg_t":"pageview","page":"/a b","visitor":"x","arg_lcp":"900"}`)
	c.asLogstashMaps("-web-2025.03.01", string(events[0].JSON))
	pages := c.aggregate(march().In(query.Pageviews), query.Grouping{By: []string{"page"}, Limit: 5, Visitors: true})
	assert.Equal(t, []query.Row{{Keys: []string{"/a b"}, Count: 1, Visitors: 1}}, pages.Rows)
	page, err := c.Events(t.Context(), query.Listing{Selection: march(), Limit: 5})
	require.NoError(t, err)
	assert.Equal(t, [][]byte{events[0].JSON}, page.Events)
	_, err = c.Aggregate(t.Context(), march(), query.Grouping{Metric: "arg_lcp"})
	require.ErrorIs(t, err, query.ErrInvalid)
	assert.ErrorContains(t, err, "numeric_fields")
}

func TestSearchesAnIndexThatIsFullOfFields(t *testing.T) {
	c := newCluster(t)
	var members []string
	for i := range 450 {
		c.options.Fields, members = append(c.options.Fields, fmt.Sprint("f", i)), append(members, fmt.Sprintf(`"f%d":"word%d."`, i, i))
	}
	c.write(onDay(t, 1, "{"+strings.Join(members, ",")+"}", `{"f1":"word1."}`, `{"message":"`+strings.Repeat("frame ", 2000)+`Deep Cause"}`))
	assert.EqualValues(t, 1, c.found("word1.", "word200.", "word449."))
	assert.EqualValues(t, 1, c.found("deep cause"), "a message too long for a keyword is searched by its words")

	_, err := c.Aggregate(t.Context(), march("f1:contains:"+strings.Repeat("x", 300)), query.Grouping{})
	assert.ErrorIs(t, err, query.ErrInvalid)
}

func TestNamesStayText(t *testing.T) {
	c := newCluster(t)
	names := []string{"*", "f*", "a,b", "_id", "_index", "overflow", "overflow.keyword", "first_arg_t", "arg_http://x/a.png?b", `"\`, strings.Repeat("首", 100) + "x"}
	var objects []string
	for _, name := range names {
		objects = append(objects, fmt.Sprintf(`{%q:"v","f1":"other"}`, name))
	}
	c.write(onDay(t, 1, objects...))
	for _, name := range names {
		rows := c.aggregate(march(name+":is:v"), query.Grouping{By: []string{name}, Limit: 5}).Rows
		assert.Equal(t, []query.Row{{Keys: []string{"v"}, Count: 1}}, rows, name)
	}
}
