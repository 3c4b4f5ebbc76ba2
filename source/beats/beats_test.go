package beats_test

import (
	"encoding/json"
	"testing"
	"time"

	lumber "github.com/elastic/go-lumber/client/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/inbound"
	"github.com/alogd/alogd/internal/inbound/inboundtest"
	"github.com/alogd/alogd/source/beats"
)

func listen(t testing.TB) (*beats.Source, *inboundtest.Witness) {
	witness, options := new(inboundtest.Witness), beats.DefaultOptions()
	options.Refused, options.KeepAlive = witness.Refused, 10*time.Millisecond
	input, err := beats.New(inboundtest.Address("beats", "127.0.0.1:0"), options, witness.Logger())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, input.Close()) })
	return input, witness
}

// dial returns a go-lumber client that sends byte slices as they are.
func dial(t testing.TB, address string, level int) *lumber.Client {
	client, err := lumber.Dial(address, lumber.CompressionLevel(level), lumber.Timeout(inboundtest.Patience),
		lumber.JSONEncoder(func(record any) ([]byte, error) { return record.([]byte), nil }))
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

const filebeatRecord = `{"@timestamp":"2025-03-01T10:00:00.123Z","@metadata":{"beat":"filebeat","type":"_doc","version":"8.17.0"},
	"message":"首页","log":{"offset":7,"file":{"path":"/var/log/a.log"}},"host":{"name":"web1"}}`

func TestFilebeatWindowIsAcknowledgedOnlyByCommit(t *testing.T) {
	for _, level := range []int{0, 3} {
		input, _ := listen(t)
		client := dial(t, input.Addr().String(), level)
		require.NoError(t, client.Send([]any{[]byte(filebeatRecord), []byte(`oops`), []byte(`{"type":"app"}`)}))

		batch := inboundtest.Next(t, input)
		require.Len(t, batch.Events, 2)
		assert.JSONEq(t, `{"@timestamp":"2025-03-01T10:00:00.123Z","event_id":"`+batch.Events[0].ID().String()+`","type":"log",
			"message":"首页","log":{"offset":7,"file":{"path":"/var/log/a.log"}},"host":{"name":"web1"}}`, string(batch.Events[0].JSON))
		assert.Equal(t, "app", string(batch.Events[1].Type()))
		assert.WithinDuration(t, time.Now(), batch.Events[1].Time(), time.Minute)
		require.Len(t, batch.Unreadable, 1)
		assert.Contains(t, batch.Unreadable[0].Where, "record 2 of a window from 127.0.0.1:")

		for range 3 {
			sequence, err := client.ReceiveACK()
			require.NoError(t, err)
			require.Zero(t, sequence, "only keep-alives come before the commit")
		}
		require.NoError(t, batch.Commit(t.Context()))
		sequence, err := client.AwaitACK(3)
		require.NoError(t, err)
		assert.EqualValues(t, 3, sequence)
	}
}

func TestPipelinedWindowsArriveAndAreAcknowledgedInOrder(t *testing.T) {
	input, _ := listen(t)
	received := inboundtest.Collect(t, input)
	client := dial(t, input.Addr().String(), 1)
	var sent []string
	for size := 1; size <= 30; size++ {
		var records []any
		for range size {
			sent = append(sent, time.Duration(len(sent)).String())
			record, _ := json.Marshal(map[string]string{"n": sent[len(sent)-1]})
			records = append(records, record)
		}
		require.NoError(t, client.Send(records))
	}
	for size := range uint32(30) {
		sequence, err := client.AwaitACK(size + 1)
		require.NoError(t, err)
		require.Equal(t, size+1, sequence)
	}
	assert.Equal(t, sent, inboundtest.Texts(received(), "n"))
}

func TestClaimedSizeIsRefusedBeforeItArrives(t *testing.T) {
	input, witness := listen(t)
	inboundtest.Send(t, input.Addr(), []byte("2W\x00\x00\x00\x012C\x7f\xff\xff\xff"))
	witness.RequireRefusal(t, inbound.ReasonTooLarge, "over max_window_size (64 MiB)")
}
