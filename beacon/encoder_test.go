package beacon

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
)

type fields = map[string]any

var noon = time.Date(2025, 6, 1, 12, 0, 0, 0, time.UTC)

// request is a Hit in strings.
type request struct {
	peer, xff, host, args, cookies, referer, agent, purpose string
	at                                                      time.Time
}

func (r request) hit() *Hit {
	if r.at.IsZero() {
		r.at = noon
	}
	if r.peer == "" {
		r.peer = "127.0.0.1"
	}
	requestID, id := AppendRequestID(nil, r.at)
	return &Hit{
		ID: id, RequestID: requestID, ServerAddr: []byte("127.0.0.1"), Peer: []byte(r.peer), ForwardedFor: []byte(r.xff),
		Host: []byte(r.host), URL: []byte("/t.gif"), Args: []byte(r.args), Cookies: []byte(r.cookies), Referer: []byte(r.referer),
		Agent: []byte(r.agent), Purpose: []byte(r.purpose), Status: []byte("200"), Size: []byte("43"), ResponseTime: []byte("0.000"),
	}
}

func newEncoder(t testing.TB, changes ...func(*Options)) *Encoder {
	t.Helper()
	options := DefaultOptions()
	for _, change := range changes {
		change(&options)
	}
	parser, err := NewParser(options, []byte("a key for tests"))
	require.NoError(t, err)
	return parser.NewEncoder()
}

// encode returns the event and the access line, having checked that the line reads back as the event.
func encode(t testing.TB, e *Encoder, r request) (made fields, line string) {
	t.Helper()
	var b event.Builder
	tag, err := e.Begin(&b, r.hit())
	require.NoError(t, err)
	live := b.Finish()
	line = string(e.AppendLine(nil))
	require.True(t, json.Valid([]byte(line)), line)
	require.NoError(t, json.Unmarshal(live.JSON, &made))

	tagAgain, err := e.BeginLine(&b, []byte(line), Place{})
	require.NoError(t, err)
	require.Equal(t, string(live.JSON), string(b.Finish().JSON), "read back from %s", line)
	require.Equal(t, tag, tagAgain)
	require.Equal(t, tag, live.DefaultTag())
	return made, line
}

func eventOf(t testing.TB, r request, changes ...func(*Options)) fields {
	t.Helper()
	made, _ := encode(t, newEncoder(t, changes...), r)
	return made
}

func withPrefix(prefix string, all fields) fields {
	found := fields{}
	for name, value := range all {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			found[rest] = value
		}
	}
	return found
}

func TestTheEventAndItsAccessLine(t *testing.T) {
	const agent = "Mozilla/5.0 (X11; Ubuntu; Linux x86_64; rv:46.0) Gecko/20100101 Firefox/46.0"
	made, line := encode(t, newEncoder(t), request{host: "127.0.0.1:8080", args: "task=test&sid=1111", agent: agent})
	for _, name := range []string{"event_id", "visitor", "key_id"} {
		assert.NotEmpty(t, made[name], name)
		delete(made, name)
	}
	assert.Equal(t, fields{
		"@timestamp": "2025-06-01T12:00:00.000Z", "@version": "1", "type": "web", "host": "127.0.0.1", "clientip": "127.0.0.1",
		"size": 43.0, "responsetime": 0.0, "upstreamhost": "-", "http_host": "127.0.0.1", "url": "/t.gif", "xff": "-", "referer": "-",
		"agent": agent, "status": "200", "arg_task": "test", "arg_sid": "1111", "site": "127.0.0.1",
		"ua_browser": "Firefox", "ua_version": "46.0", "ua_os": "Linux", "ua_device": "desktop",
	}, made)
	before, requestID, _ := strings.Cut(line, `,"request_id":`)
	assert.Equal(t, `{"@timestamp":"2025-06-01T12:00:00.000Z","host":"127.0.0.1","clientip":"127.0.0.1","size":43,"responsetime":0.000,`+
		`"upstreamtime":"-","upstreamhost":"-","http_host":"127.0.0.1","url":"/t.gif","args":"task=test&sid=1111","cookies":"-",`+
		`"xff":"-","referer":"-","agent":"`+agent+`","status":"200"`, before)
	assert.Regexp(t, `^"1748779200\.000-[0-9a-f]{32}"}\n$`, requestID)
}

