package beacon

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
)

const (
	longSecret = "0123456789hunter2abcdef"
	masked     = `^masked-[0-9a-f]{16}$`
)

func TestSecretsAreInNeitherTheEventNorTheLine(t *testing.T) {
	for _, r := range []request{
		{cookies: "uid=u1; PHPSESSID=" + longSecret},
		{cookies: "anything=" + longSecret},
		{cookies: `auth="hunter2"`},
		{cookies: "connect.sid=hunter2"},
		{cookies: longSecret},
		{args: "access_token=hunter2"},
		{args: "userPass=hunter2"},
		{args: "body=password%3Dhunter2"},
		{args: "body=user%3Dme%26password%3Dhunter2"},
		{args: "%74oken=hunter2"},
		{args: "code=" + longSecret},
		{args: "page=https://a.example/reset%3Ftoken%3Dhunter2%26x%3D1"},
		{args: "page=/a%23id_token=hunter2"},
		{args: "page=/a;jsessionid=hunter2"},
		{args: "referrer=/login%3Fnext%3D%252Fb%253Fpassword%253Dhunter2"},
		{referer: "https://a.example/?a=1&api_key=hunter2"},
		{args: "page=%2Fs%3Ftoken%3Dhunter2%26q%3D%E4%B8"}, // cut in the middle of a character
		{referer: "https://a.example/login?next=%2Fs%3Fq%3D%D6%D0%26token%3Dhunter2"},
		{args: "page=https://bob:hunter2@a.example/"},
		{args: "exDescription=cannot+fetch+https%3A%2F%2Fa.example+or+https%3A%2F%2Fbob%3Ap%40hunter2%40a.example"},
		{referer: "https://a.example/?next=https%3A%2F%2Fbob%3Ahunter2%40a.example"},
		{args: "https://a.example/a.png?token%3Dhunter2=120"}, // a URL as the key of a posted object
		{args: "https://bob:hunter2@a.example/a.png=120"},
		{args: "https://bob:hunter2@a.example/=&https%3A%2F%2Fa.example%2F%3Ftoken%3Dhunter2"},
	} {
		made, line := encode(t, newEncoder(t), r)
		assert.NotContains(t, fmt.Sprint(made)+line, "hunter2", "%+v", r)
		assert.Contains(t, line, "masked-")
	}
}

func TestOrdinaryValuesAreLeftAlone(t *testing.T) {
	made := eventOf(t, request{args: "sid=" + longSecret + "&passenger=2&code=404&author=me&page=/a%3Fq%3D1", cookies: "uid=u1"})
	assert.Equal(t, fields{"sid": longSecret, "passenger": "2", "code": "404", "author": "me", "page": "/a?q=1"}, withPrefix("arg_", made))
	assert.Equal(t, "u1", made["cookie_uid"])
	for _, text := range []string{"https://a.example:8080/@bob", "https://bob@a.example:8080", "load@https://a.example:8080/a.js:1:2", "%2Fs%3Fq%3D%D6%D0"} {
		assert.Equal(t, text, eventOf(t, request{args: "text=" + text})["arg_text"])
	}
}

func TestAMaskedValueIsGoodForGrouping(t *testing.T) {
	maskOf := func(value string) any { return eventOf(t, request{cookies: "a=" + value})["cookie_a"] }
	first := maskOf(longSecret)
	assert.Regexp(t, masked, first)
	assert.Equal(t, first, maskOf(longSecret))
	assert.Equal(t, first, maskOf(fmt.Sprint(first)), "masked twice")
	assert.NotEqual(t, first, maskOf(longSecret+"x"))

	other, err := NewParser(DefaultOptions(), []byte("another key"))
	require.NoError(t, err)
	underOtherKey, _ := encode(t, other.NewEncoder(), request{cookies: "a=" + longSecret})
	assert.NotEqual(t, first, underOtherKey["cookie_a"])
	assert.NotEqual(t, eventOf(t, request{})["key_id"], underOtherKey["key_id"])
}

func TestKeepLiftsTheMask(t *testing.T) {
	r := request{cookies: "a=" + longSecret + "; session=s", args: "token=t"}
	made := eventOf(t, r, func(o *Options) { o.Cookies.Keep, o.Args.Keep = []string{"a"}, []string{"token"} })
	assert.Subset(t, made, fields{"cookie_a": longSecret, "arg_token": "t"})
	assert.Regexp(t, masked, made["cookie_session"])
	assert.Equal(t, "s", eventOf(t, r, func(o *Options) { o.Cookies.Keep = []string{"*"} })["cookie_session"])
}

