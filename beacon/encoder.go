package beacon

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"

	"github.com/alogd/alogd/event"
)

// ErrSiteNotAllowed is the error for a beacon from a site that Options.Sites does not list.
var ErrSiteNotAllowed = errors.New("the beacon's site is not listed under sites")

// Encoder makes events and access lines from hits, reusing its memory. It is not safe for concurrent use.
type Encoder struct {
	parser                *Parser
	percent               percentDecoder
	argNames, cookieNames nameCache
	day                   struct{ start, end int64 }
	times                 event.TimeWriter
	arena                 arena
	fields                []event.Field

	// The rest describes the current hit, with secrets masked.
	hit                   Hit
	pairs                 []pair
	argEdits, cookieEdits []edit
	roles                 [roleCount][]byte
	identity              []byte
}

// NewEncoder returns an Encoder for one goroutine.
func (p *Parser) NewEncoder() *Encoder {
	e := &Encoder{parser: p, argNames: nameCache{}, cookieNames: nameCache{}}
	e.percent.arena = &e.arena
	if p.charset != nil {
		e.percent.charset = p.charset.NewDecoder()
	}
	return e
}

// Begin begins the event for a hit and returns its tag. The caller may add fields, and then calls Finish.
func (e *Encoder) Begin(b *event.Builder, hit *Hit) (tag string, err error) {
	e.arena, e.hit = e.arena[:0], *hit
	return e.begin(b)
}

// begin derives every field from values that are already masked and truncated.
// That is why the access line, read back, gives the same event.
func (e *Encoder) begin(b *event.Builder) (tag string, err error) {
	h := &e.hit
	if err := e.readPairs(); err != nil {
		return "", err
	}
	country := e.resolveClient()
	host, port := splitPort(e.arena.lowerASCII(h.Host))
	if isUnset(host) {
		host = nil
	}
	where := e.locate(host, port, h.Referer)
	if !where.portMattered {
		h.Host = host // as nginx's $host
	}
	if !e.parser.allowsSite(where.site) && bytes.HasSuffix(h.URL, []byte(".gif")) {
		return "", ErrSiteNotAllowed
	}

	b.Begin(h.ID, event.BeaconType)
	b.PutString(versionKey, "1")
	e.addRequest(b, host)
	for _, p := range e.pairs {
		b.Put(p.name.key, p.value)
	}
	agent := e.parser.agents.Parse(h.Agent)
	addIfKnown(b, uaBrowserKey, agent.Browser)
	addIfKnown(b, uaVersionKey, agent.Version)
	addIfKnown(b, uaOSKey, agent.OS)
	addIfKnown(b, uaOSVersionKey, agent.OSVersion)
	addIfKnown(b, uaDeviceKey, agent.Device)
	addIfSet(b, siteKey, where.site)
	addIfSet(b, pageKey, where.page)
	addIfSet(b, sourceKey, where.source)
	addIfKnown(b, countryKey, country)
	b.Put(visitorKey, e.visitor(where.site))
	b.PutString(keyIDKey, e.parser.keyID)
	if h.isPrefetch() {
		b.AddStrings("tags", []string{"prefetch"})
	}
	return event.BeaconTag(e.roles[hitTypeRole]), nil
}

func (e *Encoder) readPairs() error {
	h := &e.hit
	for _, text := range [...]*[]byte{&h.Host, &h.URL, &h.Args, &h.Cookies, &h.Referer, &h.Agent} {
		if *text = e.arena.validText(*text); isUnset(*text) {
			*text = nil
		}
	}
	h.URL, _ = e.maskURL(h.URL, 1)
	h.Referer, _ = e.maskURL(h.Referer, 1)
	e.pairs, e.argEdits, e.cookieEdits = e.pairs[:0], e.argEdits[:0], e.cookieEdits[:0]
	e.roles, e.identity = [roleCount][]byte{}, nil
	if err := e.readArgs(h.Args); err != nil {
		return err
	}
	e.readCookies(h.Cookies)
	return nil
}

