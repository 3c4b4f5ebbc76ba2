// Package synth makes up beacon traffic for benchmarks, tests and demos. The same seed gives the same traffic.
//
// It imitates two sites. The shop runs the original alog library and sends beacons to its own host, so they carry
// cookies and a full Referer. The blog runs alogd's tracker and sends them to another host, so they carry neither.
// Hosts and addresses come from the ranges reserved for documentation.
package synth

import (
	"math/rand/v2"
	"time"
)

// Beacon is one request for /t.gif.
type Beacon struct {
	// Query is the raw query string, without the question mark.
	Query string
	// Cookie, UserAgent, Referer and Host are the request's headers. Cookie may be empty.
	Cookie, UserAgent, Referer, Host string
	ClientIP                         string
	// Country stands in for a GeoIP database, which knows none of these addresses.
	Country string
	Time    time.Time
}

// Generator interleaves the beacons of several visits. It is not safe for concurrent use.
type Generator struct {
	seed      uint64
	random    *rand.Rand
	sites     choice[*site]
	agents    choice[*agent]
	sources   choice[source]
	countries choice[string]
	visits    [8]visit
	current   int
	query     query
}

// New returns a generator.
func New(seed uint64) *Generator {
	random := rand.New(rand.NewPCG(seed, 0))
	return &Generator{seed: seed, random: random, sites: newSites(), agents: newAgents(), sources: newSources(), countries: newCountries()}
}

// Next returns the next beacon, sent at the given time.
func (g *Generator) Next(at time.Time) Beacon {
	if g.chance(0.4) {
		g.current = g.random.IntN(len(g.visits))
	}
	v := &g.visits[g.current]
	if v.sent == len(v.queries) {
		if v.pagesLeft == 0 {
			g.beginVisit(v)
		}
		g.openPage(v, at)
	}
	beacon := v.request
	beacon.Query, beacon.Time = v.queries[v.sent], at
	v.sent++
	return beacon
}

func (g *Generator) chance(probability float64) bool { return g.random.Float64() < probability }
