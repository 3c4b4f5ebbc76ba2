package elastic

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/esclient/esdoc"
)

func overflowEntry(entry string) object { return term("overflow.keyword", entry) }

// contains matches text in any case. It spells the cases out, since no query's case_insensitive
// works on doc values in both products.
func contains(field, text string) object {
	pattern := ".*"
	for _, r := range text {
		if unicode.IsLetter(r) {
			pattern += "[" + string(unicode.ToLower(r)) + string(unicode.ToUpper(r)) + "]"
		} else {
			pattern += `"` + string(r) + `"`
		}
	}
	return object{"regexp": object{field: pattern + ".*"}}
}

func TestEveryFieldCanBeQueriedAndAggregated(t *testing.T) {
	values := map[string]string{"arg_task": "Test Run", "cookie_uid": "U1", "arg_标题": "首页", "arg_ids[]": "One"}
	for name, property := range esdoc.OwnFields(false) {
		if property.Type == "keyword" && name != event.IDField && name != event.TypeField && name != esdoc.FirstHitType {
			values[name] = "Some " + name
		}
	}
	var builder event.Builder
	builder.Begin(event.RandomID(day()), "web")
	for name, value := range values {
		builder.AddString(name, value)
	}
	e := builder.Finish()
	values[event.IDField] = e.ID().String()
	c := newCluster(t)
	c.write(e, events(t, `{"type":"log"}`)[0])

	for name, value := range values {
		assert.Equal(t, 1, c.count(term(name, value)), "%s is", name)
		assert.Equal(t, 1, c.count(object{"terms": object{name: []string{value, "x"}}}), "%s is any of", name)
		assert.Equal(t, 1, c.count(object{"bool": object{"must_not": term(name, value)}}), "%s is not", name)
		assert.Equal(t, 1, c.count(contains(name, strings.ToUpper(string([]rune(value)[1:])))), "%s contains", name)
		assert.Equal(t, 1, c.terms(name)[value], "terms of %s", name)
	}
	assert.Equal(t, 1, c.find(`arg_task:"Test Run" AND ua_browser:"Some ua_browser" AND event_id:"`+e.ID().String()+`"`))
	assert.Equal(t, 1, c.find(`"Some ua_os"`), "a search that names no field")
	assert.Equal(t, 1, c.find(`_exists_:agent AND agent:Some*`))
	distinct := c.search(object{"aggs": object{"a": object{"cardinality": object{"field": event.IDField}}}})
	assert.EqualValues(t, 2, distinct.Aggregations["a"].Value)
	assert.JSONEq(t, string(e.JSON), string(c.search(object{"query": term("type", "web")}).Hits.Hits[0].Source), "_source is the event")
}

func TestTimeRangesTakeTheUsualForms(t *testing.T) {
	c := newCluster(t)
	c.write(events(t, "{}")...)
	for _, bound := range []any{"2025-03-09", "2025-03-09T12:00:00Z", "2025-03-09T20:00:00.000+08:00", "2025-03-09||/d", day().UnixMilli()} {
		assert.Equal(t, 1, c.count(object{"range": object{"@timestamp": object{"gte": bound, "lte": bound}}}), bound)
	}
}

func TestMessageIsSearchedByWords(t *testing.T) {
	c := newCluster(t)
	c.write(events(t, `{"type":"log","message":"Connection refused by db1"}`, `{"type":"log","message":"refused connection"}`)...)
	assert.Equal(t, 2, c.find("message:connection"))
	assert.Equal(t, 1, c.find(`"connection refused"`))
	assert.Equal(t, 1, c.terms("message.keyword")["refused connection"])
}

func TestBadNumbersAreOnlyLeftOutOfTimings(t *testing.T) {
	for _, name := range strings.Fields("arg_ht arg_lt arg_drt arg_timingValue arg_lcp arg_inp arg_cls arg_fcp arg_ttfb arg_eventValue") {
		t.Run(name, func(t *testing.T) {
			var objects []string
			for _, value := range []string{`"100"`, `"0"`, `"0.25"`, `["20","900"]`, `"NaN"`, `"undefined"`, `"-5"`, `"1e99"`, `"Infinity"`, `{"a":1}`} {
				objects = append(objects, fmt.Sprintf(`{%q:%s}`, name, value))
			}
			count, sum := 4, 120.25
			if name == "arg_eventValue" { // a refund is negative
				count, sum = 5, 115.25
			}
			c, batch := newCluster(t), events(t, objects...)
			c.write(batch...)
			c.requireHolds(batch)
			got := c.search(object{"aggs": object{
				"stats": object{"stats": object{"field": name}},
				"top":   object{"percentiles": object{"field": name, "percents": []int{100}}},
				"days":  object{"date_histogram": object{"field": "@timestamp", "calendar_interval": "day"}},
			}}).Aggregations
			assert.Equal(t, count, got["stats"].Count)
			assert.Equal(t, sum, got["stats"].Sum)
			assert.EqualValues(t, 100, got["top"].Values["100.0"])
			assert.Equal(t, len(batch), got["days"].Buckets[0].Count)
			assert.Equal(t, 2, c.find(name+":>=20"))
			assert.Equal(t, 1, c.count(overflowEntry(name+"=NaN")))
		})
	}
}

