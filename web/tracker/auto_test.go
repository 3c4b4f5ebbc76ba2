package tracker_test

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func tag(attributes string) string {
	return `<script data-auto ` + attributes + ` src="` + collector + `/alog.js"></script>`
}

func pageWith(head string) string {
	return `<!doctype html><head>` + head + `<title>首页 & more</title></head><body><h1>Hello</h1>`
}

func number(t *testing.T, one beacon, name string) float64 {
	value, err := strconv.ParseFloat(one.Get(name), 64)
	require.NoError(t, err, name)
	return value
}

// painted waits until the browser has reported a paint, without which it measures few vitals.
const painted = `await new Promise(done => new PerformanceObserver(done).observe({type: "largest-contentful-paint", buffered: true}));`

func TestPageview(t *testing.T) {
	b := newBrowser(t)
	const landing = "/landing?utm_source=news+letter&utm_medium=email&utm_campaign=%E5%8F%8C11&utm_term=tea&utm_content=top"
	b.serve("/landing", pageWith(tag(`defer data-site="shop"`)))
	b.open(t, "/from", `<a href="`+landing+`#part">go</a>`)
	b.do(t, chromedp.Click(chromedp.CSS("a")))

	view := b.await(t, "t=pageview", 1)[0]
	assert.Equal(t, beacon{method: http.MethodPost, address: collector + "/t.gif"}, beacon{method: view.method, body: view.body, address: view.address})
	for name, want := range map[string]string{
		"page": site + landing, "title": "首页 & more", "referrer": site + "/from", "site": "shop",
		"utm_source": "news letter", "utm_medium": "email", "utm_campaign": "双11", "utm_term": "tea", "utm_content": "top",
	} {
		assert.Equal(t, want, view.Get(name))
	}

	b.run(t, `alog("set", "plan", "pro"); alog("send", "event", "cart", "add")`)
	custom := b.await(t, "t=event", 1)[0]
	assert.Equal(t, fmt.Sprint(view.Get("sid"), site+landing, "shop", "pro"), fmt.Sprint(custom.Get("sid"), custom.Get("page"), custom.Get("site"), custom.Get("plan")))
	assert.Equal(t, `[0,0,"",0]`, b.run(t, `return [localStorage.length, sessionStorage.length, document.cookie, (await indexedDB.databases()).length]`))
}

func TestWaysToLoadTheScript(t *testing.T) {
	b := newBrowser(t)
	b.serve("/stats/alog.js", b.files["/alog.js"])
	for name, c := range map[string]struct{ head, endpoint string }{
		"blocking":       {tag(""), collector + "/t.gif"},
		"async":          {tag("async"), collector + "/t.gif"},
		"twice":          {tag("") + tag("defer"), collector + "/t.gif"},
		"under a path":   {`<script data-auto src="/stats/alog.js?v=2"></script>`, site + "/stats/t.gif"},
		"as a module":    {`<script data-auto type="module" src="/alog.js"></script>`, site + "/t.gif"},
		"own endpoint":   {tag(`data-endpoint="/own.gif"`), site + "/own.gif"},
		"after an alog":  {`<script src="/alog.js"></script>` + tag("") + tag(""), collector + "/t.gif"},
		"beside postUrl": {tag("") + `<script>alog("create", {postUrl: "/old.gif"})</script>`, collector + "/t.gif"},
		"after load": {`<script>onload = () => document.head.append(document.createRange().createContextualFragment(
			'<script data-auto src="/alog.js"><\/script>'))</script>`, site + "/t.gif"},
	} {
		t.Run(name, func(t *testing.T) {
			b.open(t, "/"+strings.ReplaceAll(name, " ", "-"), pageWith(c.head))
			b.await(t, "t=pageview", 1)
			sid := b.run(t, "return alog.sid")
			b.leave(t)
			view := b.await(t, "t=pageview", 1)[0]
			assert.Equal(t, c.endpoint, view.address)
			assert.Equal(t, sid, strconv.Quote(view.Get("sid")))
			b.await(t, "drt", 1)
		})
	}
}

func TestLoadTimes(t *testing.T) {
	b := newBrowser(t)
	b.serve("/slow.js", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(200 * time.Millisecond) }))
	const work = `<script>for (const end = performance.now() + 100; performance.now() < end;);</script>`
	for _, head := range []string{tag("defer") + `<script src="/slow.js"></script>`, tag("") + work + work} {
		b.open(t, "/", pageWith(head)+work)
		times := b.await(t, "drt", 1)[0]
		assert.GreaterOrEqual(t, number(t, times, "ht"), 195.0)
		assert.GreaterOrEqual(t, number(t, times, "lt"), number(t, times, "ht"))
		assert.GreaterOrEqual(t, number(t, times, "lt"), 295.0)
		assert.GreaterOrEqual(t, number(t, times, "drt"), number(t, times, "lt"))
		b.leave(t)
	}
}

