package event

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math"
)

// Value is one JSON value as it is written: a string with its quotes, a number, a list, and so on.
type Value []byte

// Field is one member of a JSON object. It points into the text it was read from.
type Field struct {
	Name  []byte
	Value Value
}

// IsString reports whether v is a JSON string.
func (v Value) IsString() bool { return len(v) > 0 && v[0] == '"' }

// IsList reports whether v is a JSON array.
func (v Value) IsList() bool { return len(v) > 0 && v[0] == '[' }

// IsObject reports whether v is a JSON object.
func (v Value) IsObject() bool { return len(v) > 0 && v[0] == '{' }

// Text returns what a string holds, or any other value as it is written.
// A string with escapes is decoded onto the end of *scratch, or into new memory if scratch is nil.
func (v Value) Text(scratch *[]byte) []byte {
	if !v.IsString() {
		return v
	}
	inside := v[1 : len(v)-1]
	if bytes.IndexByte(inside, '\\') < 0 {
		return inside
	}
	if scratch == nil {
		return appendUnescaped(nil, inside)
	}
	start := len(*scratch)
	*scratch = appendUnescaped(*scratch, inside)
	return (*scratch)[start:]
}

// Items yields the items of a list, or v itself if it is no list.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsList() {
			_ = v != nil && yield(v)
			return
		}
		for s := scan(v, '['); s.next(); {
			if !yield(s.field.Value) {
				return
			}
		}
	}
}

// First returns the first item of a list, or v itself if it is no list.
func (v Value) First() Value {
	for item := range v.Items() {
		return item
	}
	return nil
}

// MaxFields bounds the members of a received object, each of which takes some hundred bytes to handle however short it is.
const MaxFields = 100_000

// ErrTooManyFields is the cause when an object has more than MaxFields members.
var ErrTooManyFields = errors.New("an object has more than 100,000 fields")

// AppendFields splits a JSON object into its members without decoding them. It checks the
// punctuation only, so that it can also read what nginx writes, such as "size":-.
// The builder checks each value that it is given.
func AppendFields(dst []Field, object []byte) ([]Field, error) {
	return appendFields(dst, object, math.MaxInt)
}

// AppendReceivedFields is AppendFields for an object that no builder here wrote. It stops at MaxFields.
func AppendReceivedFields(dst []Field, object []byte) ([]Field, error) {
	return appendFields(dst, object, len(dst)+MaxFields)
}

func appendFields(dst []Field, object []byte, limit int) ([]Field, error) {
	s := scan(object, '{')
	for s.next() {
		if len(dst) == limit {
			return dst, ErrTooManyFields
		}
		dst = append(dst, s.field)
	}
	return dst, s.err
}

// scanner steps through the members of an object or the items of a list.
type scanner struct {
	text    []byte
	at      int
	closer  byte
	started bool
	field   Field
	err     error
}

func scan(text []byte, opener byte) scanner {
	s := scanner{text: text, closer: opener + 2} // in ASCII, { and [ stand two before } and ]
	if s.peek() != opener {
		s.fail(`"` + string(opener) + `"`)
	}
	s.at++
	return s
}

func (s *scanner) next() bool {
	if s.err != nil {
		return false
	}
	switch c := s.peek(); {
	case c == s.closer:
		if s.at++; s.peek() != 0 || s.at < len(s.text) {
			return s.fail("the end")
		}
		return false
	case !s.started:
		s.started = true
	case c == ',':
		s.at++
	default:
		return s.fail(`"," or "` + string(s.closer) + `"`)
	}
	if s.closer == '}' && !s.readName() {
		return false
	}
	return s.readValue()
}

func (s *scanner) readName() bool {
	if s.peek() != '"' {
		return s.fail("a quoted name")
	}
	// Names are short and seldom escaped: a plain loop beats two searches.
	end := s.at + 1
	for end < len(s.text) && s.text[end] != '"' && s.text[end] != '\\' {
		end++
	}
	switch {
	case end < len(s.text) && s.text[end] == '"':
		s.field.Name, s.at = s.text[s.at+1:end], end+1
	case s.readValue():
		s.field.Name = s.field.Value.Text(nil)
	default:
		return false
	}
	if s.peek() != ':' {
		return s.fail(`":"`)
	}
	s.at++
	return true
}

func (s *scanner) readValue() bool {
	var end int
	var ok bool
	switch s.peek() {
	case '"':
		end, ok = stringEnd(s.text, s.at)
	case '{', '[':
		end, ok = nestedEnd(s.text, s.at)
	default:
		end = bareEnd(s.text, s.at)
		ok = end > s.at
	}
	if !ok {
		return s.fail("a whole value")
	}
	s.field.Value, s.at = s.text[s.at:end], end
	return true
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c > ' ' || (c != ' ' && c != '\t' && c != '\r' && c != '\n') {
			return c
		}
	}
	return 0
}

func (s *scanner) fail(wanted string) bool {
	s.err = fmt.Errorf("not JSON: expected %s at byte %d", wanted, s.at+1)
	return false
}

// CutString splits off the quoted string that text begins with. It returns nil and text if there is none.
func CutString(text []byte) (quoted Value, rest []byte) {
	if Value(text).IsString() {
		if end, ok := stringEnd(text, 0); ok {
			return text[:end], text[end:]
		}
	}
	return nil, text
}

// stringEnd returns the offset after the string that opens at start.
func stringEnd(text []byte, start int) (int, bool) {
	for end := start + 1; ; {
		quote := bytes.IndexByte(text[end:], '"')
		if quote < 0 {
			return 0, false
		}
		end += quote + 1
		backslashes := 0
		for text[end-2-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return end, true
		}
	}
}

func nestedEnd(text []byte, start int) (int, bool) {
	for i, depth := start, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			end, ok := stringEnd(text, i)
			if !ok {
				return 0, false
			}
			i = end - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1, true
			}
		}
	}
	return 0, false
}

func bareEnd(text []byte, start int) int {
	for i, c := range text[start:] {
		if c <= ' ' || c == ',' || c == '}' || c == ']' || c == '"' {
			return start + i
		}
	}
	return len(text)
}

// IsNumber reports whether text is a number by JSON's grammar, which has no NaN, sign or leading zero.
func IsNumber(text []byte) bool {
	text = bytes.TrimPrefix(text, []byte("-"))
	rest, ok := skipDigits(text)
	if !ok || (text[0] == '0' && len(text)-len(rest) > 1) {
		return false
	}
	if len(rest) > 0 && rest[0] == '.' {
		rest, ok = skipDigits(rest[1:])
	}
	if ok && len(rest) > 0 && rest[0]|0x20 == 'e' {
		if rest = rest[1:]; len(rest) > 0 && (rest[0] == '+' || rest[0] == '-') {
			rest = rest[1:]
		}
		rest, ok = skipDigits(rest)
	}
	return ok && len(rest) == 0
}

func skipDigits(text []byte) (rest []byte, found bool) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[i:], i > 0
}
