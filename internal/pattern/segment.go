package pattern

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

// maxSegment leaves room for three values in the 255 bytes of a file or index name.
const maxSegment = 64

// appendSegment appends a value in a form that every file system and Elasticsearch accept anywhere in a name.
// It is lower-case letters and digits, with dashes, underscores and single dots after the first of them.
func appendSegment(dst, value []byte) []byte {
	start := len(dst)
	for rest := value; len(rest) > 0 && len(dst)-start <= maxSegment; {
		if c := rest[0]; c-'a' < 26 || c-'0' < 10 {
			dst, rest = append(dst, c), rest[1:]
			continue
		}
		r, size := utf8.DecodeRune(rest)
		rest = rest[size:]
		switch {
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		case len(dst) == start:
			// A leading dot would name a hidden file or a system index, and an index cannot begin with - or _.
		case r == '-' || (r == '.' && len(rest) > 0 && dst[len(dst)-1] != '.'):
			dst = append(dst, byte(r))
		default:
			dst = append(dst, '_')
		}
	}
	if len(dst) == start {
		return append(dst, "unknown"...)
	}
	if stem, _, _ := bytes.Cut(dst[start:], []byte(".")); isWindowsDevice(stem) {
		dst = slices.Insert(dst, start+len(stem), '_')
	}
	if len(dst)-start > maxSegment {
		return shorten(dst, start, value)
	}
	return dst
}

// shorten cuts the segment at dst[start:] and ends it with a hash, so that long values keep different names.
func shorten(dst []byte, start int, value []byte) []byte {
	var sum [4]byte
	binary.BigEndian.PutUint32(sum[:], uint32(xxh3.Hash(value)))
	end := start + maxSegment - len("-") - hex.EncodedLen(len(sum))
	for !utf8.RuneStart(dst[end]) {
		end--
	}
	return hex.AppendEncode(append(dst[:end], '-'), sum[:])
}

// isWindowsDevice reports whether Windows takes a file of this name, with any extension, for a device.
func isWindowsDevice(stem []byte) bool {
	if len(stem) == 4 && stem[3]-'0' < 10 {
		return string(stem[:3]) == "com" || string(stem[:3]) == "lpt"
	}
	switch string(stem) {
	case "con", "prn", "aux", "nul":
		return true
	}
	return false
}
