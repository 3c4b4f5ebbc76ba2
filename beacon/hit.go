package beacon

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/alogd/alogd/event"
)

// Hit is one request, as nginx would log it. Unset fields are empty.
type Hit struct {
	// ID fixes the event's identity and time.
	ID        event.ID
	RequestID []byte

	ServerAddr []byte
	// Peer is who connected. If it is a trusted proxy, ForwardedFor names the client.
	Peer, ForwardedFor []byte
	// Host may have a port.
	Host, URL, Args         []byte
	Cookies, Referer, Agent []byte
	// Purpose is the Sec-Purpose header or its forerunner.
	Purpose []byte

	Status, Size, ResponseTime []byte
	UpstreamTime, UpstreamHost []byte
}

// AppendRequestID appends a new request id in the form of nginx's "$msec-$request_id".
// It also returns the EventID.
func AppendRequestID(dst []byte, now time.Time) ([]byte, event.ID) {
	start, milli := len(dst), now.UnixMilli()
	dst = strconv.AppendInt(dst, milli/1000, 10)
	dst = append(dst, '.', byte('0'+milli/100%10), byte('0'+milli/10%10), byte('0'+milli%10), '-')
	var random [16]byte
	binary.LittleEndian.PutUint64(random[:], rand.Uint64())
	binary.LittleEndian.PutUint64(random[8:], rand.Uint64())
	dst = hex.AppendEncode(dst, random[:])
	return dst, event.NewID(now, dst[start:])
}

// AppendPosition turns the request id at the end of dst into that of a later event in the same POST.
// The first event keeps the request's own id, which is the one nginx logs.
func AppendPosition(dst []byte, position int) []byte {
	if position == 0 {
		return dst
	}
	return strconv.AppendInt(append(dst, '.'), int64(position), 10)
}

// HasPosition reports whether AppendPosition has added to a request id.
func HasPosition(requestID []byte) bool {
	return bytes.LastIndexByte(requestID, '.') > bytes.IndexByte(requestID, '-')
}

// EventID returns the event id that a request id stands for, or false if it is not MSEC-RANDOM.
func EventID(requestID []byte) (event.ID, bool) {
	const minRandom, maxRandom, milliDigits = 4, 64, 13
	clock, random, _ := bytes.Cut(requestID, []byte("-"))
	random, position, _ := bytes.Cut(random, []byte("."))
	if len(random) < minRandom || len(random) > maxRandom || len(position) > maxRandom || !isAlphanumeric(random) || !isAlphanumeric(position) {
		return event.ID{}, false
	}
	milli, digits := int64(0), 0
	for i, c := range clock {
		if isDigit(c) {
			milli, digits = milli*10+int64(c-'0'), digits+1
		} else if c != '.' || i != len(clock)-len(".000") {
			return event.ID{}, false
		}
	}
	if digits != milliDigits {
		return event.ID{}, false
	}
	return event.NewID(time.UnixMilli(milli), requestID), true
}

func (h *Hit) isPrefetch() bool {
	return len(h.Purpose) > 0 && (bytes.Contains(h.Purpose, []byte("prefetch")) || bytes.Contains(h.Purpose, []byte("preview")))
}

// isAlphanumeric tests bits, since branches on random hex digits are mispredicted half the time.
func isAlphanumeric(text []byte) bool {
	const digits, letters = (1<<10 - 1) << '0', (1<<26 - 1) << ('A' - 64)
	set, all := [4]uint64{digits, letters | letters<<('a'-'A')}, uint64(1)
	for _, c := range text {
		all &= set[c/64] >> (c % 64)
	}
	return all == 1
}

func isDigit(c byte) bool { return c-'0' <= 9 }
