package route

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
)

func TestRouterAgreesWithANaiveWalkDownTheRules(t *testing.T) {
	random, labels := rand.New(rand.NewPCG(5, 6)), []string{"@ROOT", "@second", "@third"}
	type naiveRule struct {
		plain []string
		// next is a later label, or 0 for a rule that sends to its output.
		next   int
		output string
	}
	for range 60 {
		var text string
		rules := make([][]naiveRule, len(labels))
		for i, label := range labels {
			text += label + ":¶"
			for n := range 4 {
				pattern, plain := randomPattern(random, 0)
				r := naiveRule{plain: plain, output: fmt.Sprint("out", i, n)}
				action := "to " + strings.ReplaceAll(r.output, " ", "-")
				if next := random.IntN(len(labels)); next > i {
					r.next, action = next, "relabel "+labels[next]
				}
				rules[i], text = append(rules[i], r), text+"<match "+pattern+">¶"+action+"¶</match>¶"
			}
		}
		var walk func(label int, tag string) string
		walk = func(label int, tag string) string {
			for _, r := range rules[label] {
				if matches := naiveMatchAny(r.plain, tag); matches && r.next > 0 {
					return walk(r.next, tag)
				} else if matches {
					return strings.ReplaceAll(r.output, " ", "-")
				}
			}
			return "unmatched"
		}
		table := mustLoad(t, text)
		router, e := newRouter(t, table), newEvent(t, "", "{}")
		for range 300 {
			label := random.IntN(len(labels))
			e.Tag, e.Label = randomTag(random), labels[label]
			result := router.Route(nil, e)
			require.Equal(t, walk(label, e.Tag), fate(table, result.Outputs, result.Unmatched), "%s%s in %s", e.Tag, e.Label, text)
		}
	}
}

const filteringRoutes = `
	<filter app>¶ @type grep ¶ exclude level /debug/ ¶</filter>
	<filter app>¶ @type mutate ¶ add step first ¶</filter>
	<match app>¶ retag parsed@parse ¶</match>
	@parse:
	<filter parsed>¶ @type mutate ¶ add step second ¶ convert n integer ¶</filter>
	<filter other>¶ @type mutate ¶ add step never ¶</filter>
	<filter parsed>¶ @type kv ¶ source cookies ¶ prefix cookie_ ¶ remove_field cookies ¶</filter>
	<match **>¶ to good ¶</match>
	<filter parsed>¶ @type mutate ¶ add step late ¶</filter>
`

func TestOnlyTheFiltersOnTheWayApply(t *testing.T) {
	table := mustLoad(t, filteringRoutes)
	router, b := newRouter(t, table), new(event.Builder)
	result := router.Route(b, newEvent(t, "app", `{"n":"7"}`))
	assert.Equal(t, "good", fate(table, result.Outputs, result.Unmatched))
	assert.Equal(t, []string{`["first","second"]`, "7", "parsed", "@parse"},
		[]string{string(result.Event.Get("step")), string(result.Event.Get("n")), result.Event.Tag, result.Event.Label})
	result = router.Route(b, newEvent(t, "app", `{"level":"debug"}`))
	assert.Equal(t, "dropped", fate(table, result.Outputs, result.Unmatched))
}

