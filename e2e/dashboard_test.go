package e2e

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/internal/testserver"
)

// Selectors of the dashboard's parts.
const (
	overviewTotals = "[data-total] strong" // visitors, pageviews, events and errors
	viewLinks      = ".top nav a"
	filterChips    = ".chip"
	listedEvents   = ".event .gist"
)

func cardOf(title string) string { return fmt.Sprintf("[aria-label='%s'] ", title) }
func rowsOf(title string) string { return cardOf(title) + "tbody tr" }

// onBothStores runs a test with each output that the dashboard can read.
func onBothStores(t *testing.T, test func(t *testing.T, output string)) {
	t.Run("store", func(t *testing.T) { test(t, "store:") })
	t.Run("OpenSearch", func(t *testing.T) {
		test(t, clusterOutput(t, servers.OpenSearch(t)))
	})
}

// serveAtNoon starts alogd in a time zone where it is about noon, since visitors are new each midnight.
func serveAtNoon(t *testing.T, dir, config string, args ...string) *daemon {
	config += "\ntimezone: " + noonZone() + "\n"
	return start(t, dir, append([]string{"serve", "--config", writeFile(t, dir, "alogd.yaml", config)}, args...)...)
}

func openDashboard(t *testing.T, address string) tab {
	dashboard := newTab(t)
	dashboard.forbidFaults()
	dashboard.open(address)
	return dashboard
}

func TestDashboardFromFirstRunThroughTheDemoPage(t *testing.T) {
	onBothStores(t, func(t *testing.T, output string) {
		alogd := serveAtNoon(t, t.TempDir(), "", "--to", output)
		dashboard := openDashboard(t, alogd.AdminURL)
		dashboard.shows(".setup code", `<script defer src="`+alogd.URL+`/alog.js" data-auto></script>`)
		dashboard.shows(".setup [role=status]", "Waiting for the first beacon…")

		shop := dashboard.newWindow()
		shop.open(dashboard.linkOf(".setup a"))
		dashboard.shows(overviewTotals, "1", "1", "0", "0") // by itself

		// Only real input counts towards INP, and only once the page has been painted.
		shop.matches("#sent li", "fcp")
		for _, button := range []string{"#slow", "[data-tea=Keemun]", "#event", "#error", "#navigate"} {
			shop.do(chromedp.Click(chromedp.CSS(button)))
		}
		shop.matches("#sent li", "pageview: Your cart")
		shop.click(".banner a", "See them in the dashboard")
		eventually(t, func(c *assert.CollectT) {
			var summary struct{ Pageviews, Events, Errors int }
			var inp struct{ P50 float64 }
			require.NoError(c, getJSON(alogd.AdminURL+"/api/summary", &summary))
			require.NoError(c, getJSON(alogd.AdminURL+"/api/timings?metric=inp", &inp))
			assert.Equal(c, 5, summary.Pageviews+summary.Events+summary.Errors)
			assert.Greater(c, inp.P50, 500.0, "the button blocks for 600 ms")
		})

		dashboard.click("[aria-label=Refresh]", "")
		dashboard.shows(overviewTotals, "1", "2", "2", "1")
		dashboard.shows(".live .key", "1 live")
		dashboard.showsInAnyOrder(rowsOf("Top pages"), "/demo/ 1 1", "/demo/cart 1 1")
		dashboard.shows(rowsOf("Sources"), "dashboard 1 1")
		dashboard.shows(rowsOf("Campaigns"), "first-run 1 1")
		dashboard.shows(rowsOf("Browsers"), "Chrome 2 1")

		dashboard.click(viewLinks, "Performance")
		dashboard.shows("[data-metric=inp] small", "Poor", "1 sample")
		for _, metric := range []string{"lcp", "cls", "fcp", "ttfb", "drt"} {
			dashboard.shows("[data-metric="+metric+"] small:last-child", "1 sample")
		}
		dashboard.click(viewLinks, "Events")
		dashboard.showsInAnyOrder(rowsOf("By category, action and label"), "cart › add › Keemun 1 1", "newsletter › subscribe › sidebar 1 1")
		dashboard.click(viewLinks, "Errors")
		dashboard.click(".errors tbody a", "discount")
		dashboard.matches(cardOf("Latest stack")+"pre", `/demo/shop\.js:\d+`)
		dashboard.click(viewLinks, "Setup")
		dashboard.matches(".setup [role=status]", "The newest came from “demo”")
	})
}