func TestArguments(t *testing.T) {
	for query, want := range map[string]fields{
		"off=30%&m=%%ID%%&p=%2541&u=a%26b%3Dc":          {"off": "30%", "m": "%%ID%%", "p": "%41", "u": "a&b=c"},
		"title=%u9996%u9875&e=%uD83D%uDE00":             {"title": "首页", "e": "😀"},
		"a=%CA%D7%D2%B3":                                {"a": "%CA%D7%D2%B3"},
		"a=caf\xe9":                                     {"a": "caf%E9"},
		"q=red+hat&lang=c%2B%2B&id=aGk=&u=/cart;jsid=7": {"q": "red hat", "lang": "c++", "id": "aGk=", "u": "/cart;jsid=7"},
		"ref=&sid=s1&flag&=x&&":                         {"sid": "s1"},
		"tag=a&tag=b&t=pageview&t=event":                {"tag": []any{"a", "b"}, "t": []any{"pageview", "event"}},
		"t=timing&http://cdn.example/a.png=88":          {"t": "timing", "http://cdn.example/a.png": "88"},
		"ht=NaN&lt=undefined&drt=-5&v=1e99":             {"ht": "NaN", "lt": "undefined", "drt": "-5", "v": "1e99"},
		"a=%22%5C%00%0A":                                {"a": "\"\\\x00\n"},
		"ids[]=1&ids%5B%5D=2&pg=1&pg.id=2&pg_id=3&a..b=4&%ff=5&%fe=6": {
			"ids[]": []any{"1", "2"}, "pg": "1", "pg.id": "2", "pg_id": "3", "a..b": "4", "%ff": "5", "%fe": "6",
		},
	} {
		assert.Equal(t, want, withPrefix("arg_", eventOf(t, request{args: query})), query)
	}
}

func TestACharsetIsUsedOnlyWhenNamed(t *testing.T) {
	made := eventOf(t, request{args: "a=%CA%D7%D2%B3&b=%u9996%D2%B3&c=首页"}, func(o *Options) { o.Charset = "GBK" })
	assert.Equal(t, fields{"a": "首页", "b": "首页", "c": "首页"}, withPrefix("arg_", made))

	_, err := NewParser(Options{Charset: "klingon"}, nil)
	assert.ErrorContains(t, err, `charset "klingon" is unknown`)
}

func TestAliasesRenameBeforeAnythingIsDerived(t *testing.T) {
	made := eventOf(t, request{args: "k=pageview&p=/cart"}, func(o *Options) { o.Aliases = map[string]string{"k": "t", "p": "page"} })
	assert.Equal(t, fields{"t": "pageview", "page": "/cart"}, withPrefix("arg_", made))
	assert.Equal(t, "/cart", made["page"])
}

func TestCookies(t *testing.T) {
	made := eventOf(t, request{cookies: `pref={"a":"b c"}; city=首页; q="v"; k=ab+c/d==; e=`})
	assert.Equal(t, fields{"pref": `{"a":"b c"}`, "city": "首页", "q": "v", "k": "ab+c/d=="}, withPrefix("cookie_", made))
}

func TestTooManyParameters(t *testing.T) {
	e := newEncoder(t)
	assert.Len(t, eventOf(t, request{args: strings.Repeat("a=1&", 1000)})["arg_a"], 1000)
	_, err := e.Begin(new(event.Builder), request{args: strings.Repeat("a=1&", 1001)}.hit())
	assert.ErrorIs(t, err, ErrTooManyParams)
}

func TestAPrefetchIsTagged(t *testing.T) {
	made, line := encode(t, newEncoder(t), request{purpose: "prefetch;prerender"})
	assert.Equal(t, []any{"prefetch"}, made["tags"])
	assert.Contains(t, line, `"purpose":"prefetch;prerender"}`)
}

func TestSiteAndPage(t *testing.T) {
	for _, c := range []struct {
		args, referer      string
		site, page, source any
	}{
		{"", "", "stats.example", nil, nil},
		{"", "https://Shop.Example/cart?x=1", "shop.example", "/cart", nil},
		{"", "https://shop.example/", "shop.example", nil, nil},
		{"", "https://stats.example:8443/", "stats.example", "/", nil},
		{"", "https://stats.example:3000/", "stats.example", nil, nil},
		{"page=/a%3Fb", "https://shop.example/", "shop.example", "/a", nil},
		{"page=https://user@blog.example:81/%25E9%25A6%2596%23/post%3Fx", "https://shop.example/", "blog.example", "/首#/post", nil},
		{"page=https://blog.example%23top&site=mine", "", "mine", "/", nil},
		{"page=https://shop.example/&referrer=https://www.Search.example/q", "", "shop.example", "/", "search.example"},
		{"page=https://shop.example/&referrer=https://www.shop.example/a", "", "shop.example", "/", nil},
		{"page=https://shop.example/&referrer=https://search.example/&utm_source=mail", "", "shop.example", "/", "mail"},
	} {
		made := eventOf(t, request{host: "stats.example:8443", args: c.args, referer: c.referer})
		assert.Equal(t, []any{c.site, c.page, c.source}, []any{made["site"], made["page"], made["source"]}, "%s from %s", c.args, c.referer)
	}
}