func TestSecretsInAnotherLogFormatsFieldsAreMasked(t *testing.T) {
	const line = `{"@timestamp":"2025-01-01T00:00:00Z","url":"/","http_cookie":"sess=hunter2","authorization":"Basic hunter2",` +
		`"request":"GET /?token=hunter2 HTTP/1.1","query":"password=hunter2","upstream":"https://bob:hunter2@a.example/",` +
		`"next":"%2Fs%3Ftoken%3Dhunter2","sent":{"size":2,"gone":null,"headers":{"Cookie":["sess=hunter2","uid=u1"],"X-Api-Key":"hunter2"}}}`
	var b event.Builder
	_, err := newEncoder(t).BeginLine(&b, []byte(line), Place{})
	require.NoError(t, err)
	made := b.Finish()
	assert.NotContains(t, string(made.JSON), "hunter2")
	assert.Regexp(t, `^"GET /\?token=masked-\w+ HTTP/1.1"$`, string(made.Get("request")))
	assert.Regexp(t, `^{"size":2,"gone":null,"headers":{"Cookie":\["sess=masked-\w+","uid=u1"],"X-Api-Key":"masked-\w+"}}$`, string(made.Get("sent")))
}

// encodeUnknown returns the event of an access line that also has these members.
func encodeUnknown(t *testing.T, e *Encoder, members string) event.Event {
	var b event.Builder
	_, err := e.BeginLine(&b, []byte(`{"@timestamp":"2025-01-01T00:00:00Z","url":"/",`+members+`}`), Place{})
	require.NoError(t, err)
	return b.Finish()
}

func TestMembersOfANestedFieldAreAsSecretAsIt(t *testing.T) {
	for _, members := range []string{
		`"req_cookies":{"connect.sid":"hunter2","remember_me":"hunter2","any":"` + longSecret + `"}`,
		`"password":{"value":["hunter2"]}`,
		`"pin_secret":123456,"body":{"password":123456}`,
		`"times":{"https://a.example/?token=hunter2":1}`,
		`"https://a.example/?token=hunter2":1`,
	} {
		made := string(encodeUnknown(t, newEncoder(t), members).JSON)
		assert.NotRegexp(t, `hunter2|:123456`, made)
		assert.Contains(t, made, "masked-")
	}
}

func TestALongNameIsJudgedOnceForItsList(t *testing.T) {
	e, name := newEncoder(t), strings.Repeat("A", 4000)
	members := `"` + name + `":[` + strings.Repeat(`"a",`, 1000) + `"a"]`
	assert.Contains(t, string(encodeUnknown(t, e, members).JSON), members)
	assert.Less(t, len(e.arena), 10*len(members))
}

func TestSecretsInTextThatWasNotDecodedAreMasked(t *testing.T) {
	for text, want := range map[string]string{
		"/s?q=a%20b%0A&token=hunter2":           "/s?q=a%20b%0A&token=MASKED",
		"/login?password=ab%26hunter2":          "/login?password=MASKED",
		"/login?password=%23hunter2":            "/login?password=MASKED",
		"postgres://bob:p%2Fhunter2@db/x":       "postgres://bob:MASKED@db/x",
		"%2Fs%3Ftoken%3Dhunter2":                "/s?token=MASKED",
		"%2Fs%3Ftoken%3Dhunter2%26q%3D%E4%B8":   "/s?token=MASKED&q=%E4%B8",
		"a://b:hunter2@c/%3Ftoken%3Dhunter2":    "a://b:MASKED@c/?token=MASKED",
		"/nothing%20secret?q=1%2B1+and%26a%3D2": "/nothing%20secret?q=1%2B1+and%26a%3D2",
	} {
		want = "^" + strings.ReplaceAll(regexp.QuoteMeta(want), "MASKED", "masked-[0-9a-f]{16}") + "$"
		assert.Regexp(t, want, string(encodeUnknown(t, newEncoder(t), `"next":"`+text+`"`).Get("next").Text(nil)))

		pairs, err := newEncoder(t).SplitText([]byte("next="+text), " ")
		require.NoError(t, err)
		assert.Regexp(t, want, strings.TrimPrefix(string(pairs.Masked), "next="))
		assert.Regexp(t, want, string(maps.Collect(pairs.All())["next"]))
	}
}
