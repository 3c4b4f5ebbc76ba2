package e2e

import (
	"encoding/csv"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	markup  = `<img src=x onerror=alert(1)><b id=planted>"'&amp;`
	formula = `=1+2`
)

// serveKnownTraffic starts alogd and gives it three visitors and a bot on one site, markup on another, and a log line.
func serveKnownTraffic(t *testing.T, output string) *daemon {
	dir := t.TempDir()
	logPath := writeFile(t, dir, "app.log", "payment gateway timed out\n")
	alogd := serveAtNoon(t, dir, fmt.Sprintf("inputs: [{from: 'file:%s', tail_files: false}]", logPath), "--to", output)
	const (
		phone   = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.5 Mobile/15E148 Safari/604.1"
		crawler = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
	)
	marked := url.QueryEscape(markup)
	sent := 1
	for i, visitor := range []struct {
		site, agent string
		beacons     []string
	}{
		{"shop", desktopChrome, []string{
			"t=pageview&sid=a1&page=/&title=Home&referrer=https://search.example/&drt=100&lcp=1000",
			"t=pageview&sid=a2&page=https://shop/item/1&title=Kettle&referrer=https://shop/&drt=300",
			"t=event&sid=a2&page=/item/1&eventCategory=cart&eventAction=add&eventLabel=kettle",
			"t=exception&sid=a2&page=/item/1&exDescription=cart+is+undefined&stack=at+addToCart",
		}},
		{"shop", desktopChrome, []string{
			"t=pageview&sid=b1&page=/&title=Home&drt=100&lcp=1000",
			"t=pageview&sid=b2&page=/&title=Home&drt=14400000",
			"t=exception&sid=b2&page=/&exDescription=cart+is+undefined",
			"t=event&sid=b2&page=/&eventCategory=cart&eventAction=add&eventLabel=kettle",
		}},
		{"shop", phone, []string{
			"t=pageview&sid=c1&page=/item/2&title=Lamp&utm_source=mail&utm_campaign=spring&drt=900&lcp=5000",
			"t=event&sid=c1&page=/item/2&eventCategory=video&eventAction=play",
			"t=exception&sid=c1&page=/item/2&exDescription=out+of+memory",
			"t=pageview&sid=c2&title=Nowhere",
		}},
		{"shop", crawler, []string{"t=pageview&sid=d1&page=/&title=Crawled"}},
		{markup, desktopChrome, []string{
			"t=pageview&page=/" + marked + "&title=" + marked + "&utm_campaign=" + marked,
			"t=exception&exDescription=" + marked + "&stack=" + marked + "&" + marked + "=1",
			"t=event&eventCategory=" + marked + "&eventAction=" + url.QueryEscape(formula),
		}},
	} {
		for _, query := range visitor.beacons {
			alogd.Beacon(query+"&site="+url.QueryEscape(visitor.site), "User-Agent: "+visitor.agent, fmt.Sprint("X-Forwarded-For: 203.0.113.", i+1))
			sent++
		}
		for last := time.Now().UnixMilli(); time.Now().UnixMilli() == last; { // so that no two visitors' times are tied
			runtime.Gosched()
		}
	}
	alogd.WaitEvents(sent)
	return alogd
}

func TestDashboardViews(t *testing.T) {
	onBothStores(t, func(t *testing.T, output string) {
		alogd := serveKnownTraffic(t, output)
		dashboard := openDashboard(t, alogd.AdminURL)
		checks := map[string]func(tab, *daemon){
			"overview": checkOverview, "performance": checkPerformance, "errors": checkErrors, "events": checkCustomEvents,
			"explore": checkExplore, "filters": checkFilters, "options": checkOptions, "markup": checkMarkup, "addresses": checkAddresses,
		}
		for _, name := range slices.Sorted(maps.Keys(checks)) {
			t.Run(name, func(t *testing.T) {
				dashboard := dashboard.during(t)
				dashboard.open(alogd.AdminURL + "/?site=shop")
				checks[name](dashboard, alogd)
			})
		}
	})
}