func TestAwkwardNamesAndShapesLoseNothing(t *testing.T) {
	long := strings.Repeat("首", 20_000)
	objects := []string{
		`{"arg_ids[]":["1","2"],"arg_pg":"1","arg_pg.id":"2","arg_pg_id":"3","arg_a..b":"4","arg_%ff":"5","arg_%fe":"6"}`,
		`{"arg_t":"timing","arg_http://cdn.example/a.png":"88"}`,
		`{"arg_v":"2024-03-01"}`, `{"arg_v":"beta"}`,
		`{"arg_task.x":"1"}`, `{"arg_task":"test"}`,
		`{"":"empty",".a":1,"b.":2," ":3,"*":4,"_id":"x","_source":{"_index":"y"},"q\"\n":5,"nested":{"":{"..":1}}}`,
		`{"arg_` + strings.Repeat("n", 60_000) + `":"long name"}`,
		`{"arg_long":"needle ` + long + `","referer":"` + long + `","digits":` + strings.Repeat("1", 5000) + `}`,
		`{"host":"10.0.0.1"}`, `{"host":{"name":"web1","os":{"family":"debian"}},"agent":{"type":"filebeat"}}`,
		`{"kubernetes":{"pod":{"name":"api-1"},"labels":{"app":"api","app.kubernetes.io/name":"api"}},"log.level":"warn"}`,
		`{"kubernetes":"none","log":{"level":"warn"}}`,
		`{"shape":"text"}`, `{"shape":["a",["b"],null,{"c":1}]}`, `{"shape":{"c":2}}`, `{"shape":1e999}`, `{"shape":true}`,
		`{"nothing":null,"none":[],"hollow":{},"rows":[{"a":1},{"a":2}]}`,
		`{"deep":` + strings.Repeat(`{"d":`, 30) + `"bottom"` + strings.Repeat("}", 31),
		`{"overflow":"mine","overflow_source":{"a":1},"first_arg_t":"mine"}`,
		`{"size":"-","upstreamtime":[0.01,0.25],"status":200,"message":{"text":"hi"}}`,
	}
	for name, size := range map[string]int{"in one batch": len(objects), "one by one": 1} {
		t.Run(name, func(t *testing.T) {
			c, batch := newCluster(t), events(t, objects...)
			s := c.sink()
			for part := range slices.Chunk(batch, size) {
				require.NoError(t, s.Write(t.Context(), part))
			}
			c.requireHolds(batch)
			for query, want := range map[string]int{
				`arg_pg:1 AND arg_pg_id:3 AND arg_ids\[\]:2`: 1,
				`arg_v:beta OR arg_v:"2024-03-01"`:           2,
				`arg_task:test`:                              1,
				`host:"10.0.0.1"`:                            1,
				`shape:text OR shape:b OR shape:true`:        3,
				`log.level:warn`:                             2,
				`rows.a:2`:                                   1,
				`status:200 AND upstreamtime:>0.2`:           1,
				`overflow:needle`:                            1,
				`bottom`:                                     1,
			} {
				assert.Equal(t, want, c.find(query), query)
			}
			for _, entry := range []string{"arg_pg.id=2", "arg_a..b=4", "arg_%ff=5", "arg_http://cdn.example/a.png=88", "=empty", "host.name=web1", "shape.c=2"} {
				assert.Equal(t, 1, c.count(overflowEntry(entry)), entry)
			}
			assert.NotContains(t, c.mapping(c.indexOf(day())), "arg_http://cdn")
		})
	}
}

func TestNestedFieldsAreSearchedByPath(t *testing.T) {
	c := newCluster(t)
	c.write(events(t, `{"kubernetes":{"pod":{"name":"api-1"},"labels":{"a/b":"odd"}}}`)...)
	assert.Equal(t, map[any]int{"api-1": 1}, c.terms("kubernetes.pod.name"))
	assert.Equal(t, 1, c.count(overflowEntry("kubernetes.labels.a/b=odd")))
}

func TestFirstHitTypeOfAList(t *testing.T) {
	c := newCluster(t)
	batch := events(t, `{"arg_t":"pageview"}`, `{"arg_t":["pageview","event"]}`, `{"arg_t":["event","pageview"]}`)
	c.write(batch...)
	c.requireHolds(batch)
	assert.Equal(t, 3, c.find("arg_t:pageview"))
	assert.Equal(t, 2, c.find("first_arg_t:pageview OR (arg_t:pageview AND NOT _exists_:first_arg_t)"))
}

// junk returns events that each hold names of their own, numbered from first.
func junk(first, count, namesEach int) event.Batch {
	var builder event.Builder
	batch := make(event.Batch, count)
	for i := range batch {
		builder.Begin(event.RandomID(day()), "web")
		for n := first + i*namesEach; n < first+(i+1)*namesEach; n++ {
			builder.AddString(fmt.Sprint("arg_junk", n), fmt.Sprint("v", n))
		}
		batch[i] = builder.Finish()
	}
	return batch
}

