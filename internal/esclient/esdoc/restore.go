package esdoc

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/alogd/alogd/event"
)

// Restore returns the event that a document's _source was made from, as a JSON object. Members that
// went to the overflow come last. A document that another product wrote comes back with all its members.
func Restore(source []byte) ([]byte, error) {
	fields, err := event.AppendFields(nil, source)
	if err != nil {
		return nil, fmt.Errorf("read a document: %w", err)
	}
	replaced := map[string]bool{FirstHitType: true}
	var originals []event.Field
	if at := slices.IndexFunc(fields, func(f event.Field) bool { return string(f.Name) == OverflowSource }); at >= 0 {
		if originals, err = event.AppendFields(nil, fields[at].Value.Text(nil)); err != nil {
			return nil, fmt.Errorf("read a document's %s: %w", OverflowSource, err)
		}
		replaced[Overflow], replaced[OverflowSource] = true, true
	}
	for _, field := range originals {
		replaced[string(field.Name)] = true
	}
	fields = slices.DeleteFunc(fields, func(f event.Field) bool { return replaced[string(f.Name)] })
	members := make([]byte, 0, len(source))
	for _, field := range append(fields, originals...) {
		members = append(appendKey(members, field.Name), field.Value...)
	}
	return slices.Concat([]byte("{"), bytes.TrimPrefix(members, []byte(",")), []byte("}")), nil
}
