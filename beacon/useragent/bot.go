package useragent

import (
	"path"
	"slices"
	"strings"

	mssola "github.com/mssola/useragent"
)

// botWords are parts of the names that automatic visitors give themselves, by the kind of work they do.
var botWords = [...]string{
	// They collect pages,
	"bot", "crawl", "spider", "scrap", "fetch", "index", "archiv", "harvest", "extract", "-user", "agent",
	// watch or examine them,
	"monitor", "uptime", "synthetic", "check", "scan", "probe", "valid", "verif", "audit", "inspect", "analy", "test",
	"security", "seo", "insights", "metrix", "lighthouse", "pingdom", "ptst",
	// show them somewhere else,
	"preview", "render", "screenshot", "thumb", "favicon", "feed", "rss", "proxy", "externalhit",
	// or drive a browser.
	"headless", "phantomjs", "selenium", "puppeteer", "playwright", "cypress", "jsdom", "htmlunit", "wkhtml",
	// Google's many fetchers share no other word.
	"google-", "-google", "googleother",
}

// tools are HTTP clients under their default names: what someone trying alogd, or a server reporting to it, sends.
var tools = [...]string{
	"curl", "wget", "httpie", "xh", "postmanruntime", "insomnia", "bruno-runtime", "vegeta", "hey", "apachebench", "k6",
	"go-http-client", "fasthttp", "python-requests", "python-urllib", "python-urllib3", "python-httpx", "python",
	"node", "node-fetch", "undici", "axios", "deno", "bun", "java", "java-http-client", "apache-httpclient", "okhttp",
	"ruby", "faraday", "guzzlehttp", "dart",
}

// findBot goes by the kind of header and not by a list of names, so that it also knows next year's crawlers.
func findBot(header string, parsed *mssola.UserAgent) (name, version string, found bool) {
	first, rest, _ := strings.Cut(header, " ")
	first, _, _ = strings.Cut(first, "/")
	isTool := slices.Contains(tools[:], strings.ToLower(first))
	if !isTool {
		rest = withoutModel(header)
	}
	hasWord, hasContact := containsAny(strings.ToLower(rest), botWords[:]...), false
	for product := range strings.FieldsFuncSeq(rest, isSeparator) {
		name, _, _ := strings.Cut(product, "/")
		if isContact(name) {
			hasContact = true
		} else if hasWord && containsAny(strings.ToLower(name), botWords[:]...) {
			return name, versionAfter(product, "/"), true
		}
	}
	if _, claim, ok := strings.Cut(header, "compatible;"); ok && !containsAny(claim, "MSIE", "Konqueror") {
		claim, _, _ = strings.Cut(strings.TrimSpace(claim), ";")
		name, _, _ = strings.Cut(strings.TrimRight(claim, ")"), "/")
		return name, versionAfter(claim, "/"), true
	}
	name, version = parsed.Browser()
	return name, version, hasContact || (!isTool && (parsed.Bot() || !namesPlatform(header)))
}

func isSeparator(r rune) bool {
	return r == ' ' || r == ';' || r == ',' || r == '(' || r == ')' || r == '[' || r == ']'
}

// isContact reports whether a name is a web or mail address. Crawlers say where to complain; browsers do not.
func isContact(name string) bool {
	switch ending := path.Ext(name); ending {
	case "":
		return strings.HasSuffix(name, "http:") || strings.HasSuffix(name, "https:")
	case ".com", ".org", ".net", ".io":
		return true
	default:
		return containsAny(name, "www.", "@") && !strings.ContainsAny(ending, "0123456789")
	}
}

// withoutModel drops the parts in which Android and its apps name the phone.
// A model may be called anything: CUBOT is one.
func withoutModel(header string) string {
	before, rest, _ := strings.Cut(header, "(")
	comment, after, _ := strings.Cut(rest, ")")
	if !strings.Contains(comment, "Android") || containsAny(comment, "compatible", "http") {
		return header
	}
	if _, build, ok := strings.Cut(comment, " Build/"); ok {
		_, afterBuild, _ := strings.Cut(build, ";")
		before += afterBuild
	}
	for _, appDetails := range [...]string{" Android (", "[FB", " Channel/", " Weibo ("} {
		after, _, _ = strings.Cut(after, appDetails)
	}
	return before + after
}

// namesPlatform reports whether the header says what it runs on, as every browser and app does.
// The bare "Mozilla/5.0" passes too: it is what people type to stand for a browser.
func namesPlatform(header string) bool {
	if header == "Mozilla/5.0" || containsAny(header, "Android", "iPhone", "iPad", "CFNetwork/", "Opera Mini", "UCWEB") {
		return true
	}
	return (strings.HasPrefix(header, "Mozilla/") || strings.HasPrefix(header, "Opera/")) &&
		containsAny(header, "Windows", "Macintosh", "X11", "Linux", "Mobile", "Harmony", "PlayStation", "Nintendo", "Symbian")
}