func TestOnlyListedSitesAreAccepted(t *testing.T) {
	e := newEncoder(t, func(o *Options) { o.Sites = []string{"shop.example", "*.blog.example"} })
	for site, allowed := range map[string]bool{
		"shop.example": true, "SHOP.example": true, "a.blog.example": true,
		"myshop.example": false, "a.shop.example": false, "myblog.example": false, "": false,
	} {
		_, err := e.Begin(new(event.Builder), request{args: "site=" + site}.hit())
		assert.Equal(t, allowed, err == nil, site)
	}
}

func TestAVisitorLastsOneDayOfTheConfiguredZone(t *testing.T) {
	shanghai, err := time.LoadLocation("Asia/Shanghai")
	require.NoError(t, err)
	e := newEncoder(t, func(o *Options) { o.Zone = shanghai })
	visitor := func(r request) any { made, _ := encode(t, e, r); return made["visitor"] }
	first := visitor(request{})
	assert.Equal(t, first, visitor(request{at: noon.Add(4*time.Hour - time.Millisecond), args: "sid=other"}))
	for _, other := range []request{{at: noon.Add(4 * time.Hour)}, {peer: "203.0.113.9"}, {agent: "other"}, {args: "site=other"}} {
		assert.NotEqual(t, first, visitor(other), "%+v", other)
	}
}

func TestAVisitorMayBeNamedByACookie(t *testing.T) {
	byCookie := func(o *Options) { o.Visitor.Cookie = "uid" }
	first := eventOf(t, request{cookies: "uid=0123456789abcdef0"}, byCookie)["visitor"]
	assert.Equal(t, first, eventOf(t, request{cookies: "uid=0123456789abcdef0", peer: "203.0.113.9", at: noon.AddDate(0, 1, 0)}, byCookie)["visitor"])
	assert.NotEqual(t, first, eventOf(t, request{cookies: "uid=0123456789abcdef1"}, byCookie)["visitor"])
}

func TestAMissingGeoIPFileIsNamed(t *testing.T) {
	_, err := NewParser(Options{GeoIP: filepath.Join(t.TempDir(), "none.mmdb")}, nil)
	require.ErrorIs(t, err, os.ErrNotExist)
	assert.ErrorContains(t, err, "none.mmdb")
}

// Any request gives a valid event, and an access line that reads back as that event.
func FuzzHit(f *testing.F) {
	f.Add("t=pageview&page=https://a.example/?token=abc%26x&a=%u9996%ff", "PHPSESSID=1; a=\"b\"; c", "https://a.example/?code=0123456789abcdef#x", "unknown, 203.0.113.9:1", "a.example:80", false)
	f.Add("u=/a?next=%2Fb%3Fpassword%3Dx&-", "=;;\xff=\xfe", "-", "[::1]:1,\xff", "[::1]", true)
	f.Add("u=a://b:c@d%3Fkey%3D0123456789abcdef%26e%3D%ff", "", "a://b:c@d/?u=%3Ftoken%3D1%26%ff%3Da://b:%25@", "", "", false)
	f.Add("a=;token=x \uFFFD", "", "", "", "-:", true)
	f.Add("a%3Ftoken%3D1=2&b://c:d@e=1", "", "", "", "a]:b]:c", false)
	f.Add("", "", "", "", "[a:b]:80", false)
	plain, strict := newEncoder(f), newEncoder(f, func(o *Options) { o.TruncateAddresses, o.Charset = true, "gbk" })
	f.Fuzz(func(t *testing.T, args, cookies, referer, xff, host string, useStrict bool) {
		e := plain
		if useStrict {
			e = strict
		}
		if strings.Count(args, "&") < 1000 {
			encode(t, e, request{args: args, cookies: cookies, referer: referer, xff: xff, host: host, agent: referer})
		}
	})
}

// Any line is refused or gives a valid event, the same each time.
func FuzzLine(f *testing.F) {
	f.Add(`{"@timestamp":"2025-01-01T00:30:00+08:00","args":"a=1","size":-,"agent":"\x22\xE9","upstreamtime":"0.1, - : 2","x":{"a":[1]}}`)
	f.Add(`203.0.113.9 - me [01/Jan/2025:00:30:00 +0800] "POST /t.gif?t=pageview HTTP/1.1" 200 43 "-" "A\x22B" "10.0.0.1" more`)
	e := newEncoder(f)
	f.Fuzz(func(t *testing.T, line string) {
		var b event.Builder
		if _, err := e.BeginLine(&b, []byte(line), Place{}); err != nil {
			return
		}
		first := b.Finish()
		require.True(t, json.Valid(first.JSON), "%s", first.JSON)
		_, err := e.BeginLine(&b, []byte(line), Place{})
		require.NoError(t, err)
		require.Equal(t, string(first.JSON), string(b.Finish().JSON))
	})
}