func checkOverview(dashboard tab, _ *daemon) {
	dashboard.shows(overviewTotals, "3", "6", "3", "3")
	dashboard.showsInAnyOrder(rowsOf("Top pages"), "/ 3 2", "/item/1 1 1", "/item/2 1 1", "(unknown page) 1 1")
	dashboard.showsInAnyOrder(rowsOf("Sources"), "(direct) 3 2", "search.example 1 1", "mail 1 1")
	dashboard.shows(rowsOf("Campaigns"), "spring 1 1")
	dashboard.shows(rowsOf("Browsers"), "Chrome 4 2", "Safari 2 1")
	dashboard.shows(rowsOf("Systems"), "Windows 4 2", "iOS 2 1")
	dashboard.shows(rowsOf("Devices"), "Desktop 4 2", "Mobile 2 1")
	dashboard.matches(cardOf("Countries"), "Name a GeoIP database")
	const openHint = "[role=tooltip]:not([hidden])"
	dashboard.holds(nothingLoading)
	dashboard.click("[aria-label='About (unknown page)']", "")
	dashboard.matches(openHint, "1 named no page and came without a Referer")
	dashboard.holds("dispatchEvent(new Event('scroll'))") // which moves nothing
	dashboard.matches(openHint, "1 named no page")
	dashboard.holds("(scrollBy(0, 20), true)")
	dashboard.shows(openHint)

	dashboard.choose("Time range", "Today")
	dashboard.choose("Site", "All sites")
	dashboard.shows(overviewTotals, "4", "7", "4", "4")
	dashboard.holds(`location.search === "?range=today"`)
	dashboard.choose("Time range", "Last 7 days")
	dashboard.click("[data-total=pageviews] a", "")
	dashboard.holds(nothingLoading)
	dashboard.press(".chart", kb.End)
	dashboard.shows(".readout p", "Pageviews 7")
	const backShortcut = `new KeyboardEvent("keydown", {key: "ArrowLeft", altKey: true, cancelable: true})`
	dashboard.holds(`document.querySelector(".chart").dispatchEvent(` + backShortcut + `)`) // it is not cancelled

	dashboard.choose("Time range", "Yesterday")
	dashboard.shows(".empty h2", "No traffic in this range")
	dashboard.click(".empty a", "Show that day")
	dashboard.shows(overviewTotals, "4", "7", "4", "4")
}

func checkPerformance(dashboard tab, _ *daemon) {
	dashboard.click(viewLinks, "Performance")
	dashboard.shows("[data-metric=lcp] small", "Poor", "3 samples")
	dashboard.shows("[data-metric=inp] small", "No samples")
	dashboard.click("[data-metric=drt] a", "")
	// Each is within 2%, and the sample of four hours is in none.
	const about100, about300, about900 = `(9[89]|10[0-2]) ms`, `(29[4-9]|30[0-6]) ms`, `(8[89]|9[01])\d ms`
	dashboard.matches(cardOf("DOM ready (drt)")+"dd", "^"+strings.Join([]string{about100, about300, about900, about900, "4"}, "\n")+"$")
	dashboard.shows(".chart + small", "Each bar spans 50 ms.")
	dashboard.matches(rowsOf("Breakdown"), "^/ 2 "+about100)
	dashboard.click(".sort", "p75")
	dashboard.shows(rowsOf("Breakdown")+" th", "/item/2", "/item/1", "/")
	dashboard.click(".segments a", "Device")
	dashboard.click(rowsOf("Breakdown")+" a", "Mobile")
	dashboard.shows("[data-metric=drt] small", "1 sample")
}

func checkErrors(dashboard tab, alogd *daemon) {
	dashboard.click(viewLinks, "Errors")
	dashboard.matches(rowsOf("All errors"), "^cart is undefined 2 2 .+\nout of memory 1 1 .+$")
	dashboard.click(".sort", "First seen")
	dashboard.shows(rowsOf("All errors")+" th", "out of memory", "cart is undefined")
	dashboard.click(rowsOf("All errors")+" a", "cart is undefined")
	dashboard.shows(cardOf("Latest stack")+"pre", "at addToCart")
	dashboard.showsInAnyOrder(".occurrences .clip:not(.muted)", "shop/", "shop/item/1")
	dashboard.matches(".live .key", "^3 live$")
	dashboard.click(".subject a", "All errors")
	dashboard.click(rowsOf("All errors")+" a", "out of memory")
	dashboard.click(".occurrences a", "See this page load")
	dashboard.showsInAnyOrder(listedEvents, "Lamp", "video · play", "out of memory")
	dashboard.open(alogd.AdminURL + "/?site=shop&view=errors&filter=page:is:/faultless")
	dashboard.click(".empty a", "Clear filters")
	dashboard.click(rowsOf("All errors")+" a", "out of memory")
	dashboard.matches(cardOf("Latest occurrences")+"small", "without a stack")
}

