package query

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/alogd/alogd/event"
)

// HiddenName is the field in which jfilebeat agents send their credential. It is stored
// and delivered like any other, but nothing that reads through the API may learn its value.
const HiddenName = "user_token"

// Hidden reports whether a field is HiddenName, at any depth, or lies inside it.
func Hidden(field string) bool {
	for part := range strings.SplitSeq(field, ".") {
		if part == HiddenName {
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
	if !bytes.Contains(value, []byte(HiddenName)) {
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
