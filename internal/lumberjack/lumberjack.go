// Package lumberjack is the wire format of Filebeat (version 2) and jfilebeat (version 1).
//
// A frame is a version byte, a kind byte and big-endian 32-bit numbers. A sender announces a window of
// records, sends them, perhaps inside zlib frames, and waits for an acknowledgement of the last one's number.
package lumberjack

import (
	"bufio"
	"encoding/binary"
	"fmt"
)

// DefaultPort is where Logstash listens for Beats by convention.
const DefaultPort = "5044"

// The kinds of frame, and what follows the number in their header.
const (
	kindWindow     = 'W' // the number counts the records that follow
	kindCompressed = 'C' // the number is the size of a zlib stream of records
	kindJSON       = 'J' // a sequence number, then a size and a JSON object
	kindPairs      = 'D' // a sequence number, then a count, and sized names and values in turn
	kindAck        = 'A' // the last sequence number that is safe; 0 means "still working"
)

const (
	headerSize = 6
	numberSize = 4
)

type header struct {
	version, kind byte
	number        uint32
}

func (h header) appendTo(dst []byte) []byte {
	return binary.BigEndian.AppendUint32(append(dst, h.version, h.kind), h.number)
}

func (h header) is(kind byte) bool { return h.kind == kind && (h.version == '1' || h.version == '2') }

// start returns the bytes that should have named the frame, for an error.
func (h header) start() []byte { return []byte{h.version, h.kind} }

func readHeader(r *bufio.Reader) (header, error) {
	b, err := next(r, headerSize)
	if err != nil {
		return header{}, err
	}
	return header{b[0], b[1], binary.BigEndian.Uint32(b[2:])}, nil
}

func readNumber(r *bufio.Reader) (int64, error) {
	b, err := next(r, numberSize)
	if err != nil {
		return 0, err
	}
	return int64(binary.BigEndian.Uint32(b)), nil
}

// next returns bytes that fit r's buffer. They are valid until the next read.
func next(r *bufio.Reader, size int) ([]byte, error) {
	b, err := r.Peek(size)
	if err == nil {
		_, err = r.Discard(size)
	}
	return b, err
}

// AwaitAcks reads replies until all of a window's records are acknowledged, and returns how many were.
// Each reply restarts the reader's time-out, which is the purpose of those that acknowledge nothing.
func AwaitAcks(r *bufio.Reader, records int) (acknowledged int, err error) {
	for acknowledged < records {
		// Logstash sends its keep-alives as version 2 even to a sender of version 1.
		h, err := readHeader(r)
		switch {
		case err != nil:
			return acknowledged, err
		case !h.is(kindAck):
			return acknowledged, fmt.Errorf("the reply begins with %q: check that this is a Beats port, and whether it wants TLS", h.start())
		case int64(h.number) > int64(records):
			return acknowledged, fmt.Errorf("the peer acknowledged record %d of a window of %d", h.number, records)
		}
		acknowledged = max(acknowledged, int(h.number))
	}
	return acknowledged, nil
}
