package route

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/alogd/alogd/event"
)

const catchAll = "¶<match **>¶to out¶</match>"

// mistakes maps a routes file to the start of its error, after the file's name.
func mistakes() map[string]string {
	return map[string]string{
		"<match a>¶relabel @archiv¶</match>¶@archive:" + catchAll:                `:2: the routes do not define the label @archiv: did you mean "@archive"`,
		"<match a>¶retag b@gone¶</match>":                                        ":2: the routes do not define the label @gone",
		"<match a>¶retag b¶</match>¶<match b>¶retag a¶</match>":                  ":5: routing loop",
		"<match a.**>¶retag a.again¶</match>":                                    ":2: routing loop",
		"<match a.*>¶relabel @x¶</match>¶@x:¶<match *.b>¶relabel @ROOT¶</match>": `:2: routing loop: the tag "a.b"`,
		"¶include routes.conf":                                                   ":2: include cycle",
		"include missing.conf":                                                   ":1: stat ",
		"<match a>¶to x":                                                         ":1: <match a> is not closed",
		"<match a>¶to x¶<match b>¶to y¶</match>":                                 ":3: <match b> stands inside the <match> of line 1",
		"</match>":                                      ":1: </match> closes nothing",
		"<match a> to x </match>":                       ":1: a directive stands alone",
		"<match a>¶</match>":                            ":1: the match does nothing",
		"<match a>¶to x¶drop¶</match>":                  ":3: a match does one thing",
		"<match a>¶@type file¶</match>":                 ":2: outputs are not set in the routes",
		"<match a>¶relable @x¶</match>":                 `:2: unknown action "relable": did you mean "relabel"`,
		"<match a>¶retag b.*¶</match>":                  `:2: "b.*" is no tag`,
		"<match a@count_*>¶drop¶</match>":               `:1: pattern a@count_*: "@count_*" is no label`,
		"<label @*>¶</label>":                           `:1: "@*" is no label`,
		"<@a>¶<@b>¶</@b>¶</@a>":                         ":2: labels do not nest",
		"@a:¶<match x@b>¶drop¶</match>":                 ":2: pattern x@b stands in the section of @a",
		"<match {a, b}>¶drop¶</match>":                  ":1: pattern {a,: a brace is not closed",
		"<match a,b>¶drop¶</match>":                     ":1: pattern a,b: , stands outside braces",
		"<match /(?!a).*/>¶drop¶</match>":               ":1: pattern /(?!a).*/: look-ahead is not supported",
		"<match /a)|(b/>¶drop¶</match>":                 ":1: pattern /a)|(b/: error parsing regexp",
		"<source>¶</source>":                            ":1: inputs are not set in the routes",
		"to x":                                          `:1: "to" stands outside a rule`,
		"<filter a>¶source x¶</filter>":                 ":1: the filter needs its type",
		"<filter a>¶@type grok¶</filter>":               `:2: no filter has the type "grok"`,
		"<filter a>¶@type kv¶prefx a¶</filter>":         `:3: unknown setting "prefx"`,
		"<filter a>¶@type kv¶field_split \"&¶</filter>": ":3: a quote is not closed",
		"<filter a>¶@type mutate¶add a \xe9¶</filter>":  ":3: the line is not UTF-8",
		"<filter a>¶@type mutate¶remove type¶</filter>": ":3: a filter cannot change type",
		"# nothing": " has no <match>",
	}
}

func TestMistakesNameTheirFileAndLine(t *testing.T) {
	for text, want := range mistakes() {
		_, err := load(t, text)
		assert.ErrorContains(t, err, "routes.conf"+want, text)
	}
	_, err := load(t, "include a.conf", "a.conf", "include sub/b.conf", "sub/b.conf", "¶¶include ../a.conf")
	assert.ErrorContains(t, err, "b.conf:3: include cycle")
	err = mustLoad(t, "<match a>¶to store¶</match>¶<match b>¶to stor¶</match>").CheckOutputs([]string{"store"})
	assert.ErrorContains(t, err, `routes.conf:5: no output is named "stor": did you mean "store"`)
}

