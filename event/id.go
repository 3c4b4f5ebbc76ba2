package event

import (
	"encoding/base64"
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/zeebo/xxh3"
)

// ID names an event for good: 48 bits of Unix milliseconds, then 72 bits that tell apart the
// events of that millisecond. Holding the time makes a repeat land on the same day as the original,
// and lets Elasticsearch and the store look for repeats among recent ids only.
type ID [15]byte

const (
	idTextLen = 20
	// latestMilli is the end of year 9999, the last time with a four-digit year.
	latestMilli = 253402300799999
)

// ValidTime reports whether an ID can hold t.
func ValidTime(t time.Time) bool {
	seconds := t.Unix()
	return seconds >= 0 && seconds <= latestMilli/1000
}

// NewID returns the ID that the same time and seed always give. t must be a ValidTime.
func NewID(t time.Time, seed []byte) ID {
	sum := xxh3.Hash128(seed)
	return makeID(t, sum.Hi, sum.Lo)
}

// RandomID returns an ID for an event that has no lasting identity.
func RandomID(t time.Time) ID { return makeID(t, rand.Uint64(), rand.Uint64()) }

func makeID(t time.Time, high, low uint64) (id ID) {
	binary.BigEndian.PutUint64(id[:8], uint64(t.UnixMilli())<<16|high&0xff<<8)
	binary.BigEndian.PutUint64(id[7:], low)
	return id
}

// ParseID reads the text form of an ID.
func ParseID(text []byte) (id ID, ok bool) {
	if len(text) != idTextLen {
		return id, false
	}
	n, err := base64.RawURLEncoding.Decode(id[:], text)
	return id, err == nil && n == len(id) && id.UnixMilli() <= latestMilli
}

// UnixMilli returns the event's time in milliseconds.
func (id ID) UnixMilli() int64 { return int64(binary.BigEndian.Uint64(id[:8]) >> 16) }

// Time returns the event's time, in UTC.
func (id ID) Time() time.Time { return time.UnixMilli(id.UnixMilli()).UTC() }

// Append appends the ID as base64url, which Elasticsearch stores as the ordered bytes it stands for.
func (id ID) Append(dst []byte) []byte { return base64.RawURLEncoding.AppendEncode(dst, id[:]) }

func (id ID) String() string { return string(id.Append(nil)) }