func checkCustomEvents(dashboard tab, _ *daemon) {
	dashboard.click(viewLinks, "Events")
	dashboard.shows(rowsOf("By category, action and label"), "cart › add › kettle 2 2", "video › play 1 1")
	dashboard.shows(rowsOf("Labels"), "kettle 2 2", "(not set) 1 1")
	dashboard.click(rowsOf("Categories")+" a", "video")
	dashboard.shows(rowsOf("Actions"), "play 1 1")
	dashboard.click(viewLinks, "Overview") // where no pageview has a category
	dashboard.shows(overviewTotals, "3", "6", "3", "3")
}

func checkExplore(dashboard tab, alogd *daemon) {
	dashboard.click(viewLinks, "Explore")
	dashboard.showsInAnyOrder(rowsOf("Break down by"), "pageview 7", "event 3", "exception 3")
	dashboard.press("input[aria-label='Break down by']", "ua_device"+kb.Enter)
	dashboard.shows(rowsOf("Break down by"), "Desktop 8", "Mobile 4", "Bot 1")
	dashboard.click(".event > button", "Lamp")
	dashboard.click(".fields dl > div:has([aria-label='Break down by visitor']) [aria-label='Only this value']", "")
	dashboard.showsInAnyOrder(listedEvents, "Lamp", "video · play", "out of memory", "Nowhere")
	_, download := send(dashboard.t, http.MethodGet, dashboard.linkOf("a[download][href$=jsonl]"), "")
	assert.Len(dashboard.t, decodeLines(dashboard.t, download), 4)

	dashboard.open(alogd.AdminURL + "/?view=explore")
	dashboard.press("[type=search]", "GATEWAY timed"+kb.Enter)
	dashboard.shows(listedEvents, "payment gateway timed out")
	dashboard.click("[aria-pressed=false]", "Live tail")
	dashboard.matches(".explore h2", "Following new events")
	dashboard.holds(nothingLoading)
	send(dashboard.t, http.MethodGet, alogd.URL+"/t.gif?t=note&site=elsewhere&text=gateway+timed+in", "")
	dashboard.matches(listedEvents, "text=gateway timed in\npayment gateway timed out$")
}

func checkFilters(dashboard tab, _ *daemon) {
	dashboard.click(rowsOf("Devices")+" a", "Mobile")
	dashboard.shows(overviewTotals, "1", "2", "1", "1")
	dashboard.holds(`location.search === "?site=shop&filter=ua_device:is:mobile"`)
	dashboard.do(chromedp.Reload())
	dashboard.shows(filterChips, "Device is Mobile")
	dashboard.holds("(history.back(), true)")
	dashboard.shows(overviewTotals, "3", "6", "3", "3")

	dashboard.click(".toolbar button", "Filter")
	dashboard.press(fieldBox, "camp")
	dashboard.click("[role=option]", "Campaign")
	dashboard.choose("Condition", "is not")
	dashboard.click("[role=option]", "spring")
	dashboard.click("dialog button", "Apply")
	dashboard.shows(filterChips, "Campaign is not spring")
	dashboard.shows(overviewTotals, "3", "5", "3", "3") // those without a campaign stay
	dashboard.click(filterChips+" .icon-button", "")

	dashboard.click(".toolbar button", "Filter")
	dashboard.choose("Condition", "contains")
	dashboard.press(valueBox, "ITEM"+kb.Enter)
	dashboard.showsInAnyOrder(rowsOf("Top pages"), "/item/1 1 1", "/item/2 1 1")
	dashboard.click(filterChips+" .icon-button", "")

	dashboard.click(".toolbar button", "Filter")
	dashboard.choose("Condition", "is any of")
	dashboard.press(valueBox, kb.ArrowDown)
	dashboard.click("[role=option]", "/") // the commonest comes first
	dashboard.press(valueBox, "2")
	dashboard.click("[role=option]", "/item/2")
	dashboard.click("dialog button", "Apply")
	dashboard.shows(rowsOf("Top pages"), "/ 3 2", "/item/2 1 1")
	dashboard.click(rowsOf("Sources")+" a", "(direct)")
	dashboard.shows(rowsOf("Top pages"), "/ 2 1")
	dashboard.click(".chips a", "Clear filters")
	dashboard.shows(overviewTotals, "3", "6", "3", "3")
}

