package heartbeat

import (
	"fmt"
	"io"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/source"
)

func open(t *testing.T, options Options) *Source {
	s, err := New(&url.URL{Scheme: "heartbeat"}, options, nil)
	require.NoError(t, err)
	return s
}

func read(t *testing.T, s *Source, wait time.Duration) event.Batch {
	batch, err := s.Read(t.Context(), source.Want{Wait: wait})
	require.NoError(t, err)
	return batch.Events
}

func TestABeatKeepsTheTimeAtWhichItWasDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := open(t, DefaultOptions()), time.Now()
		assert.Zero(t, read(t, s, time.Hour)[0].Time().Sub(start))
		assert.Empty(t, read(t, s, time.Second))
		assert.Equal(t, time.Minute, read(t, s, time.Hour)[0].Time().Sub(start))
		time.Sleep(5*time.Minute + time.Second) // the pipeline is blocked
		assert.Equal(t, 2*time.Minute, read(t, s, time.Hour)[0].Time().Sub(start))
		assert.Equal(t, 7*time.Minute, read(t, s, time.Hour)[0].Time().Sub(start))
	})
}

func TestMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for message, want := range map[string]string{"epoch": fmt.Sprint(`"clock":`, time.Now().Unix()), "sequence": `"clock":1`, "ok": `"message":"ok"`} {
			s := open(t, Options{Message: message, Interval: time.Minute, Once: true})
			batch, err := s.Read(t.Context(), source.Want{})
			require.ErrorIs(t, err, io.EOF)
			assert.Contains(t, string(batch.Events[0].JSON), fmt.Sprintf(`"type":"heartbeat","@version":"1",%s,"host":%q}`, want, s.host))
		}
	})
}

func TestAnIntervalOfZeroIsRefused(t *testing.T) {
	_, err := New(&url.URL{Scheme: "heartbeat"}, Options{}, nil)
	assert.ErrorContains(t, err, "interval is 0s")
}
