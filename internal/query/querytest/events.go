package querytest

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/alogd/alogd/event"
)

// The events fall in two stretches of four days. In the first, the clocks go forward in North America,
// in Cuba at midnight. In the second they go back in Europe, in the Azores to midnight.
var (
	spring = time.Date(2025, time.March, 7, 12, 0, 0, 0, time.UTC)
	autumn = time.Date(2025, time.October, 24, 12, 0, 0, 0, time.UTC)
)

const (
	stretch = 4 * 24 * time.Hour
	// Secret is the value of every hidden field in Events.
	Secret = "s3cr3tvalue"
	// awkward must stay text on its way through a query.
	awkward = `it's "odd" \ 100% _*?.(x)|<b>首页</b>'; --`
)

type object = map[string]any

type generator struct {
	*rand.Rand
	builder event.Builder
	events  event.Batch
}

// Events returns the same few thousand events each time: traffic of two sites, log lines, and the cases at the definitions' edges.
func Events() event.Batch {
	g := &generator{Rand: rand.New(rand.NewPCG(4, 2))}
	for _, start := range []time.Time{spring, autumn} {
		for range 500 {
			g.visit(start.Add(time.Duration(g.Int64N(int64(stretch - time.Hour)))))
		}
		for range 150 {
			g.logLine(start.Add(time.Duration(g.Int64N(int64(stretch)))))
		}
	}
	g.edgeCases()
	return g.events
}

func (g *generator) add(at time.Time, parts ...object) {
	whole := object{}
	for _, part := range parts {
		for name, value := range part {
			if whole[name] = value; value == "" {
				delete(whole, name)
			}
		}
	}
	text, err := json.Marshal(whole)
	if err == nil {
		err = g.builder.Adopt(text, event.Arrival{Time: at, Type: "web", Seed: fmt.Append(nil, len(g.events))})
	}
	if err != nil {
		panic(err) // the objects are this file's own
	}
	g.events = append(g.events, g.builder.Finish())
}

// pick favours the first choices.
func (g *generator) pick(choices ...string) string {
	return choices[int(math.Pow(g.Float64(), 1.7)*float64(len(choices)))]
}

func (g *generator) duration(median float64) string {
	return fmt.Sprint(int(median * math.Exp(0.7*g.NormFloat64())))
}

func (g *generator) visit(at time.Time) {
	client := object{
		"url": g.pick("/t.gif", "/t.gif", "/other.gif"), "status": "200", "size": 43, "site": g.pick("shop.example", "blog.example"),
		// Some visitors come back on other days and with other browsers, as those known by a cookie do.
		"visitor":    fmt.Sprintf("visitor%09d", g.IntN(900)),
		"ua_browser": g.pick("Chrome", "Safari", "Firefox", "Edge", "WeChat"), "ua_os": g.pick("Windows", "Android", "iOS", "macOS"),
		"ua_device": g.pick("desktop", "mobile", "tablet", "bot"), "country": g.pick("US", "DE", "CN", "", "BR"),
		"arg_task": g.pick("", "test", "Checkout", "test-2"), "cookie_uid": g.pick("", "u1", "u2"),
	}
	for range 1 + g.IntN(3) {
		at = at.Add(time.Duration(g.IntN(600_000)) * time.Millisecond)
		page := g.pick("/", "/pricing", fmt.Sprint("/item/", g.IntN(150)), fmt.Sprint("/item/", g.IntN(9), "/reviews"), "/docs/a/b", "/docs/", "/Docs.html", "/首页", "")
		load := object{"page": page, "arg_sid": fmt.Sprint("s", len(g.events)), "referer": g.pick("https://shop.example/", "-")}
		g.add(at, client, load, object{
			"arg_t": "pageview", "arg_title": g.pick("Home", "Spring Sale", awkward), "source": g.pick("", "google.com", "news.example", "mail"),
			"arg_utm_campaign": g.pick("", "", "spring", "launch"), "arg_drt": g.duration(700), "arg_ht": g.duration(40),
		})
		switch at := at.Add(1500 * time.Millisecond); g.IntN(5) {
		case 0, 1:
			g.add(at, client, load, object{
				"arg_t": "vitals", "arg_lcp": g.duration(2000), "arg_cls": g.pick("0", "0.1", fmt.Sprintf("%.4f", g.Float64()/3)),
			})
		case 2:
			g.add(at, client, load, object{
				"arg_t": "event", "arg_eventCategory": g.pick("video", "cart", ""), "arg_eventAction": g.pick("play", "add", ""),
				"arg_eventLabel": g.pick("", "intro", "=1+1"),
			})
		case 3:
			g.add(at, client, load, object{"arg_t": "exception", "arg_exDescription": g.pick("TypeError: x is undefined", "Network timeout", awkward, "")})
		}
	}
}

func (g *generator) logLine(at time.Time) {
	line := object{
		"type": "log", "hostname": g.pick("web1", "web2"), "path": "/var/log/app.log", "level": g.pick("info", "warn", "error"),
		"message": g.pick("request served in 12 ms", "Connection REFUSED by upstream\n\tat Pool.java:7", "支付 失败 order 77", "upstream is slow"),
	}
	g.add(at, line, []object{{"user_token": Secret}, {"fields": object{"user_token": Secret, "env": "prod"}}, {"retries": 3}}[g.IntN(3)])
}

func (g *generator) edgeCases() {
	at := spring.Add(30 * time.Hour)
	pageview := object{"url": "/t.gif", "arg_t": "pageview", "site": "edge.example", "page": "/edge", "visitor": "edge", "ua_device": "desktop"}
	for _, change := range []object{
		// None of these is a pageview.
		{"tags": []string{"prefetch"}}, {"tags": []string{"truncated", "prefetch"}}, {"url": "/index.html"}, {"type": "heartbeat"},
		{"arg_t": ""}, {"arg_t": []string{"event", "pageview"}}, {"arg_t": "Pageview"},
		// All of these are.
		{"arg_t": []string{"pageview", "event"}}, {"tags": []string{"truncated"}}, {"visitor": ""}, {"ua_device": ""},
		{"arg_tag": []string{"a", "b"}}, {"arg_tag": []string{"b", "b", "c"}}, {"arg_tag": "a", "arg_题": "首", "arg_后": []string{"页", "é"}}, {"arg_task": awkward},
		{"arg_drt": "NaN"}, {"arg_drt": "undefined"}, {"arg_drt": "-5"}, {"arg_drt": "1e99"}, {"arg_drt": "14400000"}, {"arg_drt": "0x10"},
		{"arg_drt": "0"}, {"arg_drt": "1e3"}, {"arg_drt": "12.5"}, {"arg_drt": []string{"800", "25"}},
		{"page": "/item/"}, {"page": "/item/:id"}, {"page": "/a.b(c)"}, {"page": "/aXb(c)"},
	} {
		g.add(at, pageview, change) // all in one millisecond, which paging must cope with
	}
	// These stand on either side of a day's end and of both changes of the clocks.
	for _, edge := range []time.Time{spring.Add(12 * time.Hour), spring.Add(43 * time.Hour), autumn.Add(37 * time.Hour)} {
		g.add(edge, pageview)
		g.add(edge.Add(-time.Millisecond), pageview)
	}
}