// resolveClient replaces the hit's peer by its client, and returns the client's country.
func (e *Encoder) resolveClient() string {
	h := &e.hit
	if isUnset(h.ForwardedFor) {
		h.ForwardedFor = nil
	}
	client := e.parser.clientAddr(h.Peer, h.ForwardedFor)
	if e.parser.options.TruncateAddresses {
		client = truncate(client)
		if h.ForwardedFor != nil {
			h.ForwardedFor = e.arena.keep(appendTruncatedList(e.arena, h.ForwardedFor))
		}
	}
	if client.IsValid() {
		h.Peer = e.arena.keep(client.AppendTo(e.arena))
	}
	return e.parser.country(client)
}

func (e *Encoder) addRequest(b *event.Builder, host []byte) {
	h := &e.hit
	b.Put(hostKey, orDash(h.ServerAddr))
	b.Put(clientIPKey, orDash(h.Peer))
	b.PutNumber(sizeKey, h.Size)
	b.PutNumber(responseTimeKey, h.ResponseTime)
	if times := e.upstreamTimes(); times != nil {
		_ = b.AddJSON("upstreamtime", times) // a list of checked numbers
	}
	b.Put(upstreamHostKey, orDash(h.UpstreamHost))
	b.Put(httpHostKey, orDash(host))
	b.Put(urlKey, orDash(h.URL))
	b.Put(forwardedForKey, orDash(h.ForwardedFor))
	b.Put(refererKey, orDash(h.Referer))
	b.Put(agentKey, orDash(h.Agent))
	b.Put(statusKey, orDash(h.Status))
}

// upstreamTimes reads "0.010, - : 0.250": nginx parts servers by commas and redirects by colons.
func (e *Encoder) upstreamTimes() event.Value {
	if isUnset(e.hit.UpstreamTime) {
		return nil
	}
	list, separator := []byte(e.arena), byte('[')
	for seconds := range bytes.FieldsFuncSeq(e.hit.UpstreamTime, func(r rune) bool { return r == ',' || r == ':' || r == ' ' }) {
		if event.IsNumber(seconds) {
			list, separator = append(append(list, separator), seconds...), ','
		}
	}
	if separator == '[' {
		return nil
	}
	return e.arena.keep(append(list, ']'))
}

func (e *Encoder) visitor(site []byte) []byte {
	who := e.identity
	if who == nil {
		text := binary.BigEndian.AppendUint64(e.arena, uint64(e.dayStart()))
		text = append(append(text, site...), 0)
		text = append(append(text, e.hit.Peer...), 0)
		who = e.arena.keep(append(text, e.hit.Agent...))
	}
	return e.arena.keep(e.parser.visitorKey.appendSum(e.arena, who))
}

// dayStart returns the start of the hit's day in the configured zone, in Unix milliseconds.
func (e *Encoder) dayStart() int64 {
	if milli := e.hit.ID.UnixMilli(); milli < e.day.start || milli >= e.day.end {
		zone := e.parser.options.Zone
		year, month, day := e.hit.ID.Time().In(zone).Date()
		e.day.start = time.Date(year, month, day, 0, 0, 0, 0, zone).UnixMilli()
		e.day.end = time.Date(year, month, day+1, 0, 0, 0, 0, zone).UnixMilli()
	}
	return e.day.start
}

func addIfSet(b *event.Builder, key event.Key, text []byte) {
	if len(text) > 0 {
		b.Put(key, text)
	}
}

func addIfKnown(b *event.Builder, key event.Key, text string) {
	if text != "" {
		b.PutString(key, text)
	}
}

// isUnset knows both of nginx's spellings: a dash, and nothing under escape=json.
func isUnset(text []byte) bool { return len(text) == 0 || string(text) == "-" }

var dash = []byte("-")

func orDash(text []byte) []byte {
	if len(text) == 0 {
		return dash
	}
	return text
}
