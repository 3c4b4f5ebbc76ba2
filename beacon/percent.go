package beacon

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/alogd/alogd/event"
)

// arena is scratch memory for one hit. What it hands out stays valid until it is reset.
type arena []byte

// keep takes the result of appending to the arena, and returns the part that was appended.
func (a *arena) keep(grown []byte) []byte {
	added := grown[len(*a):len(grown):len(grown)]
	*a = grown
	return added
}

// percentDecoder decodes %XX and JavaScript's %uXXXX, once. A stray % stays as it is.
type percentDecoder struct {
	arena   *arena
	charset *encoding.Decoder // nil for UTF-8
	run     []byte
}

// query decodes part of a query string, where + is a space.
func (d *percentDecoder) query(raw []byte) []byte {
	if bytes.IndexByte(raw, '%') < 0 && bytes.IndexByte(raw, '+') < 0 {
		return raw
	}
	return d.decode(raw, ' ')
}

// text decodes a cookie or a path, where + is itself.
func (d *percentDecoder) text(raw []byte) []byte {
	if bytes.IndexByte(raw, '%') < 0 {
		return raw
	}
	return d.decode(raw, '+')
}

// decode returns raw as typed if its escapes spell no text: a guess at the charset would be wrong now and then.
func (d *percentDecoder) decode(raw []byte, plus byte) []byte {
	out := d.unescape(raw, plus)
	if decoded := out[len(*d.arena):]; !utf8.Valid(decoded) || (d.charset != nil && replacements(decoded) > replacements(raw)) {
		return raw
	}
	return d.arena.keep(out)
}

func replacements(text []byte) int { return bytes.Count(text, []byte("\uFFFD")) }

// loosely decodes part of a query string that query leaves as typed. Bytes that spell no text stay escaped.
func (d *percentDecoder) loosely(raw []byte) []byte {
	return d.arena.validText(d.arena.keep(d.unescape(raw, ' ')))
}

// unescape appends to the arena, for the caller to keep.
func (d *percentDecoder) unescape(raw []byte, plus byte) []byte {
	out := []byte(*d.arena)
	run := len(out) // from here on, out holds bytes in the charset
	for i := 0; i < len(raw); i++ {
		c := raw[i]
		switch {
		case c == '+':
			c = plus
		case c == '%' && i+2 < len(raw) && unhex(raw[i+1])|unhex(raw[i+2]) < 16:
			c = unhex(raw[i+1])<<4 | unhex(raw[i+2])
			i += 2
		case c == '%':
			if r, size := event.DecodeUTF16Escape(raw[i:]); size > 0 {
				out = utf8.AppendRune(d.convert(out, run), r)
				i, run = i+size-1, len(out)
				continue
			}
		case c >= utf8.RuneSelf && d.charset != nil: // unescaped text is UTF-8 already
			out = append(d.convert(out, run), c)
			run = len(out)
			continue
		}
		out = append(out, c)
	}
	return d.convert(out, run)
}

// convert turns out[from:] from the charset into UTF-8.
func (d *percentDecoder) convert(out []byte, from int) []byte {
	if d.charset == nil || from == len(out) {
		return out
	}
	d.run = append(d.run[:0], out[from:]...)
	out, _, _ = transform.Append(d.charset, out[:from], d.run) // bad input gives U+FFFD, not an error
	return out
}

// unhex returns 16 or more for what is no hex digit.
func unhex(c byte) byte {
	if isDigit(c) {
		return c - '0'
	}
	if letter := (c | 0x20) - 'a'; letter < 6 {
		return letter + 10
	}
	return 0xff
}

func appendPercent(dst []byte, c byte) []byte {
	const digits = "0123456789ABCDEF"
	return append(dst, '%', digits[c>>4], digits[c&15])
}

// appendQueryEscaped escapes what has a meaning in a query string. Other UTF-8 stays as it is,
// so that it reads back the same under any charset.
func appendQueryEscaped(dst, text []byte) []byte {
	for _, c := range text {
		if c <= ' ' || c == '%' || c == '&' || c == '=' || c == '+' || c == '#' {
			dst = appendPercent(dst, c)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// validText escapes the high bytes of text that is not UTF-8, so that JSON can hold it without loss.
func (a *arena) validText(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	out := []byte(*a)
	for _, c := range text {
		if c >= utf8.RuneSelf {
			out = appendPercent(out, c)
		} else {
			out = append(out, c)
		}
	}
	return a.keep(out)
}

func (a *arena) lowerASCII(text []byte) []byte {
	isUpper := func(c byte) bool { return c-'A' <= 'Z'-'A' }
	for first, c := range text {
		if !isUpper(c) {
			continue
		}
		lower := a.keep(append(*a, text...))
		for i := first; i < len(lower); i++ {
			if isUpper(lower[i]) {
				lower[i] |= 0x20
			}
		}
		return lower
	}
	return text
}
