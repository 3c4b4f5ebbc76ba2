package synth

import (
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// pageLoad is one page opened by one visit. Its times are in milliseconds.
type pageLoad struct {
	*visit
	g                *Generator
	page             *page
	address, sid     string
	pace             float64
	head, body, done int
}

// openPage replaces a visit's beacons with those of its next page.
func (g *Generator) openPage(v *visit, at time.Time) {
	load := pageLoad{visit: v, g: g, page: v.site.pages.pick(g.random)}
	load.address = load.page.address
	if v.source.campaign != "" {
		load.address += "?" + v.source.campaign
	}
	const threeDigits = 36 * 36 * 36
	load.sid = strconv.FormatInt(at.UnixMilli()*threeDigits+g.random.Int64N(threeDigits), 36)
	load.pace = v.agent.slowness * load.page.heaviness * math.Exp(0.45*g.random.NormFloat64())
	load.head = load.lasts(90)
	load.body = load.head + load.lasts(260)
	load.done = load.body + load.lasts(70)

	v.queries, v.sent = v.queries[:0], 0
	if v.site.tracked {
		v.request.Referer = v.site.origin + "/"
		load.runTracker()
	} else {
		v.request.Referer = load.address
		load.runLibrary()
	}
	v.source = source{referrer: load.page.address}
	v.pagesLeft--
}

// lasts returns a log-normal duration, given its median on an ordinary page and a desktop.
func (l *pageLoad) lasts(median float64) int {
	return 1 + int(median*l.pace*math.Exp(0.35*l.g.random.NormFloat64()))
}

// runLibrary sends what a page with the original alog does. The Referer is the only sign of the page.
func (l *pageLoad) runLibrary() {
	q := l.begin("pageview", l.done).text("title", l.page.title).number("ht", l.head).number("lt", l.body).number("drt", l.done)
	l.send(q.text("referrer", l.source.referrer))
	if l.g.chance(0.1) {
		took := l.lasts(120)
		l.send(l.begin("timing", l.done+took).text("timingCategory", "api").text("timingVar", "stock").number("timingValue", took))
	}
	l.interact()
}

// runTracker sends what alogd's tracker does with data-auto.
func (l *pageLoad) runTracker() {
	q := l.begin("pageview", l.done-l.body).text("title", l.page.title).text("referrer", l.source.referrer)
	l.send(q.encoded(l.source.campaign).number("ht", l.head).number("lt", l.body).number("drt", l.done))
	firstByte := l.lasts(180)
	firstPaint := firstByte + l.head + l.lasts(200)
	l.send(l.begin("vitals", 1000+l.lasts(200)).number("ttfb", firstByte).number("fcp", firstPaint))
	l.interact()
	if l.agent.bot || l.g.chance(0.2) {
		return // the browser was closed before it could send the rest
	}
	q = l.begin("vitals", l.lasts(20_000)).number("lcp", firstPaint+l.lasts(600))
	shift := 0.0
	if l.g.chance(0.45) {
		shift = float64(l.lasts(500)) / 10_000
	}
	q.text("cls", strconv.FormatFloat(shift, 'f', -1, 64))
	if l.g.chance(0.6) {
		q.number("inp", (l.lasts(80)+7)/8*8) // browsers round it to 8 ms
	}
	l.send(q)
}

// interact sends custom events and errors.
func (l *pageLoad) interact() {
	for !l.agent.bot && l.g.chance(0.15) {
		a := l.site.actions.pick(l.g.random)
		q := l.begin("event", l.lasts(6000)).text("eventCategory", a.category).text("eventAction", a.name).text("eventLabel", a.label)
		if a.category == "order" {
			q.number("eventValue", 5+l.g.random.IntN(200))
		}
		l.send(q)
	}
	if l.g.chance(0.025) {
		f := l.site.faults.pick(l.g.random)
		q := l.begin("exception", l.lasts(3000)).text("exDescription", f.description)
		if f.file != "" {
			stack := fmt.Sprintf("%s\n    at %s (%s:%d:11)", f.description, f.function, f.file, f.line)
			q.text("file", f.file).number("line", f.line).number("column", 11).text("stack", stack)
		}
		l.send(q)
	}
}

func (l *pageLoad) begin(hitType string, elapsed int) *query {
	q := &l.g.query
	*q = strconv.AppendInt(append((*q)[:0], "ts="...), int64(elapsed), 36)
	q.text("t", hitType).text("sid", l.sid)
	if l.site.tracked {
		q.text("page", l.address)
	}
	return q
}

func (l *pageLoad) send(q *query) { l.queries = append(l.queries, string(*q)) }

// query is a query string in alog's form: spaces are %20, and empty values are left out.
type query []byte

func (q *query) text(name, value string) *query {
	if value != "" {
		*q = append(append(*q.encoded(name), '='), strings.ReplaceAll(url.QueryEscape(value), "+", "%20")...)
	}
	return q
}

func (q *query) number(name string, value int) *query {
	*q = strconv.AppendInt(append(*q.encoded(name), '='), int64(value), 10)
	return q
}

func (q *query) encoded(text string) *query {
	if text != "" {
		*q = append(append(*q, '&'), text...)
	}
	return q
}
