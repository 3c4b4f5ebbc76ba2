package synth_test

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/synth"
)

var monday = time.Date(2025, 3, 3, 0, 0, 0, 0, time.FixedZone("", 8*3600))

func fortnight(seed uint64, count int) []synth.Beacon {
	return slices.Collect(synth.New(seed).Spread(count, monday, monday.AddDate(0, 0, 14)))
}

func TestSeedDecidesTheTraffic(t *testing.T) {
	assert.Equal(t, fortnight(1, 500), fortnight(1, 500))
	assert.NotEqual(t, fortnight(1, 500), fortnight(2, 500))
}

func TestTrafficIsVaried(t *testing.T) {
	types, agents, views := map[string]int{}, map[string]bool{}, map[string]int{}
	for _, beacon := range fortnight(1, 30_000) {
		args, err := url.ParseQuery(beacon.Query)
		require.NoError(t, err)
		require.Len(t, args.Get("sid"), 11)
		types[args.Get("t")]++
		agents[beacon.UserAgent] = true
		if args.Get("t") == "pageview" {
			views[args.Get("sid")]++
		}
		require.Equal(t, 1, views[args.Get("sid")], "each page load begins with its one pageview")
	}
	for _, name := range []string{"pageview", "event", "timing", "exception", "vitals"} {
		assert.Greater(t, types[name], 100, name)
	}
	assert.Greater(t, len(agents), 200)
}

func TestAddressesAreReservedForDocumentation(t *testing.T) {
	for _, beacon := range fortnight(1, 5000) {
		client := netip.MustParseAddr(beacon.ClientIP)
		require.True(t, slices.ContainsFunc(strings.Fields("192.0.2.0/24 198.51.100.0/24 203.0.113.0/24 2001:db8::/32"),
			func(network string) bool { return netip.MustParsePrefix(network).Contains(client) }), client)
	}
}

func TestAccessLinesAverageAbout540Bytes(t *testing.T) {
	const line = `{"@timestamp":%q,"host":"127.0.0.1","clientip":%q,"size":43,"responsetime":0.000,"upstreamtime":"-",` +
		`"upstreamhost":"-","http_host":%q,"url":"/t.gif","args":%q,"cookies":%q,"xff":"-","referer":%q,"agent":%q,"status":"200"}`
	beacons, size := fortnight(1, 20_000), 0
	for _, b := range beacons {
		size += len(fmt.Sprintf(line, b.Time.Format(time.RFC3339), b.ClientIP, b.Host, b.Query, b.Cookie, b.Referer, b.UserAgent))
	}
	t.Log("average line:", size/len(beacons))
	assert.InEpsilon(t, 540, size/len(beacons), 0.05)
}

func TestSpreadHasDailyAndWeeklyRhythm(t *testing.T) {
	beacons := fortnight(1, 20_000)
	require.Len(t, beacons, 20_000)
	require.True(t, slices.IsSortedFunc(beacons, func(a, b synth.Beacon) int { return a.Time.Compare(b.Time) }))
	var hours [24]int
	var days [7]int
	for _, beacon := range beacons {
		require.WithinRange(t, beacon.Time, monday, monday.AddDate(0, 0, 14).Add(-1))
		hours[beacon.Time.Hour()]++
		days[beacon.Time.Weekday()]++
	}
	assert.Greater(t, hours[15], 4*hours[3])
	assert.Greater(t, days[time.Wednesday], days[time.Sunday]*5/4)
}

func TestSpreadOverShortPeriods(t *testing.T) {
	for _, period := range []time.Duration{0, time.Second, 11 * time.Minute} {
		beacons := slices.Collect(synth.New(1).Spread(100, monday, monday.Add(period)))
		require.Len(t, beacons, 100)
		assert.WithinRange(t, beacons[99].Time, monday.Add(period*9/10), monday.Add(period))
	}
}

func BenchmarkNext(b *testing.B) {
	generator := synth.New(1)
	for b.Loop() {
		generator.Next(monday)
	}
}
