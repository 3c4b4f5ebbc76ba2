package filter

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/alogd/alogd/event"
)

// mutate applies its changes in the order they are written.
type mutate struct{ changes []change }

type change func(r *record) error

func (f *mutate) Set(name string, values []string) error {
	next, err := newChange(name, values)
	f.changes = append(f.changes, next)
	return err
}

func (f *mutate) Complete() error {
	if len(f.changes) == 0 {
		return errors.New("mutate changes nothing: add a split, convert, rename, add or remove line")
	}
	return nil
}

func (f *mutate) apply(r *record) error {
	for _, next := range f.changes {
		if err := next(r); err != nil {
			return err
		}
	}
	return nil
}

func newChange(name string, values []string) (change, error) {
	usage := func(arguments string) error { return fmt.Errorf("write it as %s %s", name, arguments) }
	switch name {
	case "split":
		if len(values) < 2 || slices.Contains(values, "") {
			return nil, usage("FIELD SEPARATOR...")
		}
		return split(values[0], values[1:]), changeable(values[0])
	case "convert":
		if len(values) != 2 || converterTo(values[1]) == nil {
			return nil, usage("FIELD integer, float, string or boolean")
		}
		return convert(values[0], values[1]), changeable(values[0])
	case "rename":
		if len(values) != 2 || values[0] == values[1] {
			return nil, usage("FIELD NEW_NAME")
		}
		return rename(values[0], values[1]), changeable(values...)
	case "add":
		if len(values) != 2 {
			return nil, usage("FIELD VALUE, with quotes around a value that holds a space")
		}
		field, value := []byte(values[0]), event.AppendQuoted(nil, []byte(values[1]))
		return func(r *record) error { r.add(field, value); return nil }, changeable(values[0])
	case "remove":
		fields, err := fieldList(name, values)
		return func(r *record) error { r.remove(fields...); return nil }, err
	}
	return nil, unknownSetting(name, "split", "convert", "rename", "add", "remove")
}

// split makes a list of a string. Any other value stays as it is.
func split(field string, separators []string) change {
	first := []byte(separators[0])
	return func(r *record) error {
		at := r.find(field)
		if at < 0 || !r.fields[at].Value.IsString() {
			return nil
		}
		text := r.textOf(r.fields[at].Value)
		for _, other := range separators[1:] {
			if bytes.Contains(text, []byte(other)) {
				text = bytes.ReplaceAll(text, []byte(other), first)
			}
		}
		list := r.beginList()
		for more := true; more; {
			var part []byte
			part, text, more = bytes.Cut(text, first) // SplitSeq would allocate here
			list = append(event.AppendQuoted(list, part), ',')
		}
		r.set(at, r.endList(list))
		return nil
	}
}

func rename(from, to string) change {
	name := []byte(to)
	return func(r *record) error {
		if r.find(from) >= 0 {
			r.remove(to)
			r.fields[r.find(from)].Name, r.changed = name, true
		}
		return nil
	}
}

// convert changes a value, or each item of a list. It leaves out what is unset, where a zero would skew averages.
func convert(field, kind string) change {
	appendConverted, keepsUnset := converterTo(kind), kind == "string"
	failure := fmt.Errorf("mutate: %s holds a value that is no %s", field, kind) // the value may be a secret
	return func(r *record) error {
		at := r.find(field)
		if at < 0 {
			return nil
		}
		original := r.fields[at].Value
		r.values = r.values[:0]
		for item := range original.Items() {
			text := r.textOf(item)
			if !keepsUnset {
				text = bytes.TrimSpace(text)
			}
			if string(item) == "null" || (!keepsUnset && isUnset(text)) {
				continue
			}
			grown, ok := appendConverted(r.memory, text)
			if !ok {
				return failure
			}
			r.values = append(r.values, event.Value(r.keep(grown)))
		}
		if len(r.values) == 0 {
			r.remove(field)
		} else {
			r.set(at, r.shaped(original, r.values))
		}
		return nil
	}
}
