// Package beacon turns a request, live or logged by nginx, into an event and an access line. It does no I/O
// beyond opening a GeoIP database.
package beacon

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/dchest/siphash"
	"github.com/oschwald/maxminddb-golang/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/alogd/alogd/beacon/useragent"
)

// Options say how requests become events.
type Options struct {
	// Sites lists the sites whose beacons are accepted; *.example.com covers subdomains. Empty accepts all.
	Sites          []string  `yaml:"sites"`
	TrustedProxies []Network `yaml:"trusted_proxies"`
	// TruncateAddresses keeps 24 bits of an IPv4 address and 48 of an IPv6 address.
	TruncateAddresses bool `yaml:"truncate_addresses"`
	// GeoIP is the path of an mmdb file with countries.
	GeoIP string `yaml:"geoip"`
	// Charset is what percent escapes stand for. Empty means UTF-8.
	Charset string `yaml:"charset"`
	// Aliases maps the names that pages send to alog's own.
	Aliases map[string]string `yaml:"aliases"`
	Cookies Masking           `yaml:"cookies"`
	Args    Masking           `yaml:"args"`
	Visitor VisitorSource     `yaml:"visitor"`

	// Zone is where a visitor's day begins.
	Zone      *time.Location `yaml:"-"`
	MaxParams int            `yaml:"-"`
}

// Masking lists the names whose values are never masked. "*" stands for all.
type Masking struct {
	Keep []string `yaml:"keep"`
}

// VisitorSource names the cookie or argument that identifies a visitor, in place of address and user agent.
type VisitorSource struct {
	Cookie string `yaml:"cookie"`
	Arg    string `yaml:"arg"`
}

// DefaultOptions trusts proxies on the same machine only.
func DefaultOptions() Options {
	return Options{TrustedProxies: loopback(), Zone: time.UTC, MaxParams: 1000}
}

// Parser holds what all Encoders share. It is safe for concurrent use.
type Parser struct {
	options   Options
	charset   encoding.Encoding // nil for UTF-8
	countries *maxminddb.Reader
	agents    *useragent.Parser

	maskKey, visitorKey hashKey
	keyID               string
}

// NewParser checks the options. The key makes masked values and visitor ids impossible to guess;
// processes with the same key agree on them.
func NewParser(options Options, key []byte) (*Parser, error) {
	fingerprint := deriveKey("fingerprint", key)
	p := &Parser{
		options:    options,
		agents:     useragent.NewParser(),
		maskKey:    deriveKey("mask", key),
		visitorKey: deriveKey("visitor", key),
		keyID:      string(fingerprint.appendSum(nil, nil)[:8]),
	}
	if options.Charset != "" {
		charset, err := htmlindex.Get(options.Charset)
		if err != nil {
			return nil, fmt.Errorf("charset %q is unknown: use a name such as gbk, big5 or shift_jis", options.Charset)
		}
		if charset != unicode.UTF8 {
			p.charset = charset
		}
	}
	if options.GeoIP != "" {
		var err error
		if p.countries, err = maxminddb.Open(options.GeoIP); err != nil {
			return nil, fmt.Errorf("open geoip %s: %w", options.GeoIP, err)
		}
	}
	return p, nil
}

// KeyID returns the fingerprint of the key, which every event carries as key_id.
func (p *Parser) KeyID() string { return p.keyID }

func (p *Parser) allowsSite(site []byte) bool {
	for _, allowed := range p.options.Sites {
		name := site
		if suffix, wild := strings.CutPrefix(allowed, "*"); wild && len(site) > len(suffix) {
			allowed, name = suffix, site[len(site)-len(suffix):]
		}
		if strings.EqualFold(allowed, string(name)) {
			return true
		}
	}
	return len(p.options.Sites) == 0
}

type hashKey struct{ low, high uint64 }

func deriveKey(purpose string, key []byte) hashKey {
	sum := sha256.Sum256(append([]byte("alogd "+purpose+"\x00"), key...))
	return hashKey{binary.LittleEndian.Uint64(sum[:]), binary.LittleEndian.Uint64(sum[8:])}
}

const sumTextLen = 16

// appendSum appends the keyed hash of text in hex.
func (k hashKey) appendSum(dst, text []byte) []byte {
	var sum [sumTextLen / 2]byte
	binary.BigEndian.PutUint64(sum[:], siphash.Hash(k.low, k.high, text))
	return hex.AppendEncode(dst, sum[:])
}
