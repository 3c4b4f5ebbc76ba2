package beacon

import (
	"bytes"
	"cmp"

	"github.com/alogd/alogd/event"
)

func (e *Encoder) keepUnknown(name string, text []byte) {
	e.fields = append(e.fields, event.Field{Name: []byte(name), Value: e.arena.keep(event.AppendQuoted(e.arena, text))})
}

// addUnknown keeps a field of someone's own log format.
func (e *Encoder) addUnknown(b *event.Builder, field event.Field) error {
	switch value := field.Value; {
	case string(value) == "null":
	case isLiteral(value):
		return b.AddField(field)
	case value.IsList() || value.IsObject():
		if event.CheckJSON(value, cmp.Or(b.MaxDepth, event.DefaultMaxDepth)) == nil { // else AddField says why
			field.Value = e.appendMaskedJSON(nil, field.Name, value)
		}
		return b.AddField(field)
	default:
		b.AddPrefixed("", field.Name, e.maskUnknown(field.Name, value.Text((*[]byte)(&e.arena))))
	}
	return nil
}

func isLiteral(value event.Value) bool {
	return event.IsNumber(value) || string(value) == "true" || string(value) == "false"
}

// appendMaskedJSON masks each string in a checked value, by the name that is nearest to it.
func (e *Encoder) appendMaskedJSON(dst, name []byte, value event.Value) []byte {
	switch {
	case value.IsString():
		return event.AppendQuoted(dst, e.maskUnknown(name, value.Text(nil)))
	case value.IsList():
		dst = append(dst, '[')
		for item := range value.Items() {
			dst = append(e.appendMaskedJSON(dst, name, item), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), ']')
	case value.IsObject():
		dst = append(dst, '{')
		fields, _ := event.AppendFields(nil, value)
		for _, field := range fields {
			dst = append(event.AppendQuoted(dst, field.Name), ':')
			dst = append(e.appendMaskedJSON(dst, field.Name, field.Value), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), '}')
	}
	return append(dst, value...)
}

// maskUnknown allows for text being $http_cookie, $request or $http_authorization under another name.
func (e *Encoder) maskUnknown(name, text []byte) []byte {
	switch {
	case isUnset(text):
		return text
	case bytes.Contains(e.arena.lowerASCII(name), []byte("cook")):
		e.cookieEdits = e.cookieEdits[:0]
		e.readCookies(text)
		return e.arena.splice(text, e.cookieEdits)
	case e.argName(name).secrecy.hides(text):
		return e.mask(text)
	}
	// The question mark makes a query string of the text, whatever its first name looks like.
	query := e.arena.keep(append(append(e.arena, '?'), text...))
	query, _ = e.maskDecoded(query, query, 1)
	return query[1:]
}
