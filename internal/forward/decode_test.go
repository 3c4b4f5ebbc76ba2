package forward

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/inbound"
	"github.com/alogd/alogd/internal/inbound/inboundtest"
	"github.com/alogd/alogd/internal/units"
)

type (
	list   = []any
	object = map[string]any
)

const (
	seconds = 1740823200 // 2025-03-01T10:00:00Z
	// withNanos is the same second and 123,456,789 ns.
	withNanos = "\x67\xc2\xda\xa0\x07\x5b\xcd\x15"
)

// raw is a value that is already encoded.
func raw(encoded string) *msgp.Raw { r := msgp.Raw(encoded); return &r }

func pack(values ...any) (b []byte) {
	for _, value := range values {
		var err error
		if b, err = msgp.AppendIntf(b, value); err != nil {
			panic(err)
		}
	}
	return b
}

func entry(n any) list { return list{seconds, object{"n": n}} }

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write(data)
	w.Close()
	return b.Bytes()
}

func newWindow() *inbound.Window {
	options := inbound.DefaultOptions()
	options.MaxWindowSize, options.MaxEventSize, options.MaxDepth = units.MiB, 200*units.KiB, 4
	return inbound.NewWindow(options)
}

func decode(data []byte) (*inbound.Window, error) {
	w := newWindow()
	return w, Decode(bufio.NewReader(bytes.NewReader(data)), w)
}

func modes() map[string][]byte {
	a, b := pack(entry("a")), pack(entry("b"))
	both := slices.Concat(a, b)
	encoder, _ := zstd.NewWriter(nil)
	return map[string][]byte{
		"Forward":           pack(list{"app", list{entry("a"), entry("b")}, object{"chunk": "id"}}),
		"PackedForward bin": pack(list{"app", both, object{"chunk": "id", "size": 2, "other": list{1}}}),
		"PackedForward str": pack(list{[]byte("app"), string(both), object{"chunk": "id", "compressed": "text"}}),
		"gzip members":      pack(list{"app", append(gzipped(a), gzipped(b)...), object{"chunk": "id", "compressed": "gzip"}}),
		"zstd":              pack(list{"app", encoder.EncodeAll(both, nil), object{"chunk": "id", "compressed": "zstd"}}),
		"Message":           pack(list{"app", seconds, object{"n": "a"}, nil}, list{"app", seconds, object{"n": "b"}, object{"chunk": "id"}}),
	}
}

func TestEveryModeWholeOrByteByByte(t *testing.T) {
	for name, data := range modes() {
		for _, from := range []io.Reader{bytes.NewReader(data), iotest.OneByteReader(bytes.NewReader(data))} {
			r, w := bufio.NewReader(from), newWindow()
			for len(w.Ack) == 0 {
				require.NoError(t, Decode(r, w), name)
			}
			require.Equal(t, []string{"a", "b"}, inboundtest.Texts(w.Events, "n"), name)
			assert.Equal(t, "app", w.Events[1].Tag, name)
			assert.EqualValues(t, seconds, w.Events[1].Time().Unix(), name)
			assert.Equal(t, pack(object{"ack": "id"}), w.Ack, name)
		}
	}
}

func TestChunkNameIsEchoedExactly(t *testing.T) {
	for _, name := range []any{[]byte{0, 0xff}, "a==\n", 7} {
		w, err := decode(pack(list{"app", list{}, object{"chunk": name}}))
		require.NoError(t, err)
		assert.Equal(t, pack(object{"ack": name}), w.Ack)
	}
}

func TestARecordOfTooManyFieldsIsUnreadable(t *testing.T) {
	const fields = event.MaxFields + 1
	record := raw(string(msgp.AppendMapHeader(nil, fields)) + strings.Repeat("\xa0\x01", fields))
	w := inbound.NewWindow(inbound.DefaultOptions())
	require.NoError(t, Decode(bufio.NewReader(bytes.NewReader(pack(list{"app", seconds, record}))), w))
	require.Len(t, w.Unreadable, 1)
	assert.ErrorIs(t, w.Unreadable[0].Err, event.ErrTooManyFields)
}

