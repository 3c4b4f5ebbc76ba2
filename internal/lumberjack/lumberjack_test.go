package lumberjack

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/inbound"
	"github.com/alogd/alogd/internal/inbound/inboundtest"
	"github.com/alogd/alogd/internal/units"
)

func frame(start string, number uint32, rest ...[]byte) []byte {
	return append(header{start[0], start[1], number}.appendTo(nil), slices.Concat(rest...)...)
}

func jsonFrame(sequence uint32, object string) []byte {
	return frame("2J", sequence, appendSized(nil, []byte(object)))
}

func pairsFrame(sequence uint32, texts ...string) []byte {
	b := frame("1D", sequence, binary.BigEndian.AppendUint32(nil, uint32(len(texts)/2)))
	for _, text := range texts {
		b = appendSized(b, []byte(text))
	}
	return b
}

func compressed(version string, frames ...[]byte) []byte {
	var b bytes.Buffer
	w := zlib.NewWriter(&b)
	_, _ = w.Write(slices.Concat(frames...))
	w.Close()
	return frame(version+"C", uint32(b.Len()), b.Bytes())
}

func decode(data []byte) (*inbound.Window, error) {
	options := inbound.DefaultOptions()
	options.MaxWindowSize, options.MaxEventSize, options.MaxDepth = units.MiB, 200*units.KiB, 3
	w := inbound.NewWindow(options)
	return w, Decode(bufio.NewReader(bytes.NewReader(data)), w)
}

func TestDecodeMixedFramesAndAcknowledgeTheLastNumber(t *testing.T) {
	long := strings.Repeat("x", 100<<10)
	w, err := decode(frame("2W", 5,
		pairsFrame(6, "n", long),
		jsonFrame(7, `{"n":"a"}`),
		compressed("2", jsonFrame(8, `{"n":"`+long+`"}`), jsonFrame(9, `{"n":"c"}`)),
		compressed("2", jsonFrame(10, `{"n":"d"}`))))
	require.NoError(t, err)
	assert.Equal(t, []string{long, "a", long, "c", "d"}, inboundtest.Texts(w.Events, "n"))
	assert.Equal(t, frame("2A", 10), w.Ack)
}

func TestDecodeWhatJfilebeatSends(t *testing.T) {
	w, err := decode(frame("1W", 1, compressed("1", pairsFrame(1,
		"message", "首页 \"a\"\n\\x41\xff", "@timestamp", "2018-03-01T10:00:00.123Z", "dtseq", "12", "local_ip", ""))))
	require.NoError(t, err)
	assert.JSONEq(t, `{"@timestamp":"2018-03-01T10:00:00.123Z","event_id":"`+w.Events[0].ID().String()+`","type":"log",
		"message":"首页 \"a\"\n\\x41\ufffd","dtseq":"12","local_ip":""}`, string(w.Events[0].JSON))
	assert.Equal(t, frame("1A", 1), w.Ack)
}

func TestBadRecordCostsOnlyItself(t *testing.T) {
	for record, words := range map[string]string{
		`{"n":`:          "not JSON",
		`[1]`:            "not JSON",
		``:               "not JSON",
		`{"n":[[[1]]]}`:  "json_depth",
		`{"n":nonsense}`: "not JSON",
		`{"n":"` + strings.Repeat("x", 200<<10) + `"}`: "max_event_size",
	} {
		w, err := decode(frame("2W", 3, compressed("2", jsonFrame(1, `{"n":1}`), jsonFrame(2, record), jsonFrame(3, `{"n":3}`))))
		require.NoError(t, err)
		assert.Equal(t, []string{"1", "3"}, inboundtest.Texts(w.Events, "n"))
		require.Len(t, w.Unreadable, 1)
		assert.Equal(t, record, string(w.Unreadable[0].Text))
		assert.Equal(t, "record 2 of a window", w.Unreadable[0].Where)
		assert.ErrorContains(t, w.Unreadable[0].Err, words)
	}
}

func TestARecordOfTooManyPairsIsUnreadable(t *testing.T) {
	w := inbound.NewWindow(inbound.DefaultOptions())
	data := frame("1W", 1, pairsFrame(1, make([]string, 2*(event.MaxFields+1))...))
	require.NoError(t, Decode(bufio.NewReader(bytes.NewReader(data)), w))
	require.Len(t, w.Unreadable, 1)
	assert.ErrorIs(t, w.Unreadable[0].Err, event.ErrTooManyFields)
}

