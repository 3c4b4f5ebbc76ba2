package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/query/querytest"
)

// day is the range that holds all of sample's events but the last.
const day = "from=2025-03-30T00:00:00%2B01:00&to=2025-03-31T00:00:00%2B02:00&tz=Europe/Berlin"

func build(t *testing.T, objects ...string) (events event.Batch) {
	t.Helper()
	var builder event.Builder
	for _, object := range objects {
		require.NoError(t, builder.Adopt([]byte(object), event.Arrival{Time: time.Now(), Type: "web"}))
		events = append(events, builder.Finish())
	}
	return events
}

func beacon(at, visitor, members string) string {
	return `{"@timestamp":"2025-03-` + at + `:00Z","url":"/t.gif","site":"a.example","visitor":"` + visitor + `",` + members + `}`
}

// sample is a day of 23 hours, and one pageview of the day before.
func sample(t *testing.T) event.Batch {
	return build(t,
		beacon("29T23:10", "v1", `"arg_t":"pageview","page":"/item/1","source":"google.com","arg_drt":"100","ua_browser":"Chrome"`),
		beacon("30T01:10", "v1", `"arg_t":"pageview","page":"/item/2","arg_drt":"300","ua_browser":"Chrome"`),
		beacon("30T01:20", "v2", `"arg_t":"pageview","page":"/item/2","arg_drt":"14400000","arg_title":"=cmd()"`),
		beacon("30T02:00", "v3", `"arg_t":"pageview","referer":"https://a.example/"`),
		beacon("30T03:00", "v4", `"arg_t":"pageview","page":"/","ua_device":"bot"`),
		beacon("30T04:00", "v1", `"arg_t":"vitals","arg_cls":"0"`),
		beacon("30T05:00", "v1", `"arg_t":"event","arg_eventCategory":"video","arg_eventAction":"play"`),
		beacon("30T06:00", "v1", `"arg_t":"exception","arg_exDescription":"<b>boom</b>"`),
		beacon("30T07:00", "v2", `"arg_t":"exception"`),
		beacon("30T08:00", "v2", `"arg_t":"exception"`),
		`{"@timestamp":"2025-03-30T09:00:00Z","type":"log","message":"disk <full>","user_token":"s3cret","fields":{"user_token":"s3cret","env":"prod"}}`,
		beacon("28T23:30", "v0", `"arg_t":"pageview","page":"/"`),
	)
}

func get(handler http.Handler, target string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, target, nil))
	return recorder
}

func body(t *testing.T, handler http.Handler, target string) string {
	t.Helper()
	response := get(handler, target)
	require.Equal(t, http.StatusOK, response.Code, response.Body.String())
	return response.Body.String()
}

func decode[T any](t *testing.T, handler http.Handler, target string) (answer T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(body(t, handler, target)), &answer))
	return answer
}

func sampleAPI(t *testing.T) http.Handler { return New(querytest.NewNaive(sample(t)), Options{}) }

func TestAnswers(t *testing.T) {
	handler := sampleAPI(t)
	for target, want := range map[string]string{
		"/summary?": `{"from":"2025-03-30T00:00:00+01:00","to":"2025-03-31T00:00:00+02:00","pageviews":4,"visitors":3,"events":1,"errors":3,"live":0,
			"previous":{"from":"2025-03-29T00:00:00+01:00","to":"2025-03-30T00:00:00+01:00","pageviews":1,"visitors":1,"events":0,"errors":0}}`,
		"/series?interval=day&bots=true": `{"interval":"day","points":[{"time":"2025-03-30T00:00:00+01:00","count":5,"visitors":4}]}`,
		"/breakdown?by=source":           `{"by":"source","scope":"pageviews","more":false,"rows":[{"value":"google.com","count":1,"visitors":1}],"missing":{"count":3,"visitors":3}}`,
		"/breakdown?by=type&limit=1":     `{"by":"type","scope":"all","more":true,"rows":[{"value":"web","count":9,"visitors":3}],"missing":{"count":0,"visitors":0}}`,
		"/breakdown?by=page&rule=/item/:id&filter=page:not:": `{"by":"page","scope":"pageviews","more":false,
			"rows":[{"value":"/item/:id","count":3,"visitors":2}],"missing":{"count":0,"visitors":0}}`,
		"/breakdown?by=page&site=b.example": `{"by":"page","scope":"pageviews","more":false,"rows":[],"missing":{"count":0,"visitors":0}}`,
		"/sites?site=b.example":             `{"sites":[{"value":"a.example","count":9}]}`,
		"/values?field=page&contains=ITEM":  `{"values":[{"value":"/item/2","count":2},{"value":"/item/1","count":1}]}`,
		"/fields?filter=type:is:log":        `{"fields":["event_id","fields.env","message","type"]}`,
		"/custom-events?":                   `{"count":1,"visitors":1,"more":false,"rows":[{"category":"video","action":"play","label":"","count":1,"visitors":1}]}`,
		"/errors?": `{"count":3,"visitors":2,"more":false,"rows":[
			{"message":"","count":2,"visitors":1,"first_seen":"2025-03-30T09:00:00+02:00","last_seen":"2025-03-30T10:00:00+02:00"},
			{"message":"<b>boom</b>","count":1,"visitors":1,"first_seen":"2025-03-30T08:00:00+02:00","last_seen":"2025-03-30T08:00:00+02:00"}]}`,
		"/events?limit=0":                   `{"total":11,"events":[]}`,
		"/events?limit=0&bots=false":        `{"total":10,"events":[]}`,
		"/events?limit=0&total=false":       `{"events":[]}`,
		"/events?limit=0&q=FULL+disk":       `{"total":1,"events":[]}`,
		"/events?limit=0&q=%22full+disk%22": `{"total":0,"events":[]}`,
	} {
		assert.JSONEq(t, want, body(t, handler, target+"&"+day), target)
	}
}