func TestDashboardLeadsToAFirstEventThatIsNoBeacon(t *testing.T) {
	alogd := serveAtNoon(t, t.TempDir(), "")
	dashboard := openDashboard(t, alogd.AdminURL)
	alogd.Beacon("task=test&sid=1111")
	dashboard.click(".setup [role=status] a", "See it in Explore")
	dashboard.matches(listedEvents, "task=test")
}

func TestDashboardOffersNoDemoWhoseBeaconsWouldBeRefused(t *testing.T) {
	for sites, offered := range map[string]bool{"[example.com]": false, "[example.com, demo]": true} {
		var setup struct{ Demo bool }
		require.NoError(t, getJSON(serveAtNoon(t, t.TempDir(), "sites: "+sites).AdminURL+"/api/setup", &setup))
		assert.Equal(t, offered, setup.Demo, sites)
	}
}

func TestDashboardLoginBehindTheManualsProxy(t *testing.T) {
	const password, token = "correct horse 电池", "0123456789abcdef0123"
	t.Setenv("DASHBOARD_PASSWORD", password)
	t.Setenv("MONITORING_TOKEN", token)
	alogd := serveAtNoon(t, t.TempDir(), blocksOf(t, "dashboard.md", "yaml")[0])
	location := localised(t, blocksOf(t, "dashboard.md", "nginx")[0], "http://127.0.0.1:8081", alogd.AdminURL)
	address := testserver.Nginx(t, "events {}\nhttp { access_log off; server { listen {{addr}};\n"+location+"} }").URL + "/alogd/"
	alogd.Beacon("t=pageview&page=/item/7", "User-Agent: "+desktopChrome)
	eventually(t, func(c *assert.CollectT) {
		_, reply := send(c, http.MethodGet, address+"api/summary", "", "Authorization: Bearer "+token)
		assert.Contains(c, reply, `"pageviews":1`)
	})

	dashboard := openDashboard(t, address+"?range=7d")
	statusOfQuery := func() int { return callInPage[int](t, dashboard, `async () => (await fetch("api/summary")).status`) }
	dashboard.press("[type=password]", "guess"+kb.Enter)
	dashboard.shows("[role=alert]", "That is not the password.")
	assert.Equal(t, http.StatusUnauthorized, statusOfQuery())

	dashboard.press("[type=password]", password+kb.Enter)
	dashboard.shows(rowsOf("Top pages"), "/item/:id 1 1")
	dashboard.holds(`location.search === "?range=7d" && document.cookie === ""`)

	dashboard.open(address + "demo/")
	eventually(t, func(c *assert.CollectT) {
		_, reply := send(c, http.MethodGet, address+"api/events?site=demo", "", "Authorization: Bearer "+token)
		assert.Contains(c, reply, "Slow Leaf Tea")
		assert.NotContains(c, reply, "alogd_session")
	})

	dashboard.open(address)
	dashboard.click("[aria-label='Sign out']", "")
	dashboard.shows(".login .primary", "Sign in")
	assert.Equal(t, http.StatusUnauthorized, statusOfQuery())

	// A restart ends every session, and an open page notices.
	dashboard.press("[type=password]", token+kb.Enter)
	dashboard.matches(rowsOf("Top pages"), "/item/:id")
	alogd.Stop()
	dashboard.click("[aria-label=Refresh]", "")
	dashboard.matches("[role=alert]", "This could not be loaded. alogd does not answer")
	alogd.Start()
	dashboard.shows(".login .primary", "Sign in")
}

func TestDashboardLoginOverTLS(t *testing.T) {
	t.Setenv("ALOGD_ADMIN_PASSWORD", "open sesame")
	certs := testserver.Certificates(t)
	alogd := serveAtNoon(t, t.TempDir(), fmt.Sprintf("admin_tls: {cert: %s, key: %s}", certs.ServerCertFile, certs.ServerKeyFile))
	dashboard := newTab(t, chromedp.IgnoreCertErrors)
	dashboard.open(strings.Replace(alogd.AdminURL, "http:", "https:", 1))
	dashboard.press("[type=password]", "open sesame"+kb.Enter)
	dashboard.shows(".setup h2", "Start with one script tag")
}