func TestEveryTimeEncoding(t *testing.T) {
	const whole, fraction = "2025-03-01T10:00:00.000Z", "2025-03-01T10:00:00.123Z"
	for _, c := range []struct {
		when any
		want string
	}{
		{int64(seconds), whole},
		{uint64(seconds), whole},
		{seconds + 0.123, fraction},
		{raw(eventTimeFixed + withNanos), fraction},
		{raw(eventTimeSized + withNanos), fraction},
		{list{raw(eventTimeFixed + withNanos), object{}}, fraction},
		{list{seconds, object{}}, whole},
		{0, ""},
		{nil, ""},
	} {
		for _, message := range []list{{"app", c.when, object{}}, {"app", list{list{c.when, object{}}}}} {
			w, err := decode(pack(message))
			require.NoError(t, err)
			require.Len(t, w.Events, 1, "%v", message)
			if c.want == "" {
				assert.WithinDuration(t, time.Now(), w.Events[0].Time(), time.Minute)
			} else {
				assert.Equal(t, c.want, w.Events[0].Time().Format(event.TimeLayout))
			}
			assert.Empty(t, w.Ack)
		}
	}
}

func TestValuesThatJSONLacks(t *testing.T) {
	for want, value := range map[string]any{
		`"a\u0000` + "\ufffd" + `"`:        []byte("a\x00\xff"),
		`["NaN","+Inf",2.0,0.1,1e+300]`:    list{math.NaN(), math.Inf(1), 2.0, float32(0.1), 1e300},
		`[18446744073709551615,-5,null]`:   list{uint64(math.MaxUint64), -5, nil},
		`"2025-03-01T10:00:00.123456789Z"`: raw(eventTimeFixed + withNanos),
		`"1AkB"`:                           raw("\xd4\x09\x01"),
		`{"1":true,"null":[]}`:             raw("\x82\x01\xc3\xc0\x90"),
		`{"a":[1,2]}`:                      raw("\x82\xa1a\x01\xa1a\x02"),
	} {
		w, err := decode(pack(list{"app", list{entry(value)}}))
		require.NoError(t, err)
		require.Empty(t, w.Unreadable)
		assert.Equal(t, want, string(w.Events[0].Get("n")))
	}
}

func TestFluentBitGroupsMetadataAndMetrics(t *testing.T) {
	marker := func(last string) list {
		return list{list{raw(eventTimeFixed + "\xff\xff\xff" + last + "\x00\x00\x00\x00"), object{}}, object{}}
	}
	w, err := decode(pack(list{"app", list{marker("\xff"), list{list{seconds, object{"span": "s"}}, object{}}, marker("\xfe")}, object{"fluent_signal": 0}}))
	require.NoError(t, err)
	assert.Equal(t, []string{`{"span":"s"}`}, inboundtest.Texts(w.Events, metadataField))
	assert.Empty(t, w.Unreadable)

	w, err = decode(pack(list{"app", pack(object{"metrics": 1}), object{"fluent_signal": 1}}))
	require.NoError(t, err)
	assert.ErrorIs(t, w.Unreadable[0].Err, errNotLogs)
}

func TestBadEntryCostsOnlyItself(t *testing.T) {
	deep := raw(strings.Repeat("\x91", 100_000) + "\x01")
	for _, c := range []struct {
		entry       any
		words, text string
	}{
		{"text", "array of a time and a record", `"text"`},
		{list{seconds}, "array of a time and a record", `[1740823200]`},
		{list{seconds, "text"}, "must be a map", `[1740823200,"text"]`},
		{list{seconds * 1000, object{}}, "Unix seconds", `[1740823200000,{}]`},
		{list{"noon", object{"a": 1}}, "Unix seconds", `["noon",{"a":1}]`},
		{list{seconds, raw("\x81\x90\x01")}, "for a key", "ktJnwtqggZAB"},
		{entry(list{list{list{list{}}}}), "json_depth", `[1740823200,{"n":[[[[]]]]}]`},
		{entry(deep), "json_depth", "ktJnwtqggaFukZGR"},
		{entry(strings.Repeat("x", 200<<10)), "max_event_size", "ktJnwtqggaFu"},
	} {
		for _, entries := range []any{list{entry(1), c.entry, entry(3)}, pack(entry(1), c.entry, entry(3))} {
			w, err := decode(pack(list{"app", entries}))
			require.NoError(t, err)
			assert.Equal(t, []string{"1", "3"}, inboundtest.Texts(w.Events, "n"))
			require.Len(t, w.Unreadable, 1)
			assert.ErrorContains(t, w.Unreadable[0].Err, c.words)
			assert.Equal(t, c.text, string(w.Unreadable[0].Text[:len(c.text)]))
		}
	}
}

