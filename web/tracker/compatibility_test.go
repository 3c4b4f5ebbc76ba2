package tracker_test

import (
	"bytes"
	"image"
	"image/gif"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/web/tracker"
)

// originalVariable names alog.js in a checkout of github.com/fex-team/alogs.
// When it is set, the original library must pass these tests too, and its example pages are run with both.
const originalVariable = "ALOGD_TEST_ALOG_JS"

// snippet is what pages paste: a stand-in that queues calls until the script has loaded.
const snippet = `<!doctype html><script>
var log = [];
function install(name) {
  window.alogObjectName = name;
  window[name] = function () { (window[name].q = window[name].q || []).push(arguments) };
  window[name].l = +new Date - 1000;
  document.head.appendChild(document.createElement("script")).src = "/alog.js";
}
</script>`

var scenarios = []struct {
	name string
	// queued runs before the library has loaded, and later after it.
	queued, later string
	beacons       []string
	log           string
}{
	{
		name: "the four hit types",
		queued: `install("alog");
			alog("send", "pageview", "/a b", "首页&");
			alog("create", {postUrl: "/t.gif"});
			alog("send", "event", "cart", "add", "", 0);`,
		later: `alog("send", "event", "video", "play", "intro", 7);
			alog("send", "timing", "api", "load", 120, "cdn");
			alog("send", "exception", "boom", true);
			alog("send", "custom", "not an object");
			alog("send", "custom", {zero: 0, no: false, none: null, list: [1, 2], "http://cdn.example/a.png": 88});`,
		beacons: []string{
			"/t.gif?ts&t=pageview&sid&page=%2Fa%20b&title=%E9%A6%96%E9%A1%B5%26",
			"/t.gif?ts&t=event&sid&eventCategory=cart&eventAction=add",
			"/t.gif?ts&t=event&sid&eventCategory=video&eventAction=play&eventLabel=intro&eventValue=7",
			"/t.gif?ts&t=timing&sid&timingCategory=api&timingVar=load&timingValue=120&timingLabel=cdn",
			"/t.gif?ts&t=exception&sid&exDescription=boom&exFatal=true",
			"/t.gif?ts&t=custom&sid&list=1%2C2&http://cdn.example/a.png=88",
		},
		log: `[]`,
	},
	{
		name: "named trackers, fields and renaming",
		queued: `install("alog");
			alog("a.set", "task", "test");
			alog("a.set", "protocolParameter", {eventCategory: "ec", secret: null});
			alog("a.create", {postUrl: "/a.gif?v=1", secret: "s"});
			alog("a.create", {postUrl: "/ignored.gif"});
			alog("b.create", {postUrl: "/b.gif", sid: 1111});
			alog("never.send", "pageview");
			alog("a.get", "task", value => log.push(value));`,
		later: `alog("a.send", "event", "c", "a");
			alog.tracker("b").set({x: 1, y: 2});
			alog.tracker("b").send("pageview", {y: 3});
			log.push(alog.tracker("b").get("x"), alog.tracker("*").map(t => t.name), alog.tracker().name, alog.tracker("a").alog === alog);`,
		beacons: []string{"/a.gif?v=1&ts&t=event&sid&task=test&ec=c&eventAction=a", "/b.gif?ts&t=pageview&sid=1111&x=1&y=3"},
		log:     `["test",1,["default","a","b","never"],"default",true]`,
	},
	{
		name: "listeners",
		queued: `install("alog");
			var stamp = function (data) { data.by = this.name };
			alog("pv.on", "send", stamp);
			alog("pv.on", "create", tracker => log.push("created " + tracker.name));
			alog("pv.on", "ping", (a, b) => log.push(a + b));
			alog("pv.fire", "ping", 1, 2);
			alog("pv.create", {postUrl: "/t.gif"});`,
		later: `alog("pv.send", "pageview", "/1");
			alog("pv.un", "send", stamp);
			alog("pv.send", "pageview", "/2");
			alog.on("x", () => log.push("first"));
			alog.on(alog, "x", () => { log.push("second") });
			log.push(alog.fire("x"), alog.fire("unheard") === undefined, alog.fire("pv.ping", 3, 4));
			const clicked = () => log.push("click");
			alog.on(document.body, "click", clicked); document.body.click();
			alog.un(document.body, "click", clicked); document.body.click();
			alog.on(null, "click", clicked);`,
		beacons: []string{"/t.gif?ts&t=pageview&sid&page=%2F1&by=pv", "/t.gif?ts&t=pageview&sid&page=%2F2"},
		log:     `["created pv",3,"first","second",7,1,true,1,"click"]`,
	},
	{
		name: "modules",
		queued: `install("alog");
			alog("set", "alias", {remote: "/lib/remote.js"});
			alog("define", "top", ["remote", "alog"], (remote, self) => self.defined && remote + " top");
			alog("define", "local", () => "local");
			alog("define", "local", () => "defined twice");`,
		later: `log.push(await new Promise(done => alog("require", ["top", "local"], (...all) => done(all))));
			alog("require", "plain", plain => log.push(plain));
			alog(self => log.push(self === alog));`,
		log: `[["plain remote top","local"],"plain",true]`,
	},
	{
		name: "another global name, logId and a kept stand-in",
		queued: `window.logId = "served"; install("stats"); var kept = stats;
			stats.p = [["create", {postUrl: "/t.gif"}]];`,
		later: `kept("send", "pageview");
			stats.q.push(["send", "event", "c"]);
			log.push(typeof alog, kept.sid, kept.tracker() === stats.tracker(), stats.timestamp(kept.l + 5), stats.timestamp() >= 1000);`,
		beacons: []string{"/t.gif?ts&t=pageview&sid=served", "/t.gif?ts&t=event&sid=served&eventCategory=c"},
		log:     `["undefined","served",true,5,true]`,
	},
	{
		name:   "loaded twice",
		queued: `install("alog"); alog("create", {postUrl: "/t.gif"});`,
		later: `const first = alog, script = document.head.appendChild(document.createElement("script"));
			await new Promise(done => { script.onload = done; script.src = "/alog.js?again" });
			log.push(first === alog);
			alog("send", "pageview");`,
		beacons: []string{"/t.gif?ts&t=pageview&sid"},
		log:     `[true]`,
	},
}