func TestLabelsMayHandOverToEachOtherIfNoTagGoesRound(t *testing.T) {
	table := mustLoad(t, "<match a>¶relabel @x¶</match>¶<match b>¶to out¶</match>¶@x:¶<match b>¶relabel @ROOT¶</match>¶<match a>¶retag b¶</match>")
	assert.Equal(t, "out", fateOf(table, "a", ""))
	assert.Len(t, table.Follow("a", "").Explain(), 4)
}

func TestRulesThatCanNeverApplyAreWarnedOf(t *testing.T) {
	match := func(patterns string) string { return "<match " + patterns + ">¶drop¶</match>¶" }
	const grep = "<filter a.b>¶@type grep¶regexp f /x/¶</filter>¶"
	for text, want := range map[string]string{
		match("a.**") + match("a.b"):                    "routes.conf:4: <match a.b> can never match",
		match("a") + match("b.*") + match("{a,b.c}"):    "routes.conf:7: <match {a,b.c}> can never match",
		match(`/a\.\d+/`) + match("a.{1,22}"):           "routes.conf:4: <match a.{1,22}> can never match",
		match("a.*") + grep + match("**"):               "routes.conf:4: <filter a.b> can never apply",
		match("a.b") + match("a.*") + match("a.**"):     "",
		grep + match("a.*") + "@other:¶" + match("a.b"): "",
	} {
		warnings := mustLoad(t, text).Warnings
		if want == "" {
			assert.Empty(t, warnings, text)
		} else if assert.Len(t, warnings, 1, text) {
			assert.Contains(t, warnings[0], want)
		}
	}
}

func TestIncludesAreReadInOrderFromTheFolderOfTheirFile(t *testing.T) {
	table := mustLoad(t, "include routes.d/*.conf¶include none.d/*.conf",
		"routes.d/20.conf", "include ../rest.inc", "routes.d/10.conf", "<match a>¶to first¶</match>", "rest.inc", "<match **>¶to rest¶</match>")
	assert.Equal(t, []string{"first", "rest"}, []string{fateOf(table, "a", ""), fateOf(table, "b", "")})
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const clean = "<match a>\nrelabel @X\n</match>\n@X:\n<match a>\nto one two\n</match>\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, text := range []string{
		"\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), utf16, strings.ReplaceAll(clean, "\n", "\r"), strings.TrimSpace(clean),
		strings.ReplaceAll(clean, "\n", " \t# caf\xe9 <b>\n\n\t"), strings.ReplaceAll(clean, " ", "\t"),
		strings.NewReplacer("match", "MATCH", "to one two", "To one, two").Replace(clean),
	} {
		assert.Equal(t, "one two", fateOf(mustLoad(t, text), "a", ""), "%q", text)
	}
}

func FuzzLoad(f *testing.F) {
	for text := range mistakes() {
		f.Add(text, "a.b")
	}
	f.Add(filteringRoutes, "app")
	f.Add("<match {a,b}.** /c+/>¶retag d@x¶</match>¶<@x>¶<match>¶to one, two # both¶</match>¶</@x>", "a.b")
	f.Fuzz(func(t *testing.T, text, tag string) {
		if strings.Contains(strings.ToLower(strings.ReplaceAll(text, "\x00", "")), "nclude") {
			return // it could name any file on the machine
		}
		table, err := load(t, text)
		if err != nil {
			require.Contains(t, err.Error(), string(filepath.Separator)+"routes.conf")
			return
		}
		result := newRouter(t, table).Route(new(event.Builder), newEvent(t, tag, `{"message":"a=1 b=2","args":"n=x"}`))
		if result.Event.JSON != nil { // it was not dropped
			require.True(t, json.Valid(result.Event.JSON), "%s", result.Event.JSON)
		}
	})
}
