package redisconn

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
)

var arrival = event.Arrival{Time: time.UnixMilli(1735689600000), Type: "log"}

func adopt(object, tag, label string) (event.Event, error) {
	var builder event.Builder
	if err := builder.Adopt([]byte(object), arrival); err != nil {
		return event.Event{}, err
	}
	e := builder.Finish()
	e.Tag, e.Label = tag, label
	return e, nil
}

func TestAnOrdinaryElementIsExactlyTheEvent(t *testing.T) {
	for object, tag := range map[string]string{
		`{"type":"web","arg_t":"pageview"}`: "web.pageview",
		`{"type":"web","arg_t":"custom"}`:   "web.other",
		`{"message":"about @metadata"}`:     "log",
		`{"@metadata":{"beat":"filebeat"}}`: "log",
	} {
		e, err := adopt(object, tag, "")
		require.NoError(t, err)
		assert.Equal(t, string(e.JSON), string(Element(e)))
		decoded, err := new(Decoder).Decode(e.JSON, arrival)
		require.NoError(t, err)
		assert.Equal(t, e, decoded)
	}
}

func TestRoutingNamesGoIntoMetadata(t *testing.T) {
	e, err := adopt(`{"a":1}`, "app.db", "@AUDIT")
	require.NoError(t, err)
	want := strings.TrimSuffix(string(e.JSON), "}") + `,"@metadata":{"alogd_v1":{"tag":"app.db","label":"@AUDIT"}}}`
	assert.Equal(t, want, string(Element(e)))
}

func FuzzElementRoundTrip(f *testing.F) {
	f.Add(`{"a":1}`, `q"\`+"\n", "")
	f.Add(`{"type":"web","arg_t":"event"}`, "web.event", "@ERROR")
	f.Add(`{"a":"x,y","@metadata":{"beat":"filebeat","n":[1,2]},"z":2}`, "app", "")
	f.Add(`{"@metadata":null}`, "app", "")
	f.Add(`{"@metadata":{"alogd_v1":{"tag":"forged","own":1}}}`, "log", "")
	f.Add(`{"nested":{"@metadata":1}}`, "app", "")
	f.Fuzz(func(t *testing.T, object, tag, label string) {
		e, err := adopt(object, tag, label)
		if err != nil || tag == "" || !utf8.ValidString(tag) || !utf8.ValidString(label) {
			t.Skip()
		}
		element := Element(e)
		fields, err := event.AppendFields(nil, element)
		require.NoError(t, err)
		require.Len(t, members(t, element), len(fields), "a key is repeated")

		decoded, err := new(Decoder).Decode(element, arrival)
		require.NoError(t, err)
		assert.Equal(t, members(t, e.JSON), members(t, decoded.JSON))
		assert.Equal(t, []string{tag, label}, []string{decoded.Tag, decoded.Label})
	})
}

func members(t *testing.T, object []byte) (members map[string]json.RawMessage) {
	require.NoError(t, json.Unmarshal(object, &members))
	return members
}

func FuzzDecode(f *testing.F) {
	for _, element := range []string{``, `{`, `{"@metadata":{"alogd_v1":{"tag":"`, `{"@metadata":{"alogd_v1":{"tag":7,"own":{]}}}`, `{"@metadata":{"alogd_v1":1}}`} {
		f.Add([]byte(element))
	}
	f.Fuzz(func(t *testing.T, element []byte) {
		if e, err := new(Decoder).Decode(element, arrival); err == nil {
			assert.True(t, json.Valid(e.JSON) && utf8.Valid(e.JSON), "%q", e.JSON)
		}
	})
}
