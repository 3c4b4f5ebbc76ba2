package query

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/alogd/alogd/event"
)

// mayHide is a quick test: it is true of any text that holds the name of a Hidden field.
func mayHide(text []byte) bool { return bytes.Contains(text, []byte("_token")) }

// HiddenBytes is Hidden for a name on a hot path.
func HiddenBytes(field []byte) bool { return mayHide(field) && Hidden(string(field)) }

// Hidden reports whether a field is the credential of jfilebeat agents, at any depth, or lies inside it. jfilebeat's
// manual spells it in two ways. It is stored and delivered like any other, but the API must not give away its value.
func Hidden(field string) bool {
	for part := range strings.SplitSeq(field, ".") {
		if part == "user_token" || part == "uesr_token" {
			return true
		}
	}
	return false
}

// CheckField says why a field cannot be filtered or grouped, if it cannot. Backends rely on this check.
func CheckField(field string) error {
	switch {
	case field == "":
		return errors.New("the field's name is empty")
	case field == event.TimeField:
		return fmt.Errorf("%s cannot be filtered or grouped: use from, to and interval", field)
	case Hidden(field):
		return fmt.Errorf("the field %.80q is hidden", field)
	}
	return nil
}

// Redact returns a JSON value without its Hidden members. It does not change its argument.
func Redact(value event.Value) event.Value {
	if !mayHide(value) {
		return value
	}
	var kept [][]byte
	switch {
	case value.IsList():
		for item := range value.Items() {
			kept = append(kept, Redact(item))
		}
	case value.IsObject():
		fields, _ := event.AppendFields(nil, value) // what does not parse is left out
		for _, field := range fields {
			if !Hidden(string(field.Name)) {
				kept = append(kept, AppendMember(nil, event.Field{Name: field.Name, Value: Redact(field.Value)}))
			}
		}
	default:
		return value
	}
	return append(append([]byte{value[0]}, bytes.Join(kept, []byte{','})...), value[len(value)-1])
}
