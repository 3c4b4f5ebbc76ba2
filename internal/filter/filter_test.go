package filter

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
)

// newFilter reads "TYPE | NAME VALUE... | ...", in which ␣ is a space inside a value.
func newFilter(text string) (Filter, error) {
	lines := strings.Split(text, " | ")
	made, err := New(lines[0])
	if err != nil {
		return nil, err
	}
	for _, line := range lines[1:] {
		words := strings.Fields(line)
		for i := range words {
			words[i] = strings.ReplaceAll(words[i], "␣", " ")
		}
		if err := made.Set(words[0], words[1:]); err != nil {
			return nil, err
		}
	}
	return made, made.Complete()
}

func newChain(t testing.TB, filters ...string) (*Runner, []Filter) {
	var chain []Filter
	for _, text := range filters {
		made, err := newFilter(text)
		require.NoError(t, err, text)
		chain = append(chain, made)
	}
	parser, err := beacon.NewParser(beacon.DefaultOptions(), []byte("key"))
	require.NoError(t, err)
	return NewRunner(parser, 4), chain
}

func adopt(object string) (event.Event, error) {
	var b event.Builder
	if err := b.Adopt([]byte(object), event.Arrival{Time: time.Now(), Type: "log"}); err != nil {
		return event.Event{}, err
	}
	return b.Finish(), nil
}

// outcome returns the fields after the header, with each masked value as MASKED, or else the error.
func outcome(t *testing.T, object string, filters ...string) string {
	runner, chain := newChain(t, filters...)
	sent, err := adopt(object)
	require.NoError(t, err)
	before := string(sent.JSON)
	result, _, err := runner.Apply(new(event.Builder), sent, chain)
	require.Equal(t, before, string(sent.JSON), "other outputs and retries need the original")
	if err != nil {
		return err.Error()
	}
	header := strings.SplitAfter(before, `"type":"log"`)[0]
	rest, kept := strings.CutPrefix(string(result.JSON), header)
	require.True(t, kept, "%s", result.JSON)
	return "{" + regexp.MustCompile(`masked-[0-9a-f]+`).ReplaceAllString(strings.TrimPrefix(rest, ","), "MASKED")
}

type example struct{ filter, given, want string }

func check(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		assert.Equal(t, e.want, outcome(t, e.given, e.filter), "%s on %s", e.filter, e.given)
	}
}

const (
	splitArgs    = "kv | prefix arg_ | source args | field_split &␣ | remove_field args url"
	splitCookies = "kv | prefix cookie_ | source cookies | field_split ;␣ | remove_field cookies"
)

func TestKV(t *testing.T) {
	check(t, []example{
		{splitArgs, `{"url":"/","args":"task=test&sid=1111"}`, `{"arg_task":"test","arg_sid":"1111"}`},
		{splitArgs, `{"url":"/"}`, `{"url":"/"}`},
		{splitArgs, `{"url":"/","args":"-"}`, `{}`},
		{splitArgs, `{"args":"off=30%&u=a%26b&q=red+hat&t=%u9996 e=&flag&=x"}`, `{"arg_off":"30%","arg_u":"a&b","arg_q":"red hat","arg_t":"首"}`},
		{splitArgs, `{"args":["a=1&a=2","a=3"]}`, `{"arg_a":["1","2","3"]}`},
		{splitArgs, `{"args":{"a":1}}`, "kv: args holds an object or nested list, and no text"},
		{splitArgs, `{"args":"` + strings.Repeat("a=1&", 1001) + `"}`, "kv: args has more parameters than limits.params (1000)"},
		{"kv | source args", `{"args":"token=abc&type=x&args=y"}`, `{"args":["token=MASKED&type=x&args=y","y"],"token":"MASKED","source_type":"x"}`},
		{"kv | source args | remove_field args", `{"args":"args=y"}`, `{"args":"y"}`},
		{splitCookies, `{"cookies":"pref={\"a\":\"b c\"}; k=ab+c==; PHPSESSID=1; e="}`, `{"cookie_pref":"{\"a\":\"b c\"}","cookie_k":"ab+c==","cookie_PHPSESSID":"MASKED"}`},
		{"kv | source args", `{"args":"a=1","referer":"https://a.example/?token=abc"}`, `{"args":"a=1","referer":"https://a.example/?token=MASKED","a":"1"}`},
		{"kv | source http_cookie", `{"http_cookie":"x=0123456789abcdef"}`, `{"http_cookie":"x=MASKED","x":"MASKED"}`},
		{"kv | remove_field message", `{"message":"GET user=ann msg=\"a b\" rate=5%25 password=x e= =y"}`, `{"user":"ann","msg":"a b","rate":"5%25","password":"MASKED"}`},
		{"kv | field_split ;␣ | remove_field message", `{"message":"path=/a/long/path/to/a/file; n=1"}`, `{"path":"/a/long/path/to/a/file","n":"1"}`},
	})
}

