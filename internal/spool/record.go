package spool

import (
	"encoding/binary"
	"hash/crc32"
	"iter"
	"time"

	"github.com/alogd/alogd/event"
)

// A record is, little-endian:
//
//	marker(1) checksum(4) size(4) sequence(8) tag size(2) label size(2) time(4) tag label JSON
//
// The CRC-32C covers all that follows it, the size is the whole record's, and the time is that of the append,
// in Unix seconds. The marker never occurs in UTF-8, so a reader finds the record after a damaged one,
// and no event can pose as a record.
const (
	marker     = 0xFF
	headerSize = 25
	maxName    = 1<<16 - 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func recordSize(e *event.Event) int { return headerSize + len(e.Tag) + len(e.Label) + len(e.JSON) }

func appendRecord(dst []byte, sequence, seconds int64, e *event.Event) []byte {
	tag, label := e.Tag[:min(len(e.Tag), maxName)], e.Label[:min(len(e.Label), maxName)]
	start := len(dst)
	dst = append(dst, marker, 0, 0, 0, 0)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(headerSize+len(tag)+len(label)+len(e.JSON)))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(sequence))
	dst = binary.LittleEndian.AppendUint16(dst, uint16(len(tag)))
	dst = binary.LittleEndian.AppendUint16(dst, uint16(len(label)))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(seconds))
	dst = append(append(append(dst, tag...), label...), e.JSON...)
	binary.LittleEndian.PutUint32(dst[start+1:], crc32.Checksum(dst[start+5:], castagnoli))
	return dst
}

// record is a view of one intact record.
type record struct {
	sequence         int64
	tag, label, json []byte
}

// claimedSize returns the size of the record that data begins with, if it is one. It may exceed len(data).
func claimedSize(data []byte) int {
	if len(data) < headerSize {
		return headerSize
	}
	return max(headerSize, int(binary.LittleEndian.Uint32(data[5:])))
}

func sequenceIn(header []byte) int64 { return int64(binary.LittleEndian.Uint64(header[9:])) }

func timeIn(header []byte) time.Time {
	return time.Unix(int64(binary.LittleEndian.Uint32(header[21:])), 0)
}

// decodeRecord checks data, which is exactly one claimed record.
func decodeRecord(data []byte) (record, bool) {
	if binary.LittleEndian.Uint32(data[1:]) != crc32.Checksum(data[5:], castagnoli) {
		return record{}, false
	}
	tagEnd := headerSize + int(binary.LittleEndian.Uint16(data[17:]))
	labelEnd := tagEnd + int(binary.LittleEndian.Uint16(data[19:]))
	if labelEnd > len(data) || !event.HasHeader(data[labelEnd:]) {
		return record{}, false
	}
	return record{
		sequence: sequenceIn(data),
		tag:      data[headerSize:tagEnd], label: data[tagEnd:labelEnd], json: data[labelEnd:len(data):len(data)],
	}, true
}

// nextRecord finds the first intact record in data, which more bytes follow on disk. It returns the count of
// damaged bytes before it. If data ends first, found is false and size is what the next candidate needs.
func nextRecord(data []byte, more int64) (r record, skipped, size int, found bool) {
	for ; skipped < len(data); skipped++ {
		rest := data[skipped:]
		if rest[0] != marker {
			continue
		}
		size = claimedSize(rest)
		if size <= len(rest) {
			if r, found = decodeRecord(rest[:size]); found {
				return r, skipped, size, true
			}
		} else if int64(size-len(rest)) <= more {
			return record{}, skipped, size, false
		}
	}
	return record{}, skipped, 0, false
}

// records yields the intact records in data, each with the count of bytes that follow it.
func records(data []byte) iter.Seq2[record, int] {
	return func(yield func(record, int) bool) {
		for {
			r, skipped, size, found := nextRecord(data, 0)
			if data = data[skipped+size:]; !found || !yield(r, len(data)) {
				return
			}
		}
	}
}
