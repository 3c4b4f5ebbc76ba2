package useragent

import (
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
	"security", "seo", "insights", "metrix", "lighthouse", "pingdom", "ptst/",
	// show them somewhere else,
	"preview", "render", "screenshot", "thumb", "favicon", "feed", "rss", "proxy", "externalhit",
	// or drive a browser.
	"headless", "phantomjs", "selenium", "puppeteer", "playwright", "cypress", "jsdom", "htmlunit", "wkhtml",
	// Google's many fetchers share no other word.
	"google-", "-google", "googleother",
}

// contactMarks are how a crawler tells site owners where to complain. No browser does.
var contactMarks = [...]string{"http://", "https://", "www.", "@", ".com/", ".com)", ".org", ".net/", ".io"}

// tools are HTTP clients under their default names: what someone trying alogd, or a server reporting to it, sends.
var tools = [...]string{
	"curl", "wget", "httpie", "xh", "postmanruntime", "insomnia", "bruno-runtime", "vegeta", "hey", "apachebench", "k6",
	"go-http-client", "fasthttp", "python-requests", "python-urllib", "python-urllib3", "python-httpx", "python",
	"node", "node-fetch", "undici", "axios", "deno", "bun", "java", "java-http-client", "apache-httpclient", "okhttp",
	"ruby", "faraday", "guzzlehttp", "dart",
}

// findBot goes by the kind of header and not by a list of names, so that it also knows next year's crawlers.
func findBot(header string, parsed *mssola.UserAgent) (name, version string, found bool) {
	products := strings.FieldsFunc(withoutModel(header), func(r rune) bool { return strings.ContainsRune(" ;,()[]", r) })
	if len(products) == 0 {
		return "", "", true
	}
	first, _, _ := strings.Cut(strings.ToLower(products[0]), "/")
	isTool, hasContact := slices.Contains(tools[:], first), false
	if isTool {
		products = products[1:]
	}
	for _, product := range products {
		lower := strings.ToLower(product)
		if isContact(lower) {
			hasContact = true
		} else if name, _, _ := strings.Cut(product, "/"); containsAny(lower[:min(len(name)+1, len(lower))], botWords[:]...) {
			return name, versionAfter(product, "/"), true
		}
	}
	if _, claim, ok := strings.Cut(header, "compatible;"); ok && !containsAny(claim, "MSIE", "Konqueror") {
		claim, _, _ = strings.Cut(strings.TrimSpace(claim), ";")
		name, _, _ = strings.Cut(strings.TrimRight(claim, ")"), "/")
		return name, versionAfter(claim, "/"), true
	}
	name, version = parsed.Browser()
	return name, version, hasContact || parsed.Bot() || (!isTool && !namesPlatform(header))
}

func isContact(product string) bool {
	// Apps name their package, as in com.example.ios, which is no address.
	return containsAny(product, contactMarks[:]...) && !strings.Contains(product, "com.")
}

// withoutModel drops the parts in which Android and its apps name the phone.
// A model may be called anything: CUBOT is one.
func withoutModel(header string) string {
	before, rest, _ := strings.Cut(header, "(")
	comment, after, _ := strings.Cut(rest, ")")
	if !strings.Contains(comment, "Android") || containsAny(comment, "compatible", "http") {
		return header
	}
	for _, appDetails := range [...]string{" Android (", "[FB", " Channel/"} {
		after, _, _ = strings.Cut(after, appDetails)
	}
	return before + after
}

// namesPlatform reports whether the header says what it runs on, as every browser and app does.
func namesPlatform(header string) bool {
	if containsAny(header, "Android", "iPhone", "iPad", "CFNetwork/", "Opera Mini", "UCWEB") {
		return true
	}
	return (strings.HasPrefix(header, "Mozilla/") || strings.HasPrefix(header, "Opera/")) &&
		containsAny(header, "Windows", "Macintosh", "X11", "Linux", "Mobile", "Harmony", "PlayStation", "Nintendo", "Symbian")
}