func checkOptions(dashboard tab, _ *daemon) {
	dashboard.click(".toolbar button", "Options")
	dashboard.choose("Time zone", "Asia/Shanghai")
	dashboard.click("dialog [type=checkbox]", "")
	dashboard.press("dialog textarea", "item/:id")
	dashboard.shows("dialog [role=alert]", "“item/:id” must begin with a slash.")
	dashboard.press("dialog textarea", kb.Home+"/")
	dashboard.click("dialog button", "Apply")
	dashboard.shows(rowsOf("Top pages"), "/ 4 3", "/item/:id 2 2", "(unknown page) 1 1")
	dashboard.holds(`location.search === "?tz=Asia/Shanghai&site=shop&rule=/item/:id&bots=true"`)
	dashboard.click(rowsOf("Top pages")+" a", "/item/:id")
	dashboard.shows(overviewTotals, "2", "2", "2", "2")
}

func checkMarkup(dashboard tab, _ *daemon) {
	showsAsText := func(selector string, want ...string) {
		dashboard.t.Helper()
		dashboard.showsInAnyOrder(selector, want...)
		dashboard.shows("#planted, main img")
	}
	dashboard.choose("Site", markup)
	showsAsText(rowsOf("Top pages")+" a", "/"+markup)
	showsAsText(rowsOf("Campaigns")+" a", markup)
	dashboard.click(viewLinks, "Events")
	showsAsText(rowsOf("Categories")+" a", markup)
	dashboard.click(viewLinks, "Explore")
	showsAsText(listedEvents, markup, markup, markup+" · "+formula)

	_, download := send(dashboard.t, http.MethodGet, dashboard.linkOf("a[download][href$=csv]"), "")
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(download, "\uFEFF"))).ReadAll()
	require.NoError(dashboard.t, err)
	require.Len(dashboard.t, rows, 4)
	cells := slices.Concat(rows...)
	assert.Subset(dashboard.t, cells, []string{markup, "'" + formula})
	assert.NotContains(dashboard.t, cells, formula)

	dashboard.click(viewLinks, "Errors")
	dashboard.click(rowsOf("All errors")+" a", markup)
	showsAsText(".subject h2, pre, .chip b", markup, markup, markup)
	dashboard.click(viewLinks, "Explore")
	dashboard.shows(listedEvents, markup)
	dashboard.click(".event > button", "")
	dashboard.matches(".fields dd", regexp.QuoteMeta(markup))
	dashboard.shows("#planted, main img")
}

// checkAddresses types in the manual's address, then some that are wrong.
func checkAddresses(dashboard tab, alogd *daemon) {
	dashboard.open(strings.Replace(blocksOf(dashboard.t, "dashboard.md", "text")[0], "http://127.0.0.1:8081", alogd.AdminURL, 1))
	dashboard.matches(rowsOf("Breakdown"), "^/item/:id 1 [^\n]+$")
	for _, query := range []string{"view=constructor&range=1y&tz=Mars/Base&metric=constructor", "from=soon&tz=%2B08:00"} {
		dashboard.open(alogd.AdminURL + "/?site=shop&" + query)
		dashboard.shows(overviewTotals, "3", "6", "3", "3")
	}
	for _, query := range []string{"filter=nonsense", "interval=fortnight", "from=2030-01-02&to=2030-01-01"} {
		dashboard.open(alogd.AdminURL + "/?" + query)
		dashboard.matches("[role=alert]", "^This could not be loaded. .+ Try again$")
	}
	for _, query := range []string{"from=%2B275760-09-13T00:00:00Z", "from=0001-01-01&to=0002-01-01"} {
		dashboard.open(alogd.AdminURL + "/?site=shop&" + query)
		dashboard.shows(overviewTotals, "3", "6", "3", "3")
	}
}

func TestDashboardFitsAPhoneInEachLanguageAndTheme(t *testing.T) {
	alogd := serveKnownTraffic(t, "store:")
	dashboard := openDashboard(t, alogd.AdminURL)
	dashboard.do(chromedp.EmulateViewport(360, 740))
	visitAll := func(views ...string) {
		dashboard.shows(viewLinks, views...)
		for _, view := range views {
			dashboard.click(viewLinks, view)
			dashboard.shows("h1", view)
			dashboard.holds(nothingLoading)
			dashboard.shows("[role=alert]")
			dashboard.holds("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
		}
	}
	const brightness = "Number(getComputedStyle(document.documentElement).backgroundColor.match(/\\d+/))"
	dashboard.click("[aria-label='Theme: as the system']", "")
	dashboard.holds(brightness + " > 200")
	visitAll("Overview", "Performance", "Errors", "Events", "Explore", "Pipeline", "Setup")

	dashboard.click("[aria-label='Theme: light']", "")
	dashboard.click(".top button", "中文") // loads the page again
	visitAll("概览", "性能", "错误", "事件", "探索", "管道", "接入")
	dashboard.holds(brightness + ` < 50 && document.documentElement.lang === "zh-CN"`)
}
