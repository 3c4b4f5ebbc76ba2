package pattern_test

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/pattern"
)

var newYearsEve = time.Date(2024, 12, 31, 16, 30, 0, 0, time.UTC)

func adopt(t testing.TB, at time.Time, object string) event.Event {
	var builder event.Builder
	require.NoError(t, builder.Adopt([]byte(object), event.Arrival{Time: at, Type: "web"}))
	return builder.Finish()
}

func compile(t testing.TB, text, zoneName string) *pattern.Pattern {
	zone, err := time.LoadLocation(zoneName)
	require.NoError(t, err)
	p, err := pattern.Compile(text, zone)
	require.NoError(t, err)
	return p
}

func nameOfType(t testing.TB, eventType string) string {
	var builder event.Builder
	builder.Begin(event.RandomID(newYearsEve), eventType)
	return string(compile(t, "%{type}", "UTC").Append(nil, builder.Finish()))
}

func TestAppend(t *testing.T) {
	e := adopt(t, newYearsEve, `{"hostname":"web-1.example","n":7,"list":["a","b"],"fields":{"app":"shop"},"none":null}`)
	for _, c := range []struct{ text, zone, want string }{
		{"logstash-%{type}-%{+YYYY.MM.dd}", "UTC", "logstash-web-2024.12.31"},
		{"logstash-%{type}-%{+YYYY.MM.dd}", "Asia/Shanghai", "logstash-web-2025.01.01"},
		{"/Logs/%{+yyyy/MM}/%{+YYMMdd-HHmm}.json", "Asia/Kathmandu", "/Logs/2024/12/241231-2215.json"},
		{"%{+xxxx.ww}", "UTC", "2025.01"},
		{"100% plain}", "UTC", "100% plain}"},
		{"%{hostname}/%{n}/%{list}", "UTC", "web-1.example/7/a"},
		{"%{[type]}-%{[fields][app]}", "UTC", "web-shop"},
		{"%{absent} %{none} %{fields} %{[n][x]}", "UTC", "unknown unknown unknown unknown"},
	} {
		assert.Equal(t, "> "+c.want, string(compile(t, c.text, c.zone).Append([]byte("> "), e)))
	}
}

func TestAppendWildcard(t *testing.T) {
	p := compile(t, "logstash-%{type}-%{+YYYY.MM.dd}", "UTC")
	assert.Equal(t, "logstash-web-*", string(p.AppendWildcard(nil, adopt(t, newYearsEve, `{}`))))
}

func TestDatesFollowEachEventAcrossDaylightSaving(t *testing.T) {
	zone, err := time.LoadLocation("Australia/Lord_Howe")
	require.NoError(t, err)
	p := compile(t, "%{+YYYY.MM.dd HH:mm}", zone.String())
	var group sync.WaitGroup
	for _, start := range []time.Time{time.Date(2025, 4, 5, 0, 0, 0, 0, zone), time.Date(2025, 10, 4, 0, 0, 0, 0, zone)} {
		group.Go(func() {
			for at := start; at.Sub(start) < 48*time.Hour; at = at.Add(41 * time.Second) {
				assert.Equal(t, at.Format("2006.01.02 15:04"), string(p.Append(nil, adopt(t, at, `{}`))))
			}
		})
	}
	group.Wait()
}

func TestCompileRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                "empty",
		"a-%{type":        "no closing }",
		"%{}":             "write a field like",
		"%{{yyyy.MM.dd}}": "write a field like",
		"%{+}":            "date is empty",
		"%{+YYYY.MM.DD}":  `"DD" is no part of a date`,
		"%{+YYY}":         `"YYY" is no part of a date`,
		"%{+YYYY.ww}":     "use xxxx with ww",
		"%{@timestamp}":   "write a date like",
		"%{[page]}":       "visitors choose the value of page",
	} {
		_, err := pattern.Compile(text, nil)
		assert.ErrorContains(t, err, want, text)
	}
	for name := range strings.FieldsSeq("arg_t cookie_uid ua_os site page source url http_host referer agent xff clientip visitor message event_id") {
		_, err := pattern.Compile("x-%{"+name+"}", nil)
		assert.ErrorContains(t, err, "visitors choose the value of "+name)
	}
}

func TestValuesBecomeOneSafeSegment(t *testing.T) {
	for value, want := range map[string]string{
		"../../etc/passwd": "etc_passwd",
		`C:\Logs\App`:      "c__logs_app",
		"..":               "unknown",
		".kibana":          "kibana",
		"_all":             "all",
		"a..b.":            "a._b_",
		"a*,b #1\n":        "a__b__1_",
		"NUL":              "nul_",
		"com1.txt":         "com1_.txt",
		"订单É":              "订单é",
	} {
		assert.Equal(t, want, nameOfType(t, value))
	}
	long := strings.Repeat("首", 100)
	assert.NotEqual(t, nameOfType(t, long+"a"), nameOfType(t, long+"b"))
}

func FuzzValue(f *testing.F) {
	for _, seed := range []string{"", "web", "../x", "\xff.", "con." + strings.Repeat("a", 60), strings.Repeat("首.", 40)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		name := nameOfType(t, value)
		assert.True(t, filepath.IsLocal(name) && utf8.ValidString(name), name)
		assert.LessOrEqual(t, len(name), 64)
		assert.NotRegexp(t, `^[-_+.]|\.\.|\.$|[\x00- A-Z\\/*?"<>|,#:]`, name)
	})
}

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{"a-%{type}-%{+YYYY.MM.dd}", "%{[a][b]}", "%{+xxxx.ww", "%{[}"} {
		f.Add(seed)
	}
	e := adopt(f, newYearsEve, `{"a":{"b":[1]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := pattern.Compile(text, nil); err == nil {
			assert.NotEmpty(t, p.Append(nil, e))
		}
	})
}

func TestAppendDoesNotAllocate(t *testing.T) {
	p, e := compile(t, "%{type}-%{hostname}-%{+YYYY.MM.dd}", "Asia/Shanghai"), adopt(t, newYearsEve, `{"hostname":"Web-1"}`)
	name := p.Append(nil, e)
	assert.Zero(t, testing.AllocsPerRun(100, func() { name = p.Append(name[:0], e) }))
}

func BenchmarkAppend(b *testing.B) {
	p, e := compile(b, "logstash-%{type}-%{+YYYY.MM.dd}", "Asia/Shanghai"), adopt(b, newYearsEve, `{}`)
	var name []byte
	for b.Loop() {
		name = p.Append(name[:0], e)
	}
}
