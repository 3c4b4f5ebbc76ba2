package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGeneratedBeaconsFillTheirSpanAndCountAsTraffic(t *testing.T) {
	dir := t.TempDir()
	d := start(t, dir, "serve")
	began := time.Now()
	_, report := mustRun(t, dir, "generate", "--count", "900", "--span", "72h")
	assert.Regexp(t, `^900 events in \S+, \d+ a second\n$`, report)

	events := d.WaitEvents(900)
	age := func(e object) time.Duration {
		at, err := time.Parse(time.RFC3339, e["@timestamp"].(string))
		require.NoError(t, err)
		return began.Sub(at)
	}
	assert.InDelta(t, 12, age(events[0]).Hours(), 12.1)
	assert.InDelta(t, 60, age(events[len(events)-1]).Hours(), 12)
	var summary struct{ Pageviews, Visitors int }
	require.NoError(t, getJSON(d.AdminURL+"/api/summary?"+allTime, &summary))
	assert.Greater(t, summary.Pageviews, summary.Visitors)
	assert.Positive(t, summary.Visitors)
}

func TestEachGeneratedLineIsAnEventOfItsOwn(t *testing.T) {
	stdout, _ := mustRun(t, t.TempDir(), "generate", "--count", "5000", "--to", "stdout:", "--message", fmt.Sprintf(logstashAccessLine, "a=1", "-"))
	ids := map[any]bool{}
	for _, e := range decodeLines(t, stdout) {
		require.Equal(t, []any{"2016-05-09T07:41:06.000Z", "a=1"}, []any{e["@timestamp"], e["args"]})
		ids[e["event_id"]] = true
	}
	assert.Len(t, ids, 5000)
}

func TestGenerateRefusesWhatItCannotDo(t *testing.T) {
	for want, flags := range map[string][]string{
		"give a JSON object, or use --codec plain": {"--message", "text"},
		"use json or plain":                        {"--message", "text", "--codec", "xml"},
		"give one with --message":                  {"--tag", "a"},
		"leave them out with --message":            {"--message", "{}", "--span", "1h"},
		"must not be negative":                     {"--count", "-1"},
		"is no tag":                                {"--message", "{}", "--tag", "a.*"},
	} {
		stdout, stderr, err := run(t, t.TempDir(), append([]string{"generate", "--to", "stdout:"}, flags...)...)
		require.Error(t, err, flags)
		assert.Contains(t, stderr, want)
		assert.Empty(t, stdout)
	}
}