func TestAnEventThatAFilterFailsOn(t *testing.T) {
	const secret = "0123456789abcdef01234567"
	sent := newEvent(t, "app", `{"n":"seven","cookies":"PHPSESSID=`+secret+`; uid=u1"}`)
	route := func(more string) (string, Result) {
		table := mustLoad(t, filteringRoutes+more)
		result := newRouter(t, table).Route(new(event.Builder), sent)
		assert.Equal(t, sent.ID(), result.Event.ID())
		assert.NotContains(t, string(result.Event.JSON), secret, "the kv filter that it never reached would have masked this")
		assert.Contains(t, string(result.Event.Get("cookies")), "uid=u1")
		return fate(table, result.Outputs, result.Unmatched), result
	}

	went, result := route("@ERROR:¶<match parsed>¶to failures¶</match>")
	assert.Equal(t, "failures", went)
	assert.Equal(t, `"first"`, string(result.Event.Get("step")), "it is as it reached the filter")
	assert.Contains(t, string(result.Event.Get("filter_error")), "mutate: n holds a value that is no integer")

	for _, noRescue := range []string{
		"", "@ERROR:¶<match other>¶to failures¶</match>", "@ERROR:¶<match **>¶relabel @parse¶</match>",
		"@ERROR:¶<filter **>¶@type mutate¶convert n float¶</filter>¶<match **>¶to failures¶</match>",
	} {
		went, result = route(noRescue)
		assert.Equal(t, "unmatched", went, noRescue)
		assert.ErrorContains(t, result.Unmatched, "no integer")
		assert.Equal(t, "app", result.Event.Tag+result.Event.Label+string(result.Event.Get("step")), "a replay starts from the beginning")
	}
}

func TestAnEventsOwnFieldsCannotChooseALabel(t *testing.T) {
	table := mustLoad(t, "<match web.pageview>¶to views¶</match>¶<match **>¶to rest¶</match>¶@admin:¶<match **>¶to admin¶</match>")
	router := newRouter(t, table)
	for object, want := range map[string]string{
		`{"type":"web","arg_t":["pageview","x"]}`:       "views web.pageview",
		`{"type":"web","arg_t":"x@admin"}`:              "rest web.other",
		`{"type":"web","args":"t=pageview"}`:            "rest web.other",
		`{"type":"x@admin"}`:                            "rest x_admin",
		`{"label":"@admin","tag":"web.pageview@admin"}`: "rest log",
	} {
		result := router.Route(nil, newEvent(t, "", object))
		assert.Equal(t, want, fate(table, result.Outputs, result.Unmatched)+" "+result.Event.Tag)
	}
}

func TestPeersCannotGrowTheCacheWithoutBound(t *testing.T) {
	router, e := newRouter(t, mustLoad(t, catchAll)), newEvent(t, strings.Repeat("x", 2*maxNameSize), "{}")
	require.Len(t, router.Route(nil, e).Outputs, 1)
	assert.Empty(t, router.ways)
	for n := range maxCachedWays + 10 {
		e.Tag = strconv.Itoa(n)
		require.Len(t, router.Route(nil, e).Outputs, 1)
	}
	assert.Len(t, router.ways, 10)
}

// labelledTraffic returns a router with that many labels, and events for some of them. No two neighbours share a way.
func labelledTraffic(t testing.TB, labels, labelsInUse int) (*Router, event.Batch) {
	var text strings.Builder
	for n := range labels {
		fmt.Fprintf(&text, "@label_%04d:¶<match web.exception>¶to errors¶</match>¶<match web.**>¶to store¶</match>¶", n)
	}
	tags, batch := []string{"web.pageview", "web.exception", "web.timing"}, make(event.Batch, 3000)
	e := newEvent(t, "", "{}")
	for i := range batch {
		e.Tag, e.Label = tags[i%len(tags)], fmt.Sprintf("@label_%04d", labels-1-i%labelsInUse)
		batch[i] = e
	}
	return newRouter(t, mustLoad(t, text.String())), batch
}

func TestRoutingAllocatesNothing(t *testing.T) {
	router, batch := labelledTraffic(t, 100, 100)
	assert.Zero(t, testing.AllocsPerRun(5, func() {
		for _, e := range batch {
			router.Route(nil, e)
		}
	}))
}

func BenchmarkRoute(b *testing.B) {
	for _, c := range []struct{ labels, inUse int }{{1, 1}, {1000, 1}, {1000, 1000}} {
		b.Run(fmt.Sprintf("labels=%d/in-use=%d", c.labels, c.inUse), func(b *testing.B) {
			router, batch := labelledTraffic(b, c.labels, c.inUse)
			for _, e := range batch {
				require.Len(b, router.Route(nil, e).Outputs, 1)
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				router.Route(nil, batch[i%len(batch)])
			}
		})
	}
}