func TestMutate(t *testing.T) {
	const times = "mutate | split upstreamtime , : | convert upstreamtime float"
	check(t, []example{
		{times, `{"upstreamtime":"0.010, - : 2"}`, `{"upstreamtime":[0.01,2.0]}`},
		{times, `{"upstreamtime":"-"}`, `{}`},
		{times, `{"upstreamtime":3}`, `{"upstreamtime":3.0}`},
		{times, `{"upstreamtime":"NaN"}`, "mutate: upstreamtime holds a value that is no float"},
		{"mutate | split a ,", `{"a":"x,\"y\",,"}`, `{"a":["x","\"y\"","",""]}`},
		{"mutate | convert a integer", `{"a":["9007199254740993"," -2.9",1e3,null]}`, `{"a":[9007199254740993,-2,1000]}`},
		{"mutate | convert a integer", `{"a":"1e30"}`, "mutate: a holds a value that is no integer"},
		{"mutate | convert a float", `{"a":"1e999"}`, "mutate: a holds a value that is no float"},
		{"mutate | convert a boolean", `{"a":["Yes",0]}`, `{"a":[true,false]}`},
		{"mutate | convert a string", `{"a":[1.50,"-",{"b":1}]}`, `{"a":["1.50","-","{\"b\":1}"]}`},
		{"mutate | rename a b | rename c d", `{"b":1,"a":2}`, `{"b":2}`},
		{"mutate | add a x␣\"y | add b 1 | convert b integer", `{"b":"2"}`, `{"b":[2,1],"a":"x \"y"}`},
		{"mutate | add a 2 | add b 3 | add a 4 | remove a", `{"a":1,"c":5}`, `{"c":5,"b":"3"}`},
		{"mutate | remove a,b c", `{"a":1,"b":2,"c":3,"d":4}`, `{"d":4}`},
	})
}

func TestJSON(t *testing.T) {
	const parse = "json | remove_field message"
	check(t, []example{
		{parse, `{"a":0,"message":" {\"a\":1,\"b\":{\"c\": [true]},\"type\":\"x\"}\n"}`, `{"a":1,"b":{"c":[true]},"source_type":"x"}`},
		{parse, `{"message":"{\"message\":\"inner\",\"a\":1,\"a\":2}"}`, `{"message":"inner","a":[1,2]}`},
		{parse, `{"other":1}`, `{"other":1}`},
		{parse, `{"message":"{\"a\":\"line\nbreak\"}"}`, `{"a":"line\nbreak"}`},
		{parse, `{"message":"[1]"}`, `json: message: not JSON: expected "{" at byte 1`},
		{parse, `{"message":"{\"a\":NaN}"}`, `json: message: field "a": not JSON: expected a string, number, true, false or null`},
		{parse, `{"message":"{\"a\":[[[[1]]]]}"}`, `json: message: field "a": nested deeper than limits.json_depth`},
		{"json | source a | target a", `{"a":"[1, 2]"}`, `{"a":[1,2]}`},
		{"json | source a | target b", `{"a":"1,\"admin\":true"}`, "json: a: not JSON: expected one value"},
	})
}