func TestOverviewAgreesWithItsParts(t *testing.T) {
	handler := sampleAPI(t)
	whole := decode[struct {
		Summary, Series json.RawMessage
		Breakdowns      map[string]json.RawMessage
	}](t, handler, "/overview?"+day)
	assert.JSONEq(t, body(t, handler, "/summary?"+day), string(whole.Summary))
	assert.JSONEq(t, body(t, handler, "/series?"+day), string(whole.Series))
	for _, field := range query.Dimensions() {
		assert.JSONEq(t, body(t, handler, "/breakdown?by="+field+"&"+day), string(whole.Breakdowns[field]))
	}
	assert.Len(t, decode[series](t, handler, "/series?"+day).Points, 23)
}

func TestUnknownPagesSayWhy(t *testing.T) {
	events := append(sample(t), build(t, beacon("30T02:00", "v5", `"arg_t":"pageview","referer":"-"`), beacon("30T02:00", "v5", `"arg_t":"pageview"`))...)
	reasons := decode[breakdown](t, New(querytest.NewNaive(events), Options{}), "/breakdown?by=page&"+day).Missing.Reasons
	counted := map[string]int64{}
	for _, r := range reasons {
		counted[r.Reason] = r.Count
	}
	assert.Equal(t, map[string]int64{"origin_only": 1, "no_referer": 2}, counted)
}

func TestTimings(t *testing.T) {
	handler := sampleAPI(t)
	answer := decode[timings](t, handler, "/timings?metric=drt&by=ua_browser&"+day)
	want := percentiles{2, new(100.0), new(300.0), new(300.0), new(300.0)}
	assert.Equal(t, want, answer.percentiles, "the four-hour sample is left out")
	assert.Equal(t, []timingRow{{"Chrome", want}}, answer.Rows)
	assert.Contains(t, answer.Histogram, query.Bar{From: 100, To: new(120.0), Count: 1})
	assert.Nil(t, answer.Histogram[len(answer.Histogram)-1].To)
	assert.Equal(t, trendPoint{Time: "2025-03-30T01:00:00+01:00"}, answer.Trend[1])
	assert.Equal(t, 300.0, *answer.Trend[2].P50)

	metrics := body(t, handler, "/performance?"+day)
	assert.Contains(t, metrics, `{"metric":"cls","unit":"","good":0.1,"poor":0.25,"count":1,"p50":0,`)
	assert.Contains(t, metrics, `{"metric":"ht","unit":"ms","count":0,"p50":null,`)
}

func TestDefaultRangeAndLiveVisitors(t *testing.T) {
	pageview := func(age time.Duration) string {
		return `{"@timestamp":"` + time.Now().Add(-age).Format(time.RFC3339Nano) + `","url":"/t.gif","arg_t":"pageview","visitor":"` + age.String() + `"}`
	}
	handler := New(querytest.NewNaive(build(t, pageview(0), pageview(6*time.Minute), pageview(25*time.Hour))), Options{})
	answer := decode[summary](t, handler, "/summary")
	assert.Equal(t, []int64{2, 1, 1}, []int64{answer.Pageviews, answer.Previous.Pageviews, answer.Live})
	assert.JSONEq(t, `{"live":1}`, body(t, handler, "/live"))
}

func TestEventsComeAsWrittenAndInPages(t *testing.T) {
	events := sample(t)
	handler := New(querytest.NewNaive(events), Options{})
	first := decode[struct{ Next string }](t, handler, "/events?scope=errors&limit=2&"+day)
	assert.Equal(t, `{"total":3,"events":[`+string(events[7].JSON)+"]}\n", body(t, handler, "/events?scope=errors&cursor="+first.Next+"&"+day))
}

