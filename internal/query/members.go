package query

import "github.com/alogd/alogd/event"

// AppendMember appends a member of a JSON object as "name":value.
func AppendMember(dst []byte, member event.Field) []byte {
	dst = append(event.AppendQuoted(dst, member.Name), ':')
	return append(dst, member.Value...)
}

// Walk calls visit with the dotted name of each value in the members that can be filtered,
// until visit returns false. The name is valid during the call only.
func Walk(members []event.Field, visit func(name []byte, value event.Value) bool) {
	w := walker{visit: visit}
	w.members(members)
}

type walker struct {
	name  []byte
	visit func(name []byte, value event.Value) bool
}

func (w *walker) members(members []event.Field) bool {
	prefix := len(w.name)
	for _, member := range members {
		if HiddenBytes(member.Name) {
			continue
		}
		if w.name = append(w.name[:prefix], member.Name...); !w.value(member.Value) {
			return false
		}
	}
	return true
}

func (w *walker) value(value event.Value) bool {
	length := len(w.name)
	switch {
	case value.IsList():
		for item := range value.Items() {
			if w.name = w.name[:length]; !w.value(item) {
				return false
			}
		}
		return true
	case value.IsObject():
		members, _ := event.AppendFields(nil, value) // what does not parse has no values
		w.name = append(w.name, '.')
		return w.members(members)
	default:
		return string(value) == `""` || string(value) == "null" || w.visit(w.name, value)
	}
}