func TestGrep(t *testing.T) {
	const errorsOnly = "grep | regexp level /^error$/i | exclude status ^4"
	dropped := ErrDropped.Error()
	check(t, []example{
		{errorsOnly, `{"level":"ERROR"}`, `{"level":"ERROR"}`},
		{errorsOnly, `{"level":["info","error"],"status":500}`, `{"level":["info","error"],"status":500}`},
		{errorsOnly, `{"level":"error","status":404}`, dropped},
		{errorsOnly, `{"level":"errors"}`, dropped},
		{errorsOnly, `{}`, dropped},
		{"grep | regexp type ^log$", `{}`, `{}`},
	})
}

func TestBadSettingsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"kv | field_split =":                  "use ASCII characters other than =",
		"kv | source cookies | field_split &": "cookies are split at semicolons only",
		"kv | source a b":                     "source takes one value",
		"mutate":                              "mutate changes nothing",
		"mutate | convert a decimal":          "write it as convert FIELD integer, float, string or boolean",
		"mutate | rename a @timestamp":        "a filter cannot change @timestamp",
		"json | target event_id":              "a filter cannot change event_id",
		"grep":                                "grep has no condition",
		"grep | regexp a /(/":                 "missing closing )",
	} {
		_, err := newFilter(text)
		assert.ErrorContains(t, err, want, text)
	}
}

const accessLine = `{"@timestamp":"2016-05-09T00:52:21-07:00","host":"127.0.0.1","clientip":"127.0.0.1","size":612,"responsetime":0.000,` +
	`"upstreamtime":"0.010, 0.250","upstreamhost":"-","http_host":"127.0.0.1","url":"/t.gif","args":"ts=3a&t=pageview&sid=inzo5jznsxd&ht=102&lt=103&drt=110",` +
	`"cookies":"uid=u1","xff":"-","referer":"-","agent":"Mozilla/5.0 (X11; Ubuntu; Linux x86_64; rv:46.0) Gecko/20100101 Firefox/46.0","status":"200"}`

// accessChain returns one turn of an access line through two kv, a split and a convert.
func accessChain(t testing.TB) func() {
	runner, chain := newChain(t, splitArgs, splitCookies, "mutate | split upstreamtime ,", "mutate | convert upstreamtime float")
	sent, err := adopt(accessLine)
	require.NoError(t, err)
	b := new(event.Builder)
	return func() {
		b.Reset()
		if _, _, err := runner.Apply(b, sent, chain); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFilteringAnAccessLineAllocatesNothing(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(100, accessChain(t)))
}

func BenchmarkAccessChain(b *testing.B) {
	for turn := accessChain(b); b.Loop(); {
		turn()
	}
}

func FuzzFilters(f *testing.F) {
	for _, text := range []string{`{"args":"a=1&a=%ff","n":"1,x"}`, `{"a":{"b":1,"b":"\xff"},"cookies":"sid=1; q=\"v\""}`, `k="a \" b" n=2,3 token=x`} {
		f.Add(text)
	}
	runner, chain := newChain(f, "json", "kv", splitArgs, splitCookies, "mutate | rename k n | split n , | convert n float", "json | source a | target b")
	f.Fuzz(func(t *testing.T, text string) {
		sent, err := adopt(fmt.Sprintf(`{"message":%s}`, event.AppendQuoted(nil, []byte(text))))
		require.NoError(t, err)
		for first := range 2 {
			var b event.Builder
			result, at, err := runner.Apply(&b, sent, chain[first:])
			if err != nil {
				result = runner.Failed(&b, sent, chain[first:], at, err)
			}
			require.True(t, json.Valid(result.JSON), "%s", result.JSON)
			again, err := adopt(string(result.JSON))
			require.NoError(t, err)
			require.Equal(t, string(again.JSON), string(result.JSON), "it is as a builder would write it")
		}
	})
}
