package beacon

import (
	"fmt"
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

func TestSecretsInAURLInPlainPairsAreMasked(t *testing.T) {
	for _, text := range []string{"next=/s?token=hunter2", "next=%2Fs%3Ftoken%3Dhunter2", "next=%2Fs%3Ftoken%3Dhunter2%26q%3D%E4%B8"} {
		pairs, err := newEncoder(t).SplitText([]byte("a=1%25 "+text), " ")
		require.NoError(t, err)
		assert.Regexp(t, `^a=1%25 next=/s\?token=masked-\w+`, string(pairs.Masked))
		for _, value := range pairs.All() {
			assert.NotContains(t, string(value), "hunter2")
		}
	}
}
