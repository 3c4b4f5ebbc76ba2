package config

import (
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Section is a file or a part of one, as it was written. It lets another product's layout be read
// with errors that still point at the user's own lines. The zero Section is empty.
//
// A path is a dotted name. It finds its setting whether that is nested, dotted or merged in, and in every item of a list.
type Section struct {
	origin origin
	node   *yaml.Node
}

// decodeNode adds to the section, since dotted keys name it once for each of its settings.
func (s *Section) decodeNode(o origin, node *yaml.Node) error {
	if s.node == nil {
		s.origin, s.node = o, &yaml.Node{Kind: yaml.MappingNode, Line: node.Line}
	}
	if node.Kind != yaml.MappingNode {
		return o.notMapping(node, "")
	}
	s.node.Content = append(s.node.Content, node.Content...)
	return nil
}

// IsEmpty reports whether the section sets nothing.
func (s Section) IsEmpty() bool { return s.node == nil || len(s.node.Content) == 0 }

// Decode fills the structs that targets point to. A key that none of them has is an error.
func (s Section) Decode(targets ...any) error {
	if s.node == nil {
		return nil
	}
	values := make([]reflect.Value, len(targets))
	for i, target := range targets {
		values[i] = reflect.ValueOf(target).Elem()
	}
	return s.origin.decodeFields(s.node, "", values...)
}

// Errorf returns an error that points at the section.
func (s Section) Errorf(format string, args ...any) error {
	return s.origin.errorf(s.node, format, args...)
}

// Has reports whether a setting is written.
func (s Section) Has(path string) (found bool) {
	visit(s.node, path, func(*yaml.Node) bool { found = true; return true })
	return found
}

// Drop removes a setting, and reports whether it was written.
func (s Section) Drop(path string) (found bool) {
	visit(s.node, path, func(*yaml.Node) bool { found = true; return false })
	return found
}

// Take removes a setting, and fills what target points to from it.
func (s Section) Take(path string, target any) (err error) {
	visit(s.node, path, func(value *yaml.Node) bool {
		err = errors.Join(err, s.origin.decode(value, reflect.ValueOf(target).Elem(), path))
		return false
	})
	return err
}

var bareNumber = regexp.MustCompile(`^\d+$`)

// AssumeUnit appends a unit to a setting that is written as a bare number.
func (s Section) AssumeUnit(path, unit string) {
	visit(s.node, path, func(value *yaml.Node) bool {
		if bareNumber.MatchString(value.Value) {
			value.Value += unit
		}
		return true
	})
}

// Endpoint returns an input or output with the section's settings, and with defaults for those it leaves out.
func (s Section) Endpoint(address string, defaults map[string]string) (e Endpoint, err error) {
	if s.node == nil {
		return e, errors.New("a list has an empty item: remove its dash")
	}
	if s.node.Kind != yaml.MappingNode {
		return e, s.origin.notMapping(s.node, "")
	}
	node := &yaml.Node{Kind: yaml.MappingNode, Line: s.node.Line, Content: slices.Clone(s.node.Content)}
	add := func(name, value string) {
		node.Content = append(node.Content, textNode(name, node.Line), textNode(value, node.Line))
	}
	add("to", address)
	for _, name := range slices.Sorted(maps.Keys(defaults)) {
		if !s.Has(name) {
			add(name, defaults[name])
		}
	}
	err = e.decodeNode(s.origin, node)
	return e, err
}

func textNode(text string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: line, Value: text}
}

// visit calls keep for each value at path or under it, and removes those for which it returns false.
func visit(node *yaml.Node, path string, keep func(value *yaml.Node) bool) {
	if node == nil {
		return
	}
	if node = unalias(node); node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			visit(item, path, keep)
		}
		return
	}
	var kept []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		switch key, value := strings.ToLower(pair[0].Value), unalias(pair[1]); {
		case key == "<<":
			visit(value, path, keep)
		case strings.HasPrefix(path, key+"."):
			visit(value, path[len(key)+1:], keep)
		case strings.HasPrefix(key+".", path+".") && !keep(value):
			continue
		}
		kept = append(kept, pair...)
	}
	node.Content = kept
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
