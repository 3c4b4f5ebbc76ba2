package nginxlog_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/alogd/alogd/event"
)

const combinedLine = `203.0.113.9 - - [01/Jan/2025:00:30:00 +0800] "GET /t.gif?t=pageview&page=%2Fcart HTTP/1.1" 200 43 "https://shop.example/" "A\x22B"` + "\n"

func TestFieldsAsNginxWritesThem(t *testing.T) {
	for _, c := range []struct {
		member, field string
		want          any
	}{
		{`"agent":"A\x5CB \x22x\x22 \xE9\xA6\x96"`, "agent", `A\B "x" 首`},
		{`"agent":"C:\\x41"`, "agent", `C:\x41`},
		{`"upstreamtime":"0.010, - : 0.250"`, "upstreamtime", []any{0.01, 0.25}},
		{`"upstreamtime":"-"`, "upstreamtime", nil},
		{`"args":"-"`, "arg_-", nil},
		{`"cookies":""`, "cookies", nil},
		{`"size":-`, "size", nil},
		{`"size": 43`, "size", 43.0},
		{`"args": "t=pageview"`, "arg_t", "pageview"},
		{`"scheme":"https"`, "scheme", "https"},
		{`"refferer":"/a"`, "refferer", "/a"},
		{`"status":"200"`, "@timestamp", "2024-12-31T16:30:00.000Z"},
	} {
		got := importText(t, line(c.member))
		require.Len(t, got.events, 1, "%s: %v %v", c.member, got.err, got.rejected)
		assert.Equal(t, c.want, decode(t, got.events[0])[c.field], c.member)
	}
}

func TestARawByteCostsNoLine(t *testing.T) {
	got := importText(t, line()+line("\"agent\":\"caf\xE9\"")+line())
	require.Len(t, got.events, 3)
	assert.True(t, utf8.ValidString(strings.Join(got.events, "")))
	assert.Contains(t, decode(t, got.events[1])["agent"], "caf")
}

func TestFilesAsPeopleSaveThemGiveTheSameEvents(t *testing.T) {
	for _, clean := range []string{numbered(3), strings.Repeat(combinedLine, 3)} {
		want := importText(t, clean).events
		require.Len(t, want, 3)
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		require.NoError(t, err)
		for name, content := range map[string]string{
			"BOM":              "\uFEFF" + clean,
			"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
			"blank lines":      "\n" + strings.ReplaceAll(clean, "\n", "\n \n\n"),
			"no final newline": strings.TrimSpace(clean),
			"UTF-16":           wide,
			"gzip":             gzipped(clean),
			"gzip in two":      gzipped(clean[:50]) + gzipped(clean[50:]),
		} {
			got := readAll(t, open(t, nil, []string{write(t, "any name.txt", content)}))
			assert.Equal(t, imported{events: want, progress: got.progress}, got, name)
		}
	}
}

func TestTheCombinedFormatGivesTheEventOfTheJSONLine(t *testing.T) {
	got := importText(t, combinedLine+line(`"args":"t=pageview&page=%2Fcart","status":"200","size":43,"referer":"https://shop.example/","agent":"A\"B"`))
	require.Len(t, got.events, 2)
	combined, json := decode(t, got.events[0]), decode(t, got.events[1])
	combined["event_id"] = json["event_id"]
	assert.Equal(t, json, combined)
	assert.Equal(t, "/cart", combined["page"])
}

func TestABadLineIsRejectedByLocationAndTheRestGoesOn(t *testing.T) {
	got := importText(t, "secret words\n\n"+line()+`{"cookies":"secret`+"\n"+line(`"args":"secret`+strings.Repeat("x", int(maxLine))+`"`)+line())
	require.NoError(t, got.err)
	assert.Len(t, got.events, 2)
	require.Len(t, got.rejected, 3)
	assert.Regexp(t, `^access.log:1: .*access line`, got.rejected[0])
	assert.Regexp(t, `^access.log:4: .*JSON`, got.rejected[1])
	assert.Regexp(t, `^access.log:5: .*raise limits.line`, got.rejected[2])
	assert.NotContains(t, strings.Join(got.rejected, ""), "secret")
}

func TestIDs(t *testing.T) {
	ids := func(content string) (ids []any) {
		for _, e := range importText(t, content).events {
			ids = append(ids, decode(t, e)["event_id"])
		}
		return ids
	}
	twice := ids(line() + line())
	assert.NotEqual(t, twice[0], twice[1], "identical lines are two events")
	assert.Equal(t, twice, ids(line() + line() + line())[:2], "a log that has grown keeps its ids")
	assert.NotEqual(t, ids(line(`"n":1`) + line())[1], ids(line(`"n":2`) + line())[1], "another log has others")

	const requestID = `"request_id":"1735662600.123-0123456789abcdef0123456789abcdef"`
	assert.Equal(t, ids(line(requestID))[0], ids(line() + line(requestID, `"size":1`))[1], "a request id holds anywhere")
}

func FuzzEveryLineBecomesAnEventOrIsRejected(f *testing.F) {
	f.Add(combinedLine)
	f.Add(line(`"args":"a=%u9996&a=%ff&.=1","cookies":"sid=0123456789abcdef; c={\x22a\x22}","upstreamtime":"1, -","x":[{}],"size":-`))
	f.Add(`{"@timestamp":"2025-01-01T00:00:00.000Z","event_id":"x","type":"web"}`)
	f.Fuzz(func(t *testing.T, text string) {
		got := readAll(t, open(t, strings.NewReader(line()+text), []string{"-"}))
		require.NoError(t, got.err)
		assert.EqualValues(t, got.progress.Lines, len(got.events)+len(got.rejected))
		for _, e := range got.events {
			fields, err := event.AppendFields(nil, []byte(e))
			require.NoError(t, err)
			assert.Len(t, decode(t, e), len(fields), "a key twice in %s", e)
			assert.True(t, utf8.ValidString(e) && !strings.Contains(e, "\n"), e)
		}
	})
}
