package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// origin says where settings came from, for errors: a file, or a flag.
type origin string

func (o origin) errorf(node *yaml.Node, format string, args ...any) error {
	if node.Line == 0 {
		return fmt.Errorf("%s: "+format, append([]any{o}, args...)...)
	}
	return fmt.Errorf("%s:%d: "+format, append([]any{o, node.Line}, args...)...)
}

// nodeDecoder is a setting that reads its own YAML.
type nodeDecoder interface {
	decodeNode(o origin, node *yaml.Node) error
}

// decode fills target from node, keeping its present value where the node is silent.
// It differs from the YAML library's own decoding in naming the setting and suggesting a fix,
// and in taking dotted keys, one value for a list, and plain seconds for a duration.
func (o origin) decode(node *yaml.Node, target reflect.Value, path string) error {
	if node = unalias(node); node.ShortTag() == "!!null" {
		return nil
	}
	switch custom := target.Addr().Interface().(type) {
	case nodeDecoder:
		return custom.decodeNode(o, node)
	case *time.Duration, encoding.TextUnmarshaler:
		return o.decodeScalar(node, target, path)
	}
	switch target.Kind() {
	case reflect.Pointer:
		return o.decodePointer(node, target, path)
	case reflect.Struct:
		return o.decodeFields(node, path, target)
	case reflect.Slice:
		return o.decodeList(node, target, path)
	case reflect.Map:
		return o.decodeMap(node, target, path)
	default:
		return o.decodeScalar(node, target, path)
	}
}

// decodePointer also takes true or false for a section, as in "tls: true".
func (o origin) decodePointer(node *yaml.Node, target reflect.Value, path string) error {
	on, isSwitch := parseBool(node.Value)
	_, isText := target.Interface().(encoding.TextUnmarshaler)
	isSwitch = isSwitch && !isText && target.Type().Elem().Kind() == reflect.Struct
	if isSwitch && !on {
		target.SetZero()
		return nil
	}
	if target.IsNil() {
		target.Set(reflect.New(target.Type().Elem()))
	}
	if isSwitch {
		return nil
	}
	return o.decode(node, target.Elem(), path)
}

func (o origin) decodeList(node *yaml.Node, target reflect.Value, path string) error {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	var err error
	for i, item := range items {
		err = errors.Join(err, o.decode(item, target.Index(i), path))
	}
	return err
}

func (o origin) decodeMap(node *yaml.Node, target reflect.Value, path string) error {
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	return o.eachPair(node, path, func(key, value *yaml.Node) error {
		item := reflect.New(target.Type().Elem()).Elem()
		err := o.decode(value, item, join(path, key.Value))
		target.SetMapIndex(reflect.ValueOf(key.Value), item)
		return err
	})
}

// decodeFields fills several structs from one mapping. A key that none of them has is an error.
func (o origin) decodeFields(node *yaml.Node, path string, targets ...reflect.Value) error {
	fields := map[string]reflect.Value{}
	for _, target := range targets {
		collectFields(target, fields)
	}
	return o.eachPair(node, path, func(key, value *yaml.Node) error {
		name, rest, dotted := strings.Cut(key.Value, ".")
		if dotted {
			value = &yaml.Node{Kind: yaml.MappingNode, Line: key.Line, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Line: key.Line, Value: rest}, value}}
		}
		field, known := fields[strings.ToLower(name)]
		if !known {
			return o.errorf(key, "unknown setting %q: %s", join(path, name), suggestField(name, fields))
		}
		return o.decode(value, field, join(path, name))
	})
}

func collectFields(target reflect.Value, into map[string]reflect.Value) {
	for field, value := range target.Fields() {
		switch name, flags, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
		case flags == "inline":
			collectFields(value, into)
		case name != "" && name != "-":
			into[name] = value
		}
	}
}

// suggestField also looks one level down, since a key is often just indented wrongly. A missing plural is likelier still.
func suggestField(name string, fields map[string]reflect.Value) string {
	names := slices.Sorted(maps.Keys(fields))
	if fields[name+"s"].IsValid() {
		return Suggest(name, names)
	}
	for _, section := range names {
		if inner := map[string]reflect.Value{}; fields[section].Kind() == reflect.Struct {
			if collectFields(fields[section], inner); inner[name].IsValid() {
				return fmt.Sprintf("it belongs under %q", section)
			}
		}
	}
	return Suggest(name, names)
}

// eachPair visits the keys of a mapping, and those merged in by "<<" that it does not set itself. It gathers every error.
func (o origin) eachPair(node *yaml.Node, path string, visit func(key, value *yaml.Node) error) (err error) {
	if node = unalias(node); node.Kind != yaml.MappingNode {
		return o.notMapping(node, path)
	}
	var merged []*yaml.Node
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		switch line, twice := seen[key.Value]; {
		case key.Value == "<<" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Value == "<<":
			merged = append(merged, value)
		case twice && key.Line > 0:
			err = errors.Join(err, o.errorf(key, "%q is already set on line %d: keep one", join(path, key.Value), line))
		default:
			seen[key.Value] = key.Line
			err = errors.Join(err, visit(key, value))
		}
	}
	for _, other := range merged {
		err = errors.Join(err, o.eachPair(other, path, func(key, value *yaml.Node) error {
			if _, set := seen[key.Value]; set {
				return nil
			}
			seen[key.Value] = key.Line
			return visit(key, value)
		}))
	}
	return err
}

func (o origin) notMapping(node *yaml.Node, path string) error {
	return o.errorf(node, `%s takes indented "name: value" lines`, cmp.Or(path, "this place"))
}

func (o origin) decodeScalar(node *yaml.Node, target reflect.Value, path string) error {
	if node.Kind != yaml.ScalarNode {
		return o.errorf(node, "%s takes a single value", path)
	}
	if err := setScalar(target, node.Value); err != nil {
		return o.errorf(node, "%s: %w", path, err)
	}
	return nil
}

func setScalar(target reflect.Value, text string) error {
	switch custom := target.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return custom.UnmarshalText([]byte(text))
	case *time.Duration:
		return parseDuration(custom, text)
	}
	switch {
	case target.Kind() == reflect.String:
		target.SetString(text)
	case target.Kind() == reflect.Bool:
		on, ok := parseBool(text)
		if !ok {
			return fmt.Errorf("%q is neither true nor false", text)
		}
		target.SetBool(on)
	case target.CanInt():
		number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, target.Type().Bits())
		if err != nil || number < 0 {
			return fmt.Errorf("%q is not a whole number of 0 or more", text)
		}
		target.SetInt(number)
	default:
		return yaml.Unmarshal([]byte(text), target.Addr().Interface())
	}
	return nil
}

func parseBool(text string) (on, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// parseDuration takes a plain number for seconds, as Logstash does.
func parseDuration(into *time.Duration, text string) error {
	duration, err := time.ParseDuration(strings.ToLower(text))
	if err != nil {
		duration, err = time.ParseDuration(text + "s")
	}
	if err != nil || duration < 0 {
		return fmt.Errorf("%q is not a duration: write it like 500ms, 10s or 2h", text)
	}
	*into = duration
	return nil
}

func join(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }
