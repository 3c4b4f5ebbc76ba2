// Package useragent names the browser, system and kind of device behind a User-Agent header.
//
// It asks mssola/useragent, corrects the answer with a few ordered tables, and caches the result.
package useragent

import (
	"hash/maphash"
	"math/rand/v2"
	"sync/atomic"
)

// Agent is what a header says of its sender. A part that it does not reveal is empty.
type Agent struct {
	// Browser is also the name of a bot or a tool.
	Browser, Version string
	OS, OSVersion    string
	// Device is Desktop, Mobile, Tablet or Bot. It is empty only if the header is.
	Device string
}

// The kinds of device.
const (
	Desktop = "desktop"
	Mobile  = "mobile"
	Tablet  = "tablet"
	Bot     = "bot"
)

const (
	// maxHeader is how much of a header is read. In-app browsers, the longest real ones, name themselves within it.
	maxHeader = 512
	// The cache holds sets*ways answers of at most about 200 bytes each.
	sets, ways = 4096, 4
)

// Parser reads headers. It is safe for concurrent use, and takes no lock.
type Parser struct {
	seed  maphash.Seed
	cache [sets][ways]atomic.Pointer[entry]
}

// entry stands for its header by a hash alone. The seed is secret, so a sender cannot aim at another's entry.
type entry struct {
	hash  uint64
	agent Agent
}

// NewParser returns a parser with an empty cache.
func NewParser() *Parser { return &Parser{seed: maphash.MakeSeed()} }

// Parse reads a header, and keeps no reference to it.
//
// Crawlers, monitors and headless browsers are bots. A bare HTTP client such as curl is not, and neither is
// an empty header: such a client runs no script, so a beacon from it is one that somebody meant to send.
func (p *Parser) Parse(header []byte) Agent {
	header = header[:min(len(header), maxHeader)]
	hash := maphash.Bytes(p.seed, header)
	set := &p.cache[hash%sets]
	used := 0
	for ; used < ways; used++ {
		known := set[used].Load()
		if known == nil {
			break
		}
		if known.hash == hash {
			return known.agent
		}
	}
	if used == ways {
		used = rand.IntN(ways)
	}
	agent := identify(string(header))
	set[used].Store(&entry{hash, agent})
	return agent
}
