package event

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func adopt(t *testing.T, object string, seed []byte) Event {
	t.Helper()
	var b Builder
	require.NoError(t, b.Adopt([]byte(object), Arrival{Time: someTime, Seed: seed, Type: "fallback"}))
	return b.Finish()
}

func TestOurOwnEventIsAdoptedUnchanged(t *testing.T) {
	var b Builder
	b.Begin(RandomID(someTime.Add(-time.Hour)), "web")
	b.AddString("a", "首\n")
	own := b.Finish()
	assert.Equal(t, string(own.JSON), string(adopt(t, string(own.JSON), nil).JSON))
}

func TestAnotherProductsIDIsNoIdentity(t *testing.T) {
	stale := RandomID(someTime.Add(-time.Hour)).String()
	for _, id := range []string{"4624", stale} {
		record := `{"event_id":"` + id + `","@timestamp":"yesterday","type":7}`
		first, second := adopt(t, record, nil), adopt(t, record, nil)
		assert.NotEqual(t, first.ID(), second.ID())
		assert.Equal(t, someTime, first.Time())
		assert.Subset(t, decoded(t, first), map[string]any{"type": "fallback", "source_event_id": id, "source_timestamp": "yesterday"})
	}
}

func TestTheSeedFixesTheID(t *testing.T) {
	assert.Equal(t, adopt(t, `{}`, []byte("0:7")).ID(), adopt(t, `{}`, []byte("0:7")).ID())
	assert.NotEqual(t, adopt(t, `{}`, []byte("0:7")).ID(), adopt(t, `{}`, []byte("0:8")).ID())
}

func TestSpellingsOfATime(t *testing.T) {
	want := time.Date(2024, 12, 31, 16, 30, 0, 0, time.UTC)
	for _, text := range []string{
		"2025-01-01T00:30:00+08:00", "2024-12-31T16:30:00.000Z", "01/Jan/2025:00:30:00 +0800", "2025-01-01T00:30:00+0800",
		"2025-01-01 00:30:00+08:00", "2025-01-01 00:30:00 +0800", "Wed, 01 Jan 2025 00:30:00 +0800", "1735662600", "1735662600.000", "1735662600000",
	} {
		got, ok := ParseTime([]byte(text))
		assert.True(t, ok && got.Equal(want), "%s gave %v", text, got)
	}
	for _, text := range []string{"", "2025-01-01 00:30:00", "01/02/2025", "1969-12-31T23:59:59Z", "NaN", "42", "1e99"} {
		_, ok := ParseTime([]byte(text))
		assert.False(t, ok, text)
	}
}

func TestDefaultTags(t *testing.T) {
	for record, want := range map[string]string{
		`{"type":"web","arg_t":["pageview","event"]}`:  "web.pageview",
		`{"type":"web","arg_t":"x@admin"}`:             "web.other",
		`{"type":"web"}`:                               "web.other",
		`{"type":"heartbeat"}`:                         "heartbeat",
		`{"type":"x@admin"}`:                           "x_admin",
		`{"type":"` + strings.Repeat("首", 2000) + `"}`: strings.Repeat("首", 341),
	} {
		assert.Equal(t, want, adopt(t, record, nil).DefaultTag())
	}
}

// Whatever AdoptOwn takes, it takes as the general way would.
func FuzzAdoptOwn(f *testing.F) {
	var b Builder
	b.Begin(NewID(someTime, nil), "web")
	own := strings.TrimSuffix(string(b.Finish().JSON), "}")
	require.True(f, b.AdoptOwn([]byte(own+`,"a":"首","b":-1.5}`)))
	for _, rest := range []string{`}`, `,"a":"首","b":-1.5,"a":""}`, `,"type":"x"}`, `,"a":01}`, ",\"a\":\"\xff\"}", `,"a":}`, `,}`, `,"a"}`, `,"a":1 }`} {
		f.Add(own + rest)
	}
	f.Add(strings.Replace(own, `"20`, `"19`, 1) + "}")
	f.Add(strings.Replace(own, `"web"`, `""`, 1) + "}")
	f.Fuzz(func(t *testing.T, object string) {
		var quick, general Builder
		if !quick.AdoptOwn([]byte(object)) {
			return
		}
		fields, err := AppendFields(nil, []byte(object))
		require.NoError(t, err)
		require.NoError(t, general.AdoptFields(fields, Arrival{Time: someTime, Type: "other"}))
		require.Equal(t, string(general.Finish().JSON), string(quick.Finish().JSON))
	})
}