func TestPageviewDoesNotWaitForASlowPage(t *testing.T) {
	b := newBrowser(t)
	b.serve("/stalls", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, pageWith(tag("")))
		_ = http.NewResponseController(w).Flush()
		assert.Eventually(t, func() bool { return len(b.recorded("t=pageview")) > 0 }, patience, 10*time.Millisecond)
	}))
	b.do(t, chromedp.Navigate(site+"/stalls"))
	assert.False(t, b.await(t, "t=pageview", 1)[0].Has("drt"))
	times := b.await(t, "drt", 1)[0]
	assert.Equal(t, "vitals", times.Get("t"))
	assert.True(t, times.Has("ht") && times.Has("lt"))
}

func TestSinglePageApp(t *testing.T) {
	b := newBrowser(t)
	b.open(t, "/start?utm_source=ad", pageWith(tag(`onload='history.replaceState(null, "", "/home")'`)))
	for i, step := range []string{
		``,
		`history.pushState(null, "", "/items"); document.title = "Items"`,
		`history.pushState(null, "", "/items"); history.replaceState(null, "", "?q=a"); location.hash = "top";
		 history.pushState(null, "", "/account"); history.replaceState(null, "", "/login")`,
		`history.back()`,
		`history.replaceState(null, "", "/moved")`,
	} {
		b.run(t, step)
		b.await(t, "t=pageview", i+1)
	}
	b.run(t, `history.pushState(null, "", "/last")`)
	b.leave(t)

	views := b.await(t, "t=pageview", 6)
	paths := func(name string) string {
		return strings.ReplaceAll(strings.Join(valuesOf(views, name), " "), site, "")
	}
	assert.Equal(t, "/home /items /login /items?q=a /moved /last", paths("page"))
	assert.Equal(t, " /home /items?q=a /login /items?q=a /moved", paths("referrer"))
	assert.Equal(t, []string{"ad", "", "", "", "", ""}, valuesOf(views, "utm_source"))
	assert.Equal(t, "Items", views[1].Get("title"))
	assert.Equal(t, site+"/home", b.await(t, "drt", 1)[0].Get("page"))
	assert.Equal(t, site+"/home", b.await(t, "ttfb", 1)[0].Get("page"))
}

func TestHashRouting(t *testing.T) {
	b := newBrowser(t)
	b.open(t, "/#access_token=secret", pageWith(tag("data-hash")))
	b.await(t, "t=pageview", 1)
	b.run(t, `location.hash = "/cart?utm_source=ad"`)
	views := b.await(t, "t=pageview", 2)
	assert.Equal(t, []string{site + "/", site + "/#/cart?utm_source=ad"}, valuesOf(views, "page"))
	assert.Equal(t, "ad", views[1].Get("utm_source"))
}

func TestVitalsAreSentOnceEach(t *testing.T) {
	b := newBrowser(t)
	b.open(t, "/", pageWith(tag("defer"))+`<button onclick="for (const end = performance.now() + 120; performance.now() < end;);">slow</button>`)
	b.run(t, painted+`window.kept = true`)
	b.do(t, chromedp.Click(chromedp.CSS("button")))
	b.run(t, `await new Promise(done => new PerformanceObserver(list => list.getEntriesByName("click").length && done()).observe({type: "event", buffered: true}))`)
	b.leave(t)
	assert.Equal(t, "0", b.await(t, "cls", 1)[0].Get("cls"), "a vital of zero is sent")
	assert.GreaterOrEqual(t, number(t, b.await(t, "inp", 1)[0], "inp"), 112.0)

	b.run(t, `history.back()`)
	b.await(t, "t=pageview", 2)
	require.Equal(t, "true", b.run(t, `return window.kept`), "the page came from the back/forward cache")
	b.leave(t)
	sid := b.recorded("t=pageview")[0].Get("sid")
	for _, name := range []string{"ttfb", "fcp", "lcp", "cls", "inp"} {
		vital := b.await(t, name, 1)[0]
		assert.Equal(t, []string{"vitals", site + "/", sid}, []string{vital.Get("t"), vital.Get("page"), vital.Get("sid")})
	}
	b.await(t, "drt", 1)
}