func libraries(t *testing.T) map[string]string {
	scripts := map[string]string{"ours": string(tracker.Script())}
	if path := os.Getenv(originalVariable); path != "" {
		original, err := os.ReadFile(path)
		require.NoError(t, err)
		scripts["original"] = string(original)
	}
	return scripts
}

// wireForms returns each beacon as it was sent, less the values that differ from run to run.
func wireForms(t *testing.T, beacons []beacon) (forms []string) {
	varying := regexp.MustCompile(`\b(ts)=[0-9a-z]+|\b(sid)=[0-9a-z]{11}\b|\b(ht|lt|drt|\.gif)=\d+`)
	for _, one := range beacons {
		assert.Equal(t, http.MethodGet, one.method)
		forms = append(forms, "/"+filepath.Base(one.address)+"?"+varying.ReplaceAllString(one.query, "$1$2$3"))
	}
	return forms
}

func TestAlogInterface(t *testing.T) {
	b := newBrowser(t)
	b.serve("/lib/remote.js", `alog("define", "remote", ["plain"], plain => plain + " remote")`)
	b.serve("/plain.js", `alog("define", "plain", () => "plain")`)
	for library, script := range libraries(t) {
		b.serve("/alog.js", script)
		for _, scenario := range scenarios {
			t.Run(library+"/"+scenario.name, func(t *testing.T) {
				b.open(t, "/", snippet+"<body><script>"+scenario.queued+"</script>")
				assert.JSONEq(t, scenario.log, b.run(t, scenario.later+"return log"))
				assert.ElementsMatch(t, scenario.beacons, wireForms(t, b.await(t, "", len(scenario.beacons))))
			})
		}
		t.Run(library+"/unload", func(t *testing.T) {
			b.open(t, "/", snippet+`<script>install("alog"); alog("create", {postUrl: "/t.gif"});
				alog("on", "unload", function () { this.send("stay", {last: 1}); return true })</script>`)
			b.leave(t)
			b.await(t, "t=stay", 1)
		})
	}
	if path := os.Getenv(originalVariable); path != "" {
		t.Run("example pages", func(t *testing.T) { compareExamples(t, b, filepath.Join(filepath.Dir(path), "examples")) })
	}
}

func compareExamples(t *testing.T, b *browser, folder string) {
	names, err := fs.Glob(os.DirFS(folder), "*/*")
	require.NoError(t, err)
	require.NotEmpty(t, names, "%s must be in a checkout, beside its examples folder", originalVariable)
	files := map[string]string{}
	for _, name := range names {
		text, err := os.ReadFile(filepath.Join(folder, name))
		require.NoError(t, err)
		files[name] = string(text)
		b.serve("/examples/"+name, string(text))
	}
	// Stand-ins for what the pages take from other sites.
	var logo bytes.Buffer
	require.NoError(t, gif.Encode(&logo, image.NewGray(image.Rect(0, 0, 1, 1)), nil))
	b.serve("/img/bdlogo.gif", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(logo.Bytes())
	}))
	b.serve("/jquery/1.9.0/jquery.js", `function $(ready) { addEventListener("DOMContentLoaded", ready) }`)
	b.serve("/hm.js", "")

	for library, script := range libraries(t) {
		b.serve("/alog.min.js", script)
		b.serve("/src/alog.js", script)
		open := func(name string) { b.open(t, "/examples/"+name+"/index.html", files[name+"/index.html"]) }

		open("pv")
		assert.Equal(t, []string{"/p.gif?ts&t=pageview&sid&title=Demo"}, wireForms(t, b.await(t, "", 1)), library)

		open("speed")
		assert.Equal(t, []string{"/t.gif?ts&t=pageview&sid&ht&lt&drt"}, wireForms(t, b.await(t, "t=pageview", 1)), library)
		b.run(t, `document.images[0].dispatchEvent(new Event("load"))`) // the real load may come before the page listens
		require.Eventually(t, func() bool { return len(b.recorded("t=timing")) > 0 }, patience, patience/12_000)
		assert.Equal(t, "/t.gif?ts&t=timing&sid&http://www.baidu.com/img/bdlogo.gif", wireForms(t, b.recorded("t=timing"))[0], library)

		open("tongji")
		b.do(t, chromedp.Click(chromedp.CSS("#button1")))
		assert.JSONEq(t, `[["_trackEvent","Button","Click","#button1"]]`, b.run(t, "return _hmt"), library)
	}
}
