package filter

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/alogd/alogd/event"
)

// jsonFilter parses the JSON text in the source field. Its members replace the fields of the same names.
type jsonFilter struct {
	source string
	// target, if set, is the one field that takes the whole value.
	target string
	remove []string
}

func (f *jsonFilter) Set(name string, values []string) (err error) {
	switch name {
	case "source":
		f.source, err = one(name, values)
	case "target":
		f.target, err = one(name, values)
	case "remove_field":
		var fields []string
		fields, err = fieldList(name, values)
		f.remove = append(f.remove, fields...)
	default:
		err = unknownSetting(name, "source", "target", "remove_field")
	}
	return err
}

func (f *jsonFilter) Complete() error { return changeable(f.target) }

func (f *jsonFilter) apply(r *record) error {
	source := r.get(f.source)
	if source == nil {
		return nil
	}
	added := len(r.fields)
	if err := f.parse(r, r.keep(append(r.memory, bytes.TrimSpace(r.textOf(source))...))); err != nil {
		return fmt.Errorf("json: %s: %w", f.source, err)
	}
	r.names = r.names[:0]
	for _, field := range r.fields[added:] {
		r.names = append(r.names, field.Name)
	}
	slices.SortFunc(r.names, bytes.Compare)
	left := headerFields + len(slices.DeleteFunc(r.fields[headerFields:added], func(old event.Field) bool {
		_, replaced := slices.BinarySearchFunc(r.names, old.Name, bytes.Compare)
		return replaced
	}))
	r.fields, r.changed = append(r.fields[:left], r.fields[added:]...), true
	r.removeBefore(left, f.remove)
	return nil
}

// parse appends the new fields to the record, and checks them.
func (f *jsonFilter) parse(r *record, text []byte) (err error) {
	added := len(r.fields)
	if f.target != "" {
		// Inside braces, the scanner finds where the value ends, and so refuses text that follows it.
		wrapped := append(event.AppendQuoted(append(r.memory, '{'), []byte(f.target)), ':')
		text = r.keep(append(append(wrapped, text...), '}'))
	}
	if r.fields, err = event.AppendReceivedFields(r.fields, text); err != nil {
		return err
	}
	if f.target != "" && len(r.fields) != added+1 {
		return errors.New("not JSON: expected one value")
	}
	r.checker.Reset()
	r.checker.MaxDepth = r.maxDepth
	r.checker.Begin(event.ID{}, "")
	for _, field := range r.fields[added:] {
		if err := r.checker.AddField(field); err != nil {
			return err
		}
	}
	return nil
}