func TestLayoutShiftSurvivesTheTabClosing(t *testing.T) {
	b := newBrowser(t)
	b.serve("/shifts", pageWith(tag("defer")))
	ctx, closeTab := chromedp.NewContext(b.ctx)
	defer closeTab()
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate(site+"/shifts")))
	(&browser{ctx: ctx}).run(t, painted+`await new Promise(done => {
		new PerformanceObserver(done).observe({type: "layout-shift"});
		document.body.style.paddingTop = "300px";
	})`)
	closeTab()
	shift := number(t, b.await(t, "cls", 1)[0], "cls")
	assert.True(t, shift > 0 && shift < 1, shift)
	b.await(t, "t=pageview", 1)
}

func TestErrors(t *testing.T) {
	b := newBrowser(t)
	b.serve("/app.js", "function fail() {\n  null.style;\n}\nfor (let i = 0; i < 50; i++) setTimeout(fail);")
	b.open(t, "/", pageWith(tag("")+`<script src="/app.js?token=secret"></script>`)+`<img src="/missing.png"><script>
		Promise.reject(new RangeError("late")); Promise.reject("plain"); Promise.reject(Object.create(null)); Promise.reject();
		throw "text"</script>`)
	assert.ElementsMatch(t, []string{
		"TypeError: Cannot read properties of null (reading 'style')", "RangeError: late", "Uncaught text",
		"Unhandled rejection: plain", "Unhandled rejection: object", "Unhandled rejection: undefined",
	}, valuesOf(b.await(t, "t=exception", 6), "exDescription"))
	thrown := b.await(t, "file="+site+"/app.js", 1)[0]
	assert.Equal(t, []string{"2", site + "/"}, []string{thrown.Get("line"), thrown.Get("page")})
	assert.Contains(t, thrown.Get("stack"), "at fail ("+site+"/app.js:2:8)")

	b.run(t, `for (let i = 0; i < 100; i++) reportError(new Error(i + "首".repeat(5000)))`)
	b.leave(t)
	for _, one := range b.await(t, "t=exception", 10) {
		assert.LessOrEqual(t, len(one.query), 8000)
	}
}

func TestPrerenderedPageSendsNothingUntilShown(t *testing.T) {
	b := newBrowser(t)
	// Chromium does not prerender under a debugger, so the page plays the part.
	b.open(t, "/", pageWith(`<script>Object.defineProperty(document, "prerendering", {value: true, configurable: true})</script>`+tag("")))
	b.run(t, `alog("send", "event", "early"); await fetch("/t.gif?marker=1")`)
	b.await(t, "", 1)
	b.run(t, `delete document.prerendering; document.dispatchEvent(new Event("prerenderingchange"))`)
	b.await(t, "t=pageview", 1)
	b.await(t, "t=event", 1)
}

func TestImageFallback(t *testing.T) {
	b := newBrowser(t)
	for i, broken := range []string{"undefined", "() => false", "() => { throw new Error }"} {
		b.open(t, fmt.Sprint("/", i), pageWith(`<script>navigator.sendBeacon = `+broken+`</script>`+tag("")))
		assert.Equal(t, http.MethodGet, b.await(t, "t=pageview", 1)[0].method)
	}
}

func TestAwkwardCallsNeitherThrowNorLoseTheBeacon(t *testing.T) {
	b := newBrowser(t)
	b.open(t, "/", pageWith(tag("")))
	b.run(t, `alog(); alog(null); alog("no such"); alog("constructor"); alog("set"); alog("on"); alog("require", null); alog.on(5);
		alog(() => { throw new Error("callback") });
		alog("define", "m", () => { throw new Error("factory") });
		alog.tracker().send("event", {bad: Object.create(null)});
		alog("on", "send", () => { throw new Error("listener") });
		alog("send", "odd", {half: "a\ud83d", "k#&=": 1, constructor: 2, after: 3});
		alog("send", "long", {text: "首".repeat(100000), after: 3});
		alog("send", "wide", Object.fromEntries(Array.from({length: 5000}, (_, i) => ["key" + i, 1])));`)
	odd := b.await(t, "t=odd", 1)[0]
	assert.Equal(t, []string{"a\ufffd", "1", "2", "3"}, []string{odd.Get("half"), odd.Get("k#&="), odd.Get("constructor"), odd.Get("after")})
	long := b.await(t, "t=long", 1)[0]
	assert.Equal(t, []string{"1", "3", site + "/"}, []string{long.Get("truncated"), long.Get("after"), long.Get("page")})
	assert.LessOrEqual(t, len(long.query), 8000)
	assert.LessOrEqual(t, len(b.await(t, "t=wide", 1)[0].query), 8000)
	b.leave(t)
	assert.Empty(t, b.recorded("t=exception"))
}