func TestDashboardNamesEveryKindOfProblem(t *testing.T) {
	words, err := os.ReadFile("../web/dashboard/src/text/en.ts")
	require.NoError(t, err)
	names := regexp.MustCompile(`(?s)problems: \{.*?\}`).Find(words)
	for _, kind := range pipeline.ProblemKinds() {
		assert.Contains(t, string(names), " "+kind+": ")
	}
}

func TestDashboardSaysWhenItsNumbersCannotBeTrusted(t *testing.T) {
	const visit, notice = "t=pageview&page=/", ".notice[role=status] p"
	dir, redis := t.TempDir(), testserver.Redis(t)
	args := []string{"--to", "store:", "--to", "redis://" + redis.Addr}
	alogd := serveAtNoon(t, dir, "key: the-first-collectors-key", args...)
	alogd.Beacon(visit, "User-Agent: "+desktopChrome)
	alogd.WaitDrained()

	dashboard := openDashboard(t, alogd.AdminURL+"/?view=pipeline")
	dashboard.shows(".notice", "Nothing needs attention.")
	dashboard.shows(cardOf("collector")+".balance dd", "1", "1", "0", "0")

	redis.Stop()
	alogd.Beacon(visit, "User-Agent: "+desktopChrome)
	dashboard.shows(cardOf("redis")+".badge", "Failing")
	dashboard.shows(cardOf("redis")+".balance dd", "2", "1", "1", "0")
	dashboard.matches(cardOf("redis")+".notice", "Last error .*"+regexp.QuoteMeta(redis.Addr))
	dashboard.matches(".notice.poor", "Output redis is failing.* What to do Run alogd check")
	dashboard.click(".top button", "中文")
	dashboard.matches(".notice.poor", "输出 redis 出现故障：.*"+regexp.QuoteMeta(redis.Addr)+".* 处理办法 用同一份配置运行 alogd check")
	dashboard.click(".top button", "English")
	dashboard.shows("h1", "Pipeline")
	dashboard.click(viewLinks, "Overview")
	dashboard.shows(overviewTotals, "1", "2", "0", "0")
	dashboard.shows(notice) // it does not read Redis

	starved := start(t, t.TempDir(), "index", "--from", "redis://"+redis.Addr+"?key=other")
	dashboard.open(starved.AdminURL + "/?view=explore")
	dashboard.matches(notice, "^These numbers may be behind")
	dashboard.click(".notice a", "See the pipeline")
	dashboard.shows(cardOf("redis")+".badge", "Failing")
	starved.Stop()

	redis.Start()
	dashboard.open(alogd.AdminURL + "/?view=pipeline")
	dashboard.shows(cardOf("redis")+".balance dd", "2", "2", "0", "0")
	dashboard.shows(".notice.good", "Nothing needs attention.")

	alogd.Stop()
	dashboard.matches("[role=alert]", "alogd does not answer")
	dashboard.shows(".notice.good")

	alogd = serveAtNoon(t, dir, "key: another-collectors-key\ninputs: [{from: 'heartbeat:', interval: 1h}]", args...)
	alogd.Beacon(visit, "User-Agent: "+desktopChrome)
	alogd.WaitEvents(4)
	dashboard.open(alogd.AdminURL + "/?view=pipeline")
	dashboard.matches(".notice.fair", "Different keys .*ALOGD_KEY")
	for _, stage := range []string{"heartbeat", "store"} {
		dashboard.matches(cardOf(stage)+".figures", `Heartbeat delay [\d.]+ m?s`)
	}
	dashboard.click(viewLinks, "Overview")
	dashboard.shows(notice, "Collectors use different keys, so one person may count as several visitors.")
	dashboard.shows(overviewTotals, "2", "3", "0", "0")
}

func TestDashboardWithNothingToQuery(t *testing.T) {
	dashboard := openDashboard(t, start(t, t.TempDir(), "serve", "--to", "file:events.json").AdminURL)
	dashboard.shows(".empty h2", "There is nothing here to query")
	dashboard.click(".empty a", "See the pipeline")
	dashboard.shows(".pipeline .badge", "Healthy", "Healthy")
}