func TestStreamThatBreaksOffKeepsItsEnd(t *testing.T) {
	w, err := decode(pack(list{"app", append(pack(entry(1)), 0x92, 0x01)}))
	require.NoError(t, err)
	assert.Len(t, w.Events, 1)
	assert.Equal(t, "kgE=", string(w.Unreadable[0].Text))
}

func TestBadMessageDoesNotTakeEarlierOnesAlong(t *testing.T) {
	r, w := bufio.NewReader(bytes.NewReader(pack(nil, list{"a", seconds, object{}}, list{"b", seconds, object{}}, list{1}))), newWindow()
	require.NoError(t, Decode(r, w))
	require.Empty(t, w.Events, "nil is a heartbeat")
	require.NoError(t, Decode(r, w))
	require.Len(t, w.Events, 2)
	assert.Equal(t, []string{"a", "b"}, []string{w.Events[0].Tag, w.Events[1].Tag})
	assert.ErrorContains(t, Decode(r, newWindow()), "begins with a tag")
}

func TestDecodeRefuses(t *testing.T) {
	for reason, cases := range map[string]map[string][]byte{
		inbound.ReasonTooLarge: {
			"claimed bin":        []byte("\x92\xa1a\xc6\xff\xff\xff\xff"),
			"claimed array":      []byte("\x92\xa1a\xdd\xff\xff\xff\xff"),
			"claimed map":        []byte("\x93\xa1a\x01\xdf\x00\x08\x00\x00"),
			"endless nesting":    bytes.Repeat([]byte{0x91}, 2<<20),
			"decompressed size":  pack(list{"a", gzipped(make([]byte, 2<<20)), object{"compressed": "gzip"}}),
			"size of the events": pack(list{"a", bytes.Repeat([]byte("\x92\x01\x80"), 10_000)}),
			"long tag":           pack(list{strings.Repeat("a", 1025), list{}}),
		},
		inbound.ReasonMalformed: {
			"JSON":                []byte(`["a",1,{}]`),
			"unused byte":         []byte("\x92\xa1a\xc1"),
			"no tag":              pack(list{}),
			"no record":           pack(list{"a", 1}),
			"too many parts":      pack(list{"a", list{}, object{}, object{}}),
			"unknown compression": pack(list{"a", "", object{"compressed": "lz4"}}),
			"not gzip":            pack(list{"a", "text", object{"compressed": "gzip"}}),
			"short gzip":          pack(list{"a", gzipped(pack(entry(1)))[:20], object{"compressed": "gzip"}}),
			"not zstd":            pack(list{"a", "text", object{"compressed": "zstd"}}),
		},
	} {
		for name, data := range cases {
			_, err := decode(data)
			var refusal *inbound.Refusal
			require.ErrorAs(t, err, &refusal, name)
			assert.Equal(t, reason, refusal.Reason, name)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, data := range modes() {
		f.Add(data)
	}
	f.Add(pack(list{"app", list{raw(eventTimeSized + withNanos), object{"m": 1}}, object{"a": list{1.5, nil, object{"\xff": raw("\xd4\x09\x01")}}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		value, rest := cut(data)
		theirs, err := msgp.Skip(data)
		require.Equal(t, err == nil, value != nil, "msgp finds a whole value where we do")
		if err == nil {
			require.Len(t, rest, len(theirs))
		}
		w, _ := decode(data)
		for _, e := range w.Events {
			require.True(t, json.Valid(e.JSON) && utf8.Valid(e.JSON) && utf8.ValidString(e.Tag), "%q", e.JSON)
		}
	})
}