func TestJunkKeysLeaveTheMappingBounded(t *testing.T) {
	const indexers, restarts, perBatch, namesEach = 4, 5, 250, 20 // 100,000 names
	c := newCluster(t)
	configure := func(o *Options) { o.Fields, o.NumericFields = []string{"arg_plan"}, []string{"arg_price"} }
	var group errgroup.Group
	group.SetLimit(indexers)
	for start := range indexers * restarts {
		s := c.sink(configure)
		group.Go(func() error { return s.Write(t.Context(), junk(start*perBatch*namesEach, perBatch, namesEach)) })
	}
	require.NoError(t, group.Wait())
	require.NoError(t, c.sink(configure).Write(t.Context(), events(t, `{"arg_plan":"pro","arg_price":"9.5","arg_drt":"110","arg_task":"test"}`)))

	assert.Equal(t, indexers*restarts*perBatch+1, c.find("type:web"))
	assert.Less(t, len(c.mapping(c.indexOf(day()))), 400)
	assert.Equal(t, 1, c.find("arg_plan:pro AND arg_price:>9 AND arg_drt:>100"))
	assert.Equal(t, 1, c.find("arg_task:test"), "a flood leaves room for a key that is sent once")
	assert.Equal(t, 1, c.count(overflowEntry("arg_junk99999=v99999")))
	assert.Equal(t, 1, c.find("overflow:v99999"))
}

func TestRecurringKeyIsMappedAfterJunkTookTheFirstSights(t *testing.T) {
	c := newCluster(t)
	s := c.sink(func(o *Options) { o.MaxFields = 10 })
	for n := range 12 {
		require.NoError(t, s.Write(t.Context(), junk(n, 1, 1)))
	}
	for range 4 {
		require.NoError(t, s.Write(t.Context(), events(t, `{"arg_task":"test"}`)))
	}
	assert.Equal(t, 2, c.count(overflowEntry("arg_task=test")))
	assert.Equal(t, 2, c.find("arg_task:test"))
}

func TestIndexersRacingForTheLastRoom(t *testing.T) {
	const indexers, namesEach, maxFields = 6, 8, 10
	c := newCluster(t)
	var group errgroup.Group
	for indexer := range indexers {
		s := c.sink(func(o *Options) { o.MaxFields = maxFields })
		first := indexer * namesEach
		group.Go(func() error {
			return s.Write(t.Context(), slices.Concat(junk(first, 1, namesEach), junk(first, 1, namesEach), junk(first, 1, namesEach)))
		})
	}
	require.NoError(t, group.Wait())
	assert.Equal(t, indexers*3, c.find("type:web"))
	assert.LessOrEqual(t, len(c.mapping(c.indexOf(day()))), len(esdoc.OwnFields(false))+maxFields)
}

func TestNewlyConfiguredFieldIsMappedInAFullIndex(t *testing.T) {
	c := newCluster(t)
	require.NoError(t, c.sink(func(o *Options) { o.MaxFields = 0 }).Write(t.Context(), events(t, `{"arg_plan":"free"}`)))
	s := c.sink(func(o *Options) { o.MaxFields, o.Fields = 0, []string{"arg_plan", "arg_user.id"} })
	require.NoError(t, s.Write(t.Context(), events(t, `{"arg_plan":"pro","arg_user.id":"7"}`)))
	assert.Equal(t, map[any]int{"pro": 1}, c.terms("arg_plan"))
	assert.Equal(t, 1, c.find("arg_user.id:7"))
}

func TestSomebodyElsesMappingLosesNothing(t *testing.T) {
	theirs := object{
		"arg_v": object{"type": "date"}, "clientip": object{"type": "ip"}, "responsetime": object{"type": "long"},
		"host": object{"properties": object{"name": object{"type": "keyword"}}}, "referer": object{"type": "keyword"},
		"arg_on": object{"type": "boolean"}, "arg_ht": object{"type": "short"}, "agent": object{"type": "geo_point"},
	}
	for name, index := range map[string]object{
		"dynamic": {"mappings": object{"properties": theirs}},
		"strict":  {"mappings": object{"properties": theirs, "dynamic": "strict"}},
		"full":    {"mappings": object{"properties": theirs}, "settings": object{fieldLimitSetting: len(theirs) + 1}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.do(http.MethodPut, "/"+c.indexOf(day()), index, nil)
			batch := events(t,
				`{"arg_v":"beta","clientip":"-","responsetime":0.25,"host":"10.0.0.1","arg_on":"maybe","arg_ht":"70000","agent":"curl"}`,
				`{"clientip":"203.0.113.9","responsetime":2,"host":{"name":"web1"},"arg_on":true,"arg_ht":"70","arg_task":"test"}`,
				`{"referer":"`+strings.Repeat("x", 40_000)+`"}`)
			c.write(batch...)
			c.requireHolds(batch)
			assert.Equal(t, 1, c.count(overflowEntry("arg_v=beta")))
			assert.Equal(t, 1, c.find(`clientip:"203.0.113.0/24" AND host.name:web1 AND arg_ht:70 AND type:web`))
		})
	}
}
