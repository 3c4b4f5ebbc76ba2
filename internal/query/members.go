package query

import (
	"bytes"

	"github.com/alogd/alogd/event"
)

// AppendMember appends a member of a JSON object as "name":value.
func AppendMember(dst []byte, member event.Field) []byte {
	dst = append(event.AppendEscaped(append(dst, '"'), member.Name), '"', ':')
	return append(dst, member.Value...)
}

// WalkEvent walks each member of an event.
func WalkEvent(object []byte, visit func(name []byte, value event.Value) bool) {
	members, _ := event.AppendFields(nil, object) // what does not parse has no values
	var name []byte
	for _, member := range members {
		if name = append(name[:0], member.Name...); !Walk(name, member.Value, visit) {
			return
		}
	}
}

// Walk calls visit with the dotted name of each value that can be filtered in a member of an event,
// until visit returns false. The name is valid during the call only, and may grow into name's spare room.
func Walk(name []byte, value event.Value, visit func(name []byte, value event.Value) bool) bool {
	switch {
	case bytes.Contains(name, []byte(HiddenName)) && Hidden(string(name)):
	case value.IsList():
		for item := range value.Items() {
			if item.IsList() || item.IsObject() {
				if !Walk(name, item, visit) {
					return false
				}
			} else if present(item) && !visit(name, item) {
				return false
			}
		}
	case value.IsObject():
		fields, _ := event.AppendFields(nil, value) // the builder wrote it
		for _, field := range fields {
			if !Walk(append(append(name, '.'), field.Name...), field.Value, visit) {
				return false
			}
		}
	case present(value):
		return visit(name, value)
	}
	return true
}

func present(value event.Value) bool { return string(value) != `""` && string(value) != "null" }
