package lines

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// Charset is an encoding, with the way it writes line ends. It is not safe for concurrent use.
type Charset struct {
	decoder *encoding.Decoder // nil for UTF-8
	// The length of newline is the size of a code unit: a line can only begin at a multiple of it.
	newline, carriageReturn []byte
}

// LookupCharset returns the charset of a name from Java, IANA or the web.
func LookupCharset(name string) (*Charset, error) {
	label := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), "-bom")
	// As in Java, UTF-16 and UTF-32 are big-endian unless a byte order mark says otherwise.
	switch strings.NewReplacer("-", "", "_", "").Replace(label) {
	case "", "plain", "utf8":
		return newCharset(unicode.UTF8), nil
	case "utf16", "utf16be":
		return newCharset(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)), nil
	case "utf16le":
		return newCharset(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)), nil
	case "utf32", "utf32be":
		return newCharset(utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)), nil
	case "utf32le":
		return newCharset(utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)), nil
	case "cp936", "ms936", "euccn":
		label = "gbk"
	case "cp932", "shiftjis":
		label = "shift_jis"
	case "cp950", "ms950":
		label = "big5"
	case "cp949", "ms949":
		label = "euc-kr"
	}
	found, err := htmlindex.Get(label)
	if err != nil {
		found, _ = ianaindex.IANA.Encoding(label) // it has the DOS and EBCDIC code pages
	}
	if found == nil || found == encoding.Replacement {
		return nil, fmt.Errorf("%q is not a known encoding: use a name such as utf-8, gbk, big5, shift_jis or utf-16le", name)
	}
	return newCharset(found), nil
}

func newCharset(e encoding.Encoding) *Charset {
	c := new(Charset)
	if e != unicode.UTF8 {
		c.decoder = e.NewDecoder()
	}
	// Every encoding has these two characters.
	c.newline, _ = e.NewEncoder().Bytes([]byte("\n"))
	c.carriageReturn, _ = e.NewEncoder().Bytes([]byte("\r"))
	return c
}

// declared returns the charset that a byte order mark at the start of head names, and the mark's size.
// Without a mark it returns c.
func (c *Charset) declared(head []byte) (*Charset, int) {
	for _, bom := range [...]struct{ mark, name string }{
		{"\xEF\xBB\xBF", "utf-8"},
		{"\xFF\xFE\x00\x00", "utf-32le"},
		{"\x00\x00\xFE\xFF", "utf-32be"},
		{"\xFF\xFE", "utf-16le"},
		{"\xFE\xFF", "utf-16be"},
	} {
		if bytes.HasPrefix(head, []byte(bom.mark)) {
			named, _ := LookupCharset(bom.name)
			return named, len(bom.mark)
		}
	}
	return c, 0
}

// indexNewline returns where the first line end begins in text, which starts on a code unit, or -1.
func (c *Charset) indexNewline(text []byte) int {
	unit := len(c.newline)
	if unit == 1 {
		return bytes.IndexByte(text, c.newline[0])
	}
	for from := 0; ; from++ {
		at := bytes.Index(text[from:], c.newline)
		if at < 0 {
			return -1
		}
		if from += at; from%unit == 0 {
			return from
		}
	}
}

// decode returns raw as UTF-8, using *scratch if it has to be converted. If raw was cut off,
// half a character at its end is dropped.
func (c *Charset) decode(raw []byte, cut bool, scratch *[]byte) []byte {
	if c.decoder == nil {
		for back := 1; cut && back < utf8.UTFMax && back <= len(raw); back++ {
			if last := raw[len(raw)-back:]; utf8.RuneStart(last[0]) && !utf8.FullRune(last) {
				return raw[:len(raw)-back]
			}
		}
		return raw
	}
	c.decoder.Reset()
	text := (*scratch)[:0]
	for err := transform.ErrShortDst; err == transform.ErrShortDst; { //nolint:errorlint // transform returns it bare
		var wrote, read int
		text = slices.Grow(text, 2*len(raw)+utf8.UTFMax)
		wrote, read, err = c.decoder.Transform(text[len(text):cap(text)], raw, !cut)
		text, raw = text[:len(text)+wrote], raw[read:]
	}
	*scratch = text
	return text
}