func TestUserTokenIsHidden(t *testing.T) {
	handler := sampleAPI(t)
	for _, target := range []string{"/events?", "/export?", "/export?format=csv", "/export?format=csv&field=fields"} {
		text := body(t, handler, target+"&"+day)
		assert.Contains(t, text, "prod", target)
		assert.NotContains(t, text, "s3cret", target)
	}
	for _, target := range []string{
		"/events?filter=user_token:contains:s", "/summary?filter=fields.user_token:not:x", "/breakdown?by=user_token", "/values?field=fields.user_token",
		"/timings?metric=drt&by=user_token", "/timings?metric=x.user_token", "/export?format=csv&field=user_token",
	} {
		response := get(handler, target)
		assert.Equal(t, http.StatusBadRequest, response.Code, target)
		assert.Contains(t, response.Body.String(), "is hidden", target)
	}
}

func TestBadParameters(t *testing.T) {
	handler := sampleAPI(t)
	for target, want := range map[string]string{
		"/summary?from=yesterday":            "RFC 3339",
		"/summary?from=2999-01-01T00:00:00Z": "must be before",
		"/summary?tz=Mars/Olympus":           "no time zone",
		"/summary?tz=Local":                  "no time zone",
		"/summary?filters=page:is:/":         "unknown parameter",
		"/summary?filter=page:is:100%":       "percent-encode",
		"/summary?filter=page":               "no operator",
		"/summary?site=a&site=b":             "2 times",
		"/summary?site=%ff":                  "UTF-8",
		"/summary?bots=maybe":                "neither true nor false",
		"/summary?rule=item":                 "slash",
		"/series?scope=visits":               "not one of",
		"/breakdown":                         "by is missing",
		"/breakdown?by=page&limit=0":         "at least 1",
		"/events?limit=10001":                "max_rows",
		"/events?cursor=x":                   "cursor",
		"/timings":                           "metric is missing",
		"/export?format=xml":                 "not one of",

		"/series?interval=minute&from=2020-01-01T00:00:00Z":            "buckets",
		"/summary?" + strings.Repeat("filter=a:is:b&", maxRepeats+1):   "limit is 32",
		"/summary?q=" + strings.Repeat("a+", maxRepeats+1):             "limit is 32",
		"/summary?filter=a:any:" + strings.Repeat("b|", maxValues):     "1000 values",
		"/summary?filter=a:is:" + strings.Repeat("b", maxQueryBytes+1): "bytes",
	} {
		response := get(handler, target)
		assert.Equal(t, http.StatusBadRequest, response.Code, want)
		var answer struct{ Error string }
		require.NoError(t, json.Unmarshal(response.Body.Bytes(), &answer))
		assert.Contains(t, answer.Error, want)
	}
	assert.Equal(t, http.StatusNotFound, get(handler, "/nothing").Code)
	assert.Equal(t, http.StatusOK, get(handler, "/overview?from=1970-01-01T08:00:00+08:00&to=9999-01-01T00:00:00Z").Code)
}

// failing is a backend whose listings fail after the first page.
type failing struct {
	query.Backend
	fail func(context.Context) error
}

func (f failing) Events(ctx context.Context, listing query.Listing) (query.Page, error) {
	if listing.Cursor != "" {
		return query.Page{}, f.fail(ctx)
	}
	listing.Limit = 1
	return f.Backend.Events(ctx, listing)
}

func TestBackendFailures(t *testing.T) {
	down := failing{fail: func(context.Context) error { return errors.New("cluster is down") }}
	response := get(New(down, Options{}), "/events?cursor=1")
	assert.Equal(t, http.StatusServiceUnavailable, response.Code)
	assert.Contains(t, response.Body.String(), "cluster is down")

	slow := failing{fail: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }}
	response = get(New(slow, Options{QueryTimeout: time.Millisecond}), "/events?cursor=1")
	assert.Equal(t, http.StatusGatewayTimeout, response.Code)
	assert.Contains(t, response.Body.String(), "query_timeout")
}

func FuzzParseRequest(f *testing.F) {
	f.Add(day + "&filter=" + url.QueryEscape("page:any:/a|/b") + "&q=%22a+b%22&rule=/x/:y&interval=hour")
	f.Fuzz(func(t *testing.T, rawQuery string) {
		r, err := parseRequest(rawQuery, Options{Zone: time.UTC})
		if err != nil {
			require.ErrorAs(t, err, new(badRequest))
			return
		}
		require.True(t, r.selection.From.Before(r.selection.To))
		if _, starts, err := r.buckets(); err == nil {
			require.False(t, starts[0].After(r.selection.From))
		}
	})
}
