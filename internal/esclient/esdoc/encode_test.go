package esdoc

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
)

func testSchema() *Schema {
	var schema Schema
	schema.Add(OwnFields(false))
	schema.Add(Properties{"a": Keyword(), "o.k": Keyword(), "whole": {Type: "integer"}, "bare": {Type: "keyword"}})
	return &schema
}

func adopt(object string) (event.Event, error) {
	var builder event.Builder
	if err := builder.Adopt([]byte(object), event.Arrival{Time: time.Unix(1e9, 0), Type: "web"}); err != nil {
		return event.Event{}, err
	}
	return builder.Finish(), nil
}

func members(t *testing.T, object []byte) (all map[string]json.RawMessage) {
	t.Helper()
	require.NoError(t, json.Unmarshal(object, &all))
	return all
}

func TestDocument(t *testing.T) {
	for _, test := range []struct {
		event, document string
		unmapped        []string
	}{
		{`{"a":["x",1,null],"o":{"k":true},"arg_ht":"12"}`, `{"a":["x",1,null],"o":{"k":true},"arg_ht":"12"}`, nil},
		{`{"b":"x\"y"}`, `{"overflow":["b=x\"y"],"overflow_source":"{\"b\":\"x\\\"y\"}"}`, []string{"b"}},
		{`{"o":{"k":1,"j":2}}`, `{"o":{"k":1},"overflow":["o.j=2"],"overflow_source":"{\"o\":{\"k\":1,\"j\":2}}"}`, []string{"o.j"}},
		{`{"o":"text"}`, `{"overflow":["o=text"],"overflow_source":"{\"o\":\"text\"}"}`, nil},
		{`{"arg_ht":["1","2"]}`, `{"arg_ht":["1"],"overflow":["arg_ht=2"],"overflow_source":"{\"arg_ht\":[\"1\",\"2\"]}"}`, nil},
		{`{"arg_ht":"14400000"}`, `{"overflow":["arg_ht=14400000"],"overflow_source":"{\"arg_ht\":\"14400000\"}"}`, nil},
		{`{"whole":1.5}`, `{"overflow":["whole=1.5"],"overflow_source":"{\"whole\":1.5}"}`, nil},
		{`{"b":{}}`, `{"overflow_source":"{\"b\":{}}"}`, nil},
		{`{"arg_t":["event","pageview"]}`, `{"arg_t":["event","pageview"],"first_arg_t":"event"}`, nil},
	} {
		e, err := adopt(test.event)
		require.NoError(t, err)
		var encoder Encoder
		document := members(t, encoder.Append(nil, e, testSchema()))
		for _, name := range []string{event.TimeField, event.IDField, event.TypeField} {
			assert.EqualValues(t, e.Get(name), document[name])
			delete(document, name)
		}
		assert.Equal(t, members(t, []byte(test.document)), document)
		assert.ElementsMatch(t, test.unmapped, encoder.Unmapped, test.event)
	}
}

func TestOverflowGrowsNoFasterThanTheEvent(t *testing.T) {
	e, err := adopt(fmt.Sprintf(`{%q:[%s1]}`, strings.Repeat("n", 50_000), strings.Repeat("1,", 200_000)))
	require.NoError(t, err)
	document := new(Encoder).Append(nil, e, testSchema())
	assert.Less(t, len(document), 3*len(e.JSON)+overflowSlack)
	restored, err := Restore(document)
	require.NoError(t, err)
	assert.Equal(t, e.JSON, restored)
}

func TestRestoreKeepsAnotherProductsDocument(t *testing.T) {
	restored, err := Restore([]byte(`{"message":"m","overflow":"hidden"}`))
	require.NoError(t, err)
	assert.JSONEq(t, `{"message":"m","overflow":"hidden"}`, string(restored))
	_, err = Restore([]byte(`{"overflow_source":7}`))
	assert.ErrorContains(t, err, OverflowSource)
}

func FuzzEventComesBackWhole(f *testing.F) {
	for _, seed := range []string{
		`{"a":"x","b":[1,{"c":null}],"o":{"k":[[]],"":{}},"o.k":2}`,
		`{"arg_t":[{"a":1},"x"],"arg_ht":["NaN",".5"],"size":1e999,"whole":"007"}`,
		`{"overflow":["x"],"overflow_source":"{}","first_arg_t":"y","arg_t":["a","b"]}`,
		`{"é\n":"\ud83d\ude00\\","` + strings.Repeat("首", 100) + `":1}`,
		`{"a":"` + strings.Repeat("😀", MaxKeyword/2+1) + `","bare":"` + strings.Repeat("x", MaxKeyword+1) + `"}`,
	} {
		f.Add(seed)
	}
	schema := testSchema()
	f.Fuzz(func(t *testing.T, object string) {
		_, _ = Restore([]byte(object)) // must not panic
		e, err := adopt(object)
		if err != nil {
			return
		}
		document := new(Encoder).Append(nil, e, schema)
		require.True(t, utf8.Valid(document))
		require.NotContains(t, string(document), "\n")
		for name := range members(t, document) {
			require.True(t, schema.Has(name), "%q is not mapped", name)
		}
		restored, err := Restore(document)
		require.NoError(t, err)
		require.Equal(t, members(t, e.JSON), members(t, restored))
	})
}
