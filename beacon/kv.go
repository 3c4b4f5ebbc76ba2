package beacon

import (
	"bytes"
	"fmt"
	"iter"
	"strings"
)

// Pairs are the names and values of a text, decoded and masked as a beacon's are.
// They stay valid until the Encoder's next use.
type Pairs struct {
	// Masked is the text itself, with its secrets masked.
	Masked []byte

	list []pair
	// prefix is what the name of each pair's field begins with.
	prefix string
}

// All yields each name and value in order.
func (p Pairs) All() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, pair := range p.list {
			if !yield(pair.name.field[len(p.prefix):], pair.value) {
				return
			}
		}
	}
}

func (e *Encoder) beginPairs() {
	e.arena, e.pairs, e.argEdits, e.cookieEdits = e.arena[:0], e.pairs[:0], e.argEdits[:0], e.cookieEdits[:0]
}

// MaskURL masks a URL as a beacon's Referer is, and reports whether it held a secret.
func (e *Encoder) MaskURL(url []byte) (_ []byte, masked bool) {
	e.beginPairs()
	return e.maskURL(url, 1)
}

// SplitCookies reads a Cookie header.
func (e *Encoder) SplitCookies(header []byte) Pairs {
	e.beginPairs()
	e.readCookies(header)
	return Pairs{e.arena.splice(header, e.cookieEdits), e.pairs, "cookie_"}
}

// SplitQuery reads a query string, in which each of the ASCII separators counts as an ampersand.
func (e *Encoder) SplitQuery(query []byte, separators string) (Pairs, error) {
	e.beginPairs()
	uniform := e.arena.keep(append(e.arena, query...))
	for _, separator := range []byte(strings.Trim(separators, "&")) {
		for at := indexOfByte(uniform, 0, separator); at < len(uniform); at = indexOfByte(uniform, at+1, separator) {
			uniform[at] = '&'
		}
	}
	if err := e.readArgs(uniform); err != nil {
		return Pairs{}, err
	}
	return Pairs{e.arena.splice(query, e.argEdits), e.pairs, "arg_"}, nil
}

// SplitText reads name=value pairs between ASCII separators, as log lines have them. A value may be
// in double quotes. It is not decoded, and is masked as an argument of that name would be.
func (e *Encoder) SplitText(text []byte, separators string) (Pairs, error) {
	e.beginPairs()
	var end int
	for start := 0; start < len(text); start = end + 1 {
		end = indexOfAny(text, start, separators)
		equals := indexOfByte(text[:end], start, '=')
		if equals == start || equals >= end-1 {
			continue
		}
		from, to := equals+1, end
		if closing := closingQuote(text, from); closing < len(text) {
			from, to, end = from+1, closing, closing
		}
		if limit := e.parser.options.MaxParams; len(e.pairs) == limit {
			return Pairs{}, fmt.Errorf("%w (%d)", ErrTooManyParams, limit)
		}
		n, value := e.argName(bytes.TrimSpace(text[start:equals])), text[from:to]
		masked := n.secrecy.hides(value)
		if masked {
			value = e.mask(value)
		} else {
			value, masked = e.maskVerbatim(value)
		}
		if masked {
			e.argEdits = append(e.argEdits, edit{from, to, value})
		}
		if len(value) > 0 {
			e.pairs = append(e.pairs, pair{n, value})
		}
	}
	return Pairs{e.arena.splice(text, e.argEdits), e.pairs, "arg_"}, nil
}

// closingQuote returns where the quoted text that opens at start ends, or len(text) if there is none.
func closingQuote(text []byte, start int) int {
	if text[start] != '"' {
		return len(text)
	}
	for at := start + 1; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case '"':
			return at
		}
	}
	return len(text)
}
