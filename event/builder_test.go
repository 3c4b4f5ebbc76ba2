package event

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	gojson "github.com/goccy/go-json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var someTime = time.Date(2025, 1, 2, 3, 4, 5, 678e6, time.UTC)

// decoded checks all that a Builder promises of an event, with the standard library as the judge.
func decoded(t testing.TB, e Event) map[string]any {
	t.Helper()
	require.True(t, utf8.Valid(e.JSON), "%q", e.JSON)
	require.NotContains(t, string(e.JSON), "\n")
	require.True(t, HasHeader(e.JSON), "%s", e.JSON)
	object, err := decodeStandard(e.JSON)
	require.NoError(t, err, "%s", e.JSON)
	fields, err := AppendFields(nil, e.JSON)
	require.NoError(t, err)
	require.Len(t, object, len(fields), "a key stands twice in %s", e.JSON)
	return object
}

func decodeStandard(text []byte) (object map[string]any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return object, decoder.Decode(&object)
}

func TestAnEventBeginsWithItsTimeIDAndType(t *testing.T) {
	var b Builder
	id := NewID(someTime, []byte("seed"))
	b.Begin(id, `a "type"`)
	b.AddInt("n", -3)
	b.AddStrings("none", nil)
	b.AddStrings("tags", []string{"a", "b"})
	b.PutNumber(NewKey("size"), []byte("43"))
	b.PutNumber(NewKey("bad"), []byte("NaN"))
	e := b.Finish()
	assert.Equal(t, `{"@timestamp":"2025-01-02T03:04:05.678Z","event_id":"`+id.String()+`","type":"a \"type\"","n":-3,"tags":["a","b"],"size":43}`, string(e.JSON))
	assert.Equal(t, id, e.ID())
	assert.Equal(t, someTime, e.Time())
	assert.Equal(t, `a "type"`, string(e.Type()))
	assert.Equal(t, "43", string(e.Get("size")))
	assert.Nil(t, e.Get("bad"))
}

func TestARepeatedNameGivesOneFlatList(t *testing.T) {
	for _, others := range []int{0, 1000} {
		var b Builder
		b.Begin(RandomID(someTime), "log")
		b.AddString("a", "1")
		for i := range others {
			b.AddString(fmt.Sprint("other", i), "x")
		}
		b.AddStrings("a", []string{"2", "3"})
		b.PutString(NewKey("a"), "4")
		b.AddString("\xff", "5")
		b.AddString("\xfe", "6")
		object := decoded(t, b.Finish())
		assert.Equal(t, []any{"1", "2", "3", "4"}, object["a"])
		assert.Equal(t, []any{"5", "6"}, object["\uFFFD"])
		assert.Len(t, object, others+5)
	}
}

func TestTheFixedFieldsCannotBeReplaced(t *testing.T) {
	var b Builder
	b.Begin(RandomID(someTime), "log")
	b.AddString(TimeField, "then")
	b.PutString(NewKey(IDField), "mine")
	b.AddString(TypeField, "other")
	object := decoded(t, b.Finish())
	assert.Subset(t, object, map[string]any{"type": "log", "source_timestamp": "then", "source_event_id": "mine", "source_type": "other"})
}

func TestAnUnfinishedEventIsDropped(t *testing.T) {
	var b Builder
	b.Begin(RandomID(someTime), "first")
	require.Error(t, b.AddJSON("bad", Value(`[1,`)))
	b.Begin(RandomID(someTime), "second")
	assert.Len(t, decoded(t, b.Finish()), 3)
}

func TestNestingIsLimited(t *testing.T) {
	nested := func(levels int) Value {
		return Value(strings.Repeat(`{"a":[`, levels/2) + strings.Repeat(`]}`, levels/2))
	}
	require.NoError(t, CheckJSON(nested(32), 32))
	require.ErrorIs(t, CheckJSON(nested(34), 32), ErrTooDeep)
	require.ErrorIs(t, CheckJSON(nested(200_000), 32), ErrTooDeep)
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"", "plain and longer than a word", `"\`, "\x00\x1f\x7f\n\t", "首\xe9页\xf0\x9f", `{"a":"b","c":"0123456789"}`, "\u2028"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		var b Builder
		b.Begin(RandomID(someTime), "log")
		b.AddPrefixed("arg_", []byte(name), []byte(text))
		e := b.Finish()
		name, text = "arg_"+string([]rune(name)), string([]rune(text))
		assert.Equal(t, text, decoded(t, e)[name])
		assert.Equal(t, text, string(e.Get(name).Text(nil)))
	})
}

// Whatever the standard library reads, the builder and goccy/go-json must read alike.
// Whatever else the builder accepts, it must turn into valid JSON.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` { "a" : [ 1 , -0.5e+3 , true , null , { } , [ ] ] } `, `{"a":"\ud83d\ude00\ud83d\/\b"}`, `{"a":{"b":1,"b":[2]}}`,
		"{\"a\":\"\xff\n\"}", `{"a":"\x41\q"}`, `{"a":01}`, `{"a":1}x`, `{"\u0061":"\\"}`, `{"a":[}`, `{"a":"`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var b Builder
		b.Begin(RandomID(someTime), "log")
		text = bytes.Trim(text, " \t\r\n")
		err := b.AddJSON("value", text)
		want, wantErr := decodeStandard(text)
		comparable := wantErr == nil && json.Valid(text) && bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) < DefaultMaxDepth
		if err != nil {
			require.False(t, comparable, "refused valid JSON: %v", err)
			return
		}
		e := b.Finish()
		got := decoded(t, e)
		var other map[string]any
		decoder := gojson.NewDecoder(bytes.NewReader(e.JSON))
		decoder.UseNumber()
		if decoder.Decode(&other) == nil {
			assert.Equal(t, got, other)
		}
		if comparable && want != nil && !repeatsAName(text) {
			assert.Equal(t, want, got["value"])
		}
	})
}

// repeatsAName reports whether the standard library drops a member of text, which the builder keeps.
func repeatsAName(text []byte) bool {
	object, _ := decodeStandard(text)
	again, _ := json.Marshal(object)
	tokens := func(text []byte) (count int) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		for decoder.UseNumber(); ; count++ {
			if _, err := decoder.Token(); err != nil {
				return count
			}
		}
	}
	return tokens(again) != tokens(text)
}

func TestAnObjectOfTooManyFieldsIsRefused(t *testing.T) {
	var b Builder
	b.Begin(RandomID(someTime), "web")
	own := strings.TrimSuffix(string(b.Finish().JSON), "}")
	most := strings.Repeat(`,"a":1`, MaxFields-1) + "}"
	for _, object := range []string{own + most, `{"b":1,"c":1` + most, `{"nested":[{"b":1,"c":1` + most + `]}`} {
		assert.ErrorIs(t, b.Adopt([]byte(object), Arrival{Time: someTime}), ErrTooManyFields)
	}
	require.NoError(t, b.Adopt([]byte(`{"b":1`+most), Arrival{Time: someTime}))
	assert.Len(t, decoded(t, b.Finish())["a"], MaxFields-1)
}