func TestDecodeRefuses(t *testing.T) {
	huge := []byte{0xff, 0xff, 0xff, 0xff}
	damaged := compressed("2", jsonFrame(1, `{}`))
	damaged[len(damaged)-1]++
	for reason, cases := range map[string]map[string][]byte{
		inbound.ReasonTooLarge: {
			"claimed count":      frame("2W", 1<<31),
			"claimed record":     frame("2W", 1, frame("2J", 1, huge)),
			"claimed frame":      frame("2W", 1, frame("2C", 1<<31)),
			"claimed pairs":      frame("1W", 1, frame("1D", 1, huge)),
			"claimed name":       frame("1W", 1, frame("1D", 1, []byte{0, 0, 0, 1}, huge)),
			"decompressed size":  frame("2W", 20, compressed("2", bytes.Repeat(jsonFrame(1, `{}`+strings.Repeat(" ", 60<<10)), 20))),
			"size of the events": frame("2W", 10_000, bytes.Repeat(jsonFrame(1, `{}`), 10_000)),
		},
		inbound.ReasonMalformed: {
			"HTTP":             []byte("GET / HTTP/1.1\r\n"),
			"version 3":        frame("3W", 1),
			"unknown frame":    frame("2W", 1, frame("2X", 1)),
			"not zlib":         frame("2W", 1, frame("2C", 4, []byte("text"))),
			"wrong checksum":   frame("2W", 1, damaged),
			"nested":           frame("2W", 1, compressed("2", compressed("2", jsonFrame(1, `{}`)))),
			"half a record":    frame("2W", 1, compressed("2", jsonFrame(1, `{}`)[:11])),
			"too many records": frame("2W", 1, compressed("2", jsonFrame(1, `{}`), jsonFrame(2, `{}`))),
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

func TestWindowCutAnywhereIsNeitherWholeNorMalformed(t *testing.T) {
	data := frame("2W", 3, jsonFrame(1, `{"n":1}`), pairsFrame(2, "n", "2"), compressed("2", jsonFrame(3, `{"n":3}`)))
	for end := range data {
		_, err := decode(data[:end])
		assert.Contains(t, []error{io.EOF, io.ErrUnexpectedEOF}, err, "cut at %d", end)
	}
}

func TestAwaitAcks(t *testing.T) {
	for _, c := range []struct {
		replies      []byte
		acknowledged int
		words        string
	}{
		{frame("2A", 0, frame("1A", 2), frame("2A", 0), frame("1A", 5)), 5, ""},
		{frame("2A", 3, frame("2A", 0)), 3, "EOF"},
		{frame("2A", 6), 0, "record 6 of a window of 5"},
		{[]byte("HTTP/1.1 400"), 0, "Beats port"},
	} {
		acknowledged, err := AwaitAcks(bufio.NewReader(bytes.NewReader(c.replies)), 5)
		assert.Equal(t, c.acknowledged, acknowledged)
		if c.words == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.words)
		}
	}
}

func TestVersion1IsAlwaysInAZlibFrame(t *testing.T) {
	encoder := NewEncoder(1, 0)
	encoder.Begin()
	encoder.AddPairs(nil)
	window, err := encoder.Finish()
	require.NoError(t, err)
	assert.Equal(t, append(frame("1W", 1), "1C"...), window[:8])
}

func FuzzDecode(f *testing.F) {
	f.Add(frame("2W", 2, jsonFrame(1, `{"@metadata":{},"a":[1,{"b":"\u0000"}]}`), jsonFrame(2, `{"a":`)))
	f.Add(frame("1W", 1, pairsFrame(1, "@timestamp", "2018-03-01T10:00:00.123Z", "a\xff", "b\"")))
	f.Add(frame("2W", 1, compressed("2", jsonFrame(1, `{}`))))
	f.Fuzz(func(t *testing.T, data []byte) {
		w, err := decode(data)
		for _, e := range w.Events {
			require.True(t, json.Valid(e.JSON) && utf8.Valid(e.JSON), "%q", e.JSON)
		}
		if err == nil {
			h, _ := readHeader(bufio.NewReader(bytes.NewReader(data)))
			require.EqualValues(t, h.number, len(w.Events)+len(w.Unreadable))
		}
	})
}
