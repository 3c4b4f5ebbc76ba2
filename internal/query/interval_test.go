package query

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func instant(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return parsed
}

func location(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation(name)
	require.NoError(t, err)
	return zone
}

func TestStarts(t *testing.T) {
	for name, c := range map[string]struct {
		interval       Interval
		zone, from, to string
		want           []string
	}{
		"a repeated hour": {Hour, "Europe/Berlin", "2025-10-26T01:30:00+02:00", "2025-10-26T03:00:00+01:00",
			[]string{"2025-10-26T01:00:00+02:00", "2025-10-26T02:00:00+02:00", "2025-10-26T02:00:00+01:00"}},
		"half an hour skipped": {Hour, "Australia/Lord_Howe", "2025-10-05T01:00:00+10:30", "2025-10-05T03:30:00+11:00",
			[]string{"2025-10-05T01:00:00+10:30", "2025-10-05T02:30:00+11:00", "2025-10-05T03:00:00+11:00"}},
		"midnight skipped": {Day, "America/Havana", "2025-03-08T12:00:00Z", "2025-03-10T12:00:00Z",
			[]string{"2025-03-08T00:00:00-05:00", "2025-03-09T01:00:00-04:00", "2025-03-10T00:00:00-04:00"}},
		"midnight twice": {Day, "America/Havana", "2025-11-02T12:00:00Z", "2025-11-03T12:00:00Z",
			[]string{"2025-11-02T00:00:00-04:00", "2025-11-03T00:00:00-05:00"}},
		"back from midnight": {Day, "America/Santiago", "2025-04-05T12:00:00Z", "2025-04-06T12:00:00Z",
			[]string{"2025-04-05T00:00:00-03:00", "2025-04-06T00:00:00-04:00"}},
		"a day skipped": {Day, "Pacific/Apia", "2011-12-29T12:00:00-10:00", "2011-12-31T12:00:00+14:00",
			[]string{"2011-12-29T00:00:00-10:00", "2011-12-31T00:00:00+14:00"}},
		"back across midnight": {Day, "America/St_Johns", "2006-10-28T23:30:00-03:30", "2006-10-29T12:00:00-03:30",
			[]string{"2006-10-29T00:00:00-02:30"}},
		"weeks from Monday": {Week, "UTC", "2025-01-05T23:00:00Z", "2025-01-13T00:00:00Z",
			[]string{"2024-12-30T00:00:00Z", "2025-01-06T00:00:00Z"}},
		"months": {Month, "Asia/Shanghai", "2024-12-31T17:00:00Z", "2025-02-28T16:00:01Z",
			[]string{"2025-01-01T00:00:00+08:00", "2025-02-01T00:00:00+08:00", "2025-03-01T00:00:00+08:00"}},
	} {
		t.Run(name, func(t *testing.T) {
			starts, ok := c.interval.Starts(instant(t, c.from), instant(t, c.to), location(t, c.zone), 10)
			require.True(t, ok)
			var got []string
			for _, start := range starts {
				got = append(got, start.Format(time.RFC3339))
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestStartsRiseFromTheRangesStart(t *testing.T) {
	from := instant(t, "2004-06-01T07:07:07Z")
	for _, name := range []string{"America/St_Johns", "America/Sao_Paulo", "Australia/Lord_Howe", "Asia/Tehran", "Antarctica/Troll"} {
		for _, interval := range Intervals()[1:] {
			for _, from := range []time.Time{from, from.AddDate(36, 0, 0)} { // in the zone's table, and past its end
				starts, ok := interval.Starts(from, from.AddDate(2, 0, 0), location(t, name), 20_000)
				require.True(t, ok)
				require.False(t, starts[0].After(from))
				for i := 1; i < len(starts); i++ {
					require.True(t, starts[i].After(starts[i-1]), "%s by %s at %v", name, interval, starts[i])
				}
			}
		}
	}
}

func TestStartsStopAtTheLimit(t *testing.T) {
	_, ok := Minute.Starts(time.Unix(0, 0), time.Now(), time.UTC, 100)
	assert.False(t, ok)
}

func TestPrevious(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"2025-03-30T00:00:00+01:00", "2025-03-31T00:00:00+02:00", "2025-03-29T00:00:00+01:00"},
		{"2025-03-31T00:00:00+02:00", "2025-04-07T00:00:00+02:00", "2025-03-24T00:00:00+01:00"},
		{"2025-03-30T12:00:00+02:00", "2025-03-31T12:00:00+02:00", "2025-03-29T11:00:00+01:00"},
	} {
		assert.Equal(t, c.want, Previous(instant(t, c.from), instant(t, c.to), location(t, "Europe/Berlin")).Format(time.RFC3339))
	}
}
