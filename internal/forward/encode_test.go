package forward

import (
	"bufio"
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"

	"github.com/alogd/alogd/event"
)

func adopt(t *testing.T, record string) event.Event {
	var builder event.Builder
	require.NoError(t, builder.Adopt([]byte(record), event.Arrival{Time: time.Now(), Type: "log"}))
	return builder.Finish()
}

func TestEncodedEventsComeBackUnchanged(t *testing.T) {
	for _, encoder := range []Encoder{{}, {Gzip: true}} {
		for _, record := range []string{
			`{"s":"\"首\n\u0000","a\"b":"","n":[0,-1,18446744073709551615,0.25,2.0,1e+300],"o":{"p":{"q":[]},"r":{}},"t":true,"f":false,"z":null}`,
			`{"@timestamp":"2106-02-07T06:28:15.000Z"}`,
			`{"@timestamp":"9999-01-01T00:00:00.001Z"}`,
			`{"@timestamp":"1970-01-01T00:00:00.000Z"}`,
		} {
			e := adopt(t, record)
			e.Tag, e.Label = "a.b", "slow"
			encoder.Add(e)
			encoder.Add(e)
			message, err := encoder.AppendMessage(nil, e.Tag, e.Label, "id")
			require.NoError(t, err)
			w, err := decode(message)
			require.NoError(t, err)
			assert.Equal(t, event.Batch{e, e}, w.Events)
		}
	}
}

func TestMessageAsAnotherReaderSeesIt(t *testing.T) {
	e := adopt(t, `{"@timestamp":"2025-03-01T10:00:00.123Z","big":[123456789012345678901234567890,1e999]}`)
	var encoder Encoder
	encoder.Add(e)
	message, err := encoder.AppendMessage(nil, "app", "", "")
	require.NoError(t, err)

	decoded, rest, err := msgp.ReadIntfBytes(message)
	require.NoError(t, err)
	assert.Empty(t, rest)
	parts := decoded.(list)
	assert.Equal(t, list{"app", parts[1], object{"size": int64(1)}}, parts)
	record, found := bytes.CutPrefix(parts[1].([]byte), []byte("\x92\xd7\x00\x67\xc2\xda\xa0\x07\x54\xd4\xc0"))
	require.True(t, found, "an entry begins with its EventTime")
	fields, _, err := msgp.ReadIntfBytes(record)
	require.NoError(t, err)
	text, err := json.Marshal(fields)
	require.NoError(t, err)
	assert.JSONEq(t, `{"@timestamp":"2025-03-01T10:00:00.123Z","event_id":"`+e.ID().String()+`","type":"log",
		"big":["123456789012345678901234567890","1e999"]}`, string(text))
}

func TestReadAck(t *testing.T) {
	r := bufio.NewReader(bytes.NewReader(pack(object{"ack": "a"}, object{"ack": []byte("b")}, list{"HELO", object{}}, 72)))
	for _, want := range []string{"a", "b"} {
		chunk, err := ReadAck(r)
		require.NoError(t, err)
		assert.Equal(t, want, chunk)
	}
	for _, words := range []string{"set shared_key", "forward port", "EOF"} {
		_, err := ReadAck(r)
		assert.ErrorContains(t, err, words)
	}
}
