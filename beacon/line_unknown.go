package beacon

import (
	"bytes"
	"cmp"

	"github.com/alogd/alogd/event"
)

func (e *Encoder) keepUnknown(name string, text []byte) {
	e.fields = append(e.fields, event.Field{Name: []byte(name), Value: e.arena.keep(event.AppendQuoted(e.arena, text))})
}

// addUnknown keeps a field of someone's own log format. That may well be $http_cookie, $request or
// $http_authorization under another name, so it is masked as those would be.
func (e *Encoder) addUnknown(b *event.Builder, field event.Field) error {
	value, treat := field.Value, e.treatmentOf(field.Name, treatment{})
	field.Name, _ = e.maskVerbatim(field.Name)
	switch {
	case string(value) == "null":
		return nil
	case value.IsList() || value.IsObject():
		if event.CheckJSON(value, cmp.Or(b.MaxDepth, event.DefaultMaxDepth)) == nil { // else AddField says why
			field.Value = e.appendMaskedJSON(nil, value, treat)
		}
	case event.IsNumber(value) || string(value) == "true" || string(value) == "false":
		field.Value = e.appendMaskedJSON(nil, value, treat)
	default:
		b.AddPrefixed("", field.Name, e.maskUnknown(value.Text((*[]byte)(&e.arena)), treat))
		return nil
	}
	return b.AddField(field)
}

// treatment is what a field's name, and the names around it, say of its values.
type treatment struct {
	// cookies is set if a text is a Cookie header, and an object's members are cookies.
	cookies bool
	secrecy secrecy
}

func (e *Encoder) treatmentOf(name []byte, around treatment) treatment {
	if around.cookies {
		return treatment{secrecy: max(around.secrecy, e.cookieName(name).secrecy)}
	}
	return treatment{bytes.Contains(e.arena.lowerASCII(name), []byte("cook")), max(around.secrecy, e.argName(name).secrecy)}
}

// appendMaskedJSON takes a value that has been checked.
func (e *Encoder) appendMaskedJSON(dst []byte, value event.Value, treat treatment) []byte {
	switch {
	case value.IsString():
		return event.AppendQuoted(dst, e.maskUnknown(value.Text(nil), treat))
	case value.IsList():
		dst = append(dst, '[')
		for item := range value.Items() {
			dst = append(e.appendMaskedJSON(dst, item, treat), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), ']')
	case value.IsObject():
		dst = append(dst, '{')
		fields, _ := event.AppendFields(nil, value)
		for _, field := range fields {
			name, _ := e.maskVerbatim(field.Name)
			dst = append(event.AppendQuoted(dst, name), ':')
			dst = append(e.appendMaskedJSON(dst, field.Value, e.treatmentOf(field.Name, treat)), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), '}')
	case event.IsNumber(value) && treat.secrecy.hides(value):
		return event.AppendQuoted(dst, e.mask(value))
	}
	return append(dst, value...)
}

func (e *Encoder) maskUnknown(text []byte, treat treatment) []byte {
	switch {
	case isUnset(text):
		return text
	case treat.secrecy.hides(text):
		return e.mask(text)
	case treat.cookies:
		e.cookieEdits = e.cookieEdits[:0]
		e.readCookies(text)
		return e.arena.splice(text, e.cookieEdits)
	}
	// The question mark makes a query string of the text, whatever its first name looks like.
	query, _ := e.maskVerbatim(e.arena.keep(append(append(e.arena, '?'), text...)))
	return query[1:]
}
