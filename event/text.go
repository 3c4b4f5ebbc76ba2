package event

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// These have the lowest and the highest bit of each byte set, for testing eight bytes at once.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// AppendQuoted appends text as a JSON string.
func AppendQuoted(dst, text []byte) []byte {
	start, size := len(dst), len(text)+len(`""`)
	dst = slices.Grow(dst, size)
	if quoted := dst[start : start+size]; copyIfPlain(quoted[1:], text) {
		quoted[0], quoted[size-1] = '"', '"'
		return dst[:start+size]
	}
	return append(AppendEscaped(append(dst, '"'), text), '"')
}

// copyIfPlain copies ASCII that needs no escaping, and gives up at anything else. Most values are such, and so
// short that one pass over overlapping words takes half the time of a check and a copy.
func copyIfPlain(dst, text []byte) bool {
	le, size := binary.LittleEndian, len(text)
	switch {
	case size >= 8:
		for at := 0; at < size-8; at += 8 {
			word := le.Uint64(text[at:])
			if le.PutUint64(dst[at:], word); !plainWord(word) {
				return false
			}
		}
		word := le.Uint64(text[size-8:])
		le.PutUint64(dst[size-8:], word)
		return plainWord(word)
	case size >= 4:
		first, last := le.Uint32(text), le.Uint32(text[size-4:])
		le.PutUint32(dst, first)
		le.PutUint32(dst[size-4:], last)
		return plainWord(uint64(first)<<32 | uint64(last))
	case size > 0:
		first, middle, last := text[0], text[size/2], text[size-1]
		dst[0], dst[size/2], dst[size-1] = first, middle, last
		return plainWord(uint64(first)*0x0101010101010000 | uint64(middle)<<8 | uint64(last))
	}
	return true
}

// AppendEscaped appends text as the inside of a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendEscaped(dst, text []byte) []byte {
	for {
		n := plainPrefix(text)
		dst = append(dst, text[:n]...)
		if n == len(text) {
			return dst
		}
		if text[n] == '"' {
			var taken int
			if dst, taken = appendQuoteRun(dst, text[n:]); taken > 0 {
				text = text[n+taken:]
				continue
			}
		}
		switch c := text[n]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, '\\', 'n')
		case c == '\t':
			dst = append(dst, '\\', 't')
		case c < ' ':
			const digits = "0123456789abcdef"
			dst = append(dst, '\\', 'u', '0', '0', digits[c>>4], digits[c&15])
		default:
			dst = utf8.AppendRune(dst, utf8.RuneError)
		}
		text = text[n+1:]
	}
}

// appendQuoteRun escapes text eight bytes at a time for as long as only quotes need it, as in a logged
// line of JSON, and returns how much it took.
func appendQuoteRun(dst, text []byte) (_ []byte, taken int) {
	const lows, most = highs - ones, 1024
	text = text[:min(len(text), most)]
	at, out := len(dst), slices.Grow(dst, 2*len(text)+8)
	for out = out[:cap(out)]; taken+8 <= len(text); taken, at = taken+8, at+8 {
		word := binary.LittleEndian.Uint64(text[taken:])
		if (word|(word-ones*' ')|((word^ones*'\\')-ones))&highs != 0 {
			break
		}
		binary.LittleEndian.PutUint64(out[at:], word)
		// Each quote gets a backslash, and the rest of the word is written again one byte further on.
		for quotes := ^((word ^ ones*'"') + lows) & highs; quotes != 0; quotes, at = quotes&(quotes-1), at+1 {
			shift := bits.TrailingZeros64(quotes) &^ 7
			place := (*[9]byte)(out[at+shift/8:])
			place[0] = '\\'
			binary.LittleEndian.PutUint64(place[1:], word>>shift)
		}
	}
	return out[:at], taken
}

// plainPrefix returns how many leading bytes may stand in a JSON string as they are.
func plainPrefix(text []byte) int {
	for i := 0; ; {
		for ; i+8 <= len(text); i += 8 {
			if marks := specialBytes(binary.LittleEndian.Uint64(text[i:])); marks != 0 {
				i += bits.TrailingZeros64(marks) / 8
				break
			}
		}
		if i == len(text) || text[i] < ' ' || text[i] == '"' || text[i] == '\\' {
			return i
		}
		for more := true; more; more = i < len(text) && text[i] >= utf8.RuneSelf {
			r, size := utf8.DecodeRune(text[i:])
			if r == utf8.RuneError && size == 1 {
				return i
			}
			i += size
		}
	}
}

// specialBytes marks the first of eight bytes that is a control character, a quote, a backslash or not ASCII.
// It may mark any that follow that one.
func specialBytes(word uint64) uint64 {
	return (word | (word - ones*' ') | ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)) & highs
}

func plainWord(word uint64) bool { return specialBytes(word) == 0 }

// appendUnescaped decodes the inside of a JSON string. It also reads the \xHH that nginx writes
// without escape=json, and keeps any other stray backslash as typed.
func appendUnescaped(dst, text []byte) []byte {
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c != '\\' || i+1 == len(text) {
			dst = append(dst, c)
			continue
		}
		if r, size := DecodeUTF16Escape(text[i:]); size > 0 {
			dst = utf8.AppendRune(dst, r)
			i += size - 1
		} else if value, ok := hexAfter(text[i+1:], 'x', 2); ok {
			dst = append(dst, byte(value))
			i += 3
		} else if plain := shortEscape(text[i+1]); plain != 0 {
			dst = append(dst, plain)
			i++
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

func shortEscape(c byte) byte {
	switch c {
	case '"', '\\', '/':
		return c
	case 'n':
		return '\n'
	case 'r':
		return '\r'
	case 't':
		return '\t'
	case 'b':
		return '\b'
	case 'f':
		return '\f'
	}
	return 0
}

// DecodeUTF16Escape reads JSON's \uXXXX or JavaScript's %uXXXX, or a surrogate pair of them, at the
// start of text. It returns a size of 0 if there is none, and U+FFFD for half a pair.
func DecodeUTF16Escape(text []byte) (r rune, size int) {
	const escapeLen = len(`\uXXXX`)
	first, ok := hexAfter(text[1:], 'u', 4)
	if !ok {
		return 0, 0
	}
	if !utf16.IsSurrogate(first) {
		return first, escapeLen
	}
	if rest := text[escapeLen:]; len(rest) > 0 && rest[0] == text[0] {
		second, _ := hexAfter(rest[1:], 'u', 4)
		if r := utf16.DecodeRune(first, second); r != utf8.RuneError {
			return r, 2 * escapeLen
		}
	}
	return utf8.RuneError, escapeLen
}

func hexAfter(text []byte, mark byte, digits int) (rune, bool) {
	if len(text) <= digits || text[0] != mark {
		return 0, false
	}
	value, err := strconv.ParseUint(string(text[1:1+digits]), 16, 16)
	return rune(value), err == nil
}
