package esdoc

import (
	"bytes"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
)

type kind uint8

const (
	kindOther kind = iota // takes nothing that we can vouch for
	kindObject
	kindText
	kindKeyword          // skips a value that is too long
	kindUnguardedKeyword // refuses the document instead
	kindNumber
	kindWholeNumber
	kindTime
	kindAddress
	kindBoolean
)

// rule says which values a mapped field takes.
type rule struct {
	kind      kind
	limit     float64 // the largest magnitude of a number
	timing    bool
	firstOnly bool // a beacon counts once in a percentile, however often it repeats the name
}

const (
	// maxEventValue keeps out absurd values, which would swamp any sum or average.
	maxEventValue = 1e15
	// maxToken stays within what the JSON parsers of all releases take as one number.
	maxToken = 1000
	maxName  = 255
	maxDepth = 10
)

// Schema is what one index's mapping takes, whoever wrote that mapping. The zero Schema maps nothing.
type Schema struct {
	rules map[string]rule // by dotted path
	size  int
	lean  bool
}

// Add records fields as mapped.
func (s *Schema) Add(properties Properties) { s.add("", properties) }

func (s *Schema) add(prefix string, properties Properties) {
	if s.rules == nil {
		s.rules = map[string]rule{}
	}
	for name, property := range properties {
		path := prefix + name
		for dot := range path {
			if path[dot] == '.' && !s.Has(path[:dot]) {
				s.rules[path[:dot]] = rule{kind: kindObject}
				s.size++
			}
		}
		if !s.Has(path) {
			s.size += 1 + len(property.Fields)
		}
		s.lean = s.lean || (path == event.IDField && property.Index != nil && !*property.Index)
		s.rules[path] = ruleFor(path, property)
		if s.rules[path].kind == kindObject {
			s.add(path+".", property.Properties)
		}
	}
}

// Size counts the fields as index.mapping.total_fields.limit does, with objects and sub-fields.
func (s *Schema) Size() int { return s.size }

// Learn records a new field as mapped, and returns its mapping. Cookies come with every beacon and
// are seldom searched, so in a lean index they get no inverted index either.
func (s *Schema) Learn(path string) Property {
	property := Keyword()
	if s.lean && strings.HasPrefix(path, "cookie_") {
		property.Index = new(false)
	}
	s.Add(Properties{path: property})
	return property
}

// Has reports whether a path is mapped.
func (s *Schema) Has(path string) bool {
	_, ok := s.rules[path]
	return ok
}

// Cost returns how many fields mapping a path would add. It is 0 if the path is mapped, or cannot be.
func (s *Schema) Cost(path string) int {
	if !ValidPath(path) || s.Has(path) {
		return 0
	}
	cost := 1
	for dot := range path {
		if path[dot] != '.' {
			continue
		}
		if parent, ok := s.rules[path[:dot]]; !ok {
			cost++
		} else if parent.kind != kindObject {
			return 0
		}
	}
	return cost
}

// ValidPath reports whether every release can map a field of this name.
func ValidPath(path string) bool {
	if len(path) > maxName || strings.HasPrefix(path, "_") || strings.Count(path, ".") >= maxDepth {
		return false
	}
	for name := range strings.SplitSeq(path, ".") {
		if name == "" || strings.TrimSpace(name) != name || strings.Contains(name, "*") || strings.ContainsFunc(name, unicode.IsControl) {
			return false
		}
	}
	return true
}

func ruleFor(path string, property Property) rule {
	r := ruleForType(property)
	switch {
	case Reserved(path):
		return rule{} // an event's own field of that name must not pass for ours
	case r.kind == kindTime && path != event.TimeField:
		return rule{}
	case r.kind != kindNumber && r.kind != kindWholeNumber:
	case slices.ContainsFunc(query.Metrics(), func(m query.Metric) bool { return m.Field() == path }):
		r.timing, r.firstOnly = true, true
	case path == eventValue:
		r.limit, r.firstOnly = min(r.limit, maxEventValue), true
	}
	return r
}

func ruleForType(property Property) rule {
	within := func(k kind, limit float64) rule { return rule{kind: k, limit: limit} }
	switch property.Type {
	case "", "object":
		if property.Enabled == nil || *property.Enabled {
			return rule{kind: kindObject}
		}
	case "text", "match_only_text":
		return rule{kind: kindText}
	case "keyword", "wildcard":
		if property.IgnoreAbove > 0 && property.IgnoreAbove <= MaxKeyword {
			return rule{kind: kindKeyword}
		}
		return rule{kind: kindUnguardedKeyword}
	case "double":
		return within(kindNumber, math.MaxFloat64)
	case "float":
		return within(kindNumber, 3.4e38)
	case "half_float":
		return within(kindNumber, 65504)
	case "long":
		return within(kindWholeNumber, 9.2e18)
	case "integer":
		return within(kindWholeNumber, math.MaxInt32)
	case "short":
		return within(kindWholeNumber, math.MaxInt16)
	case "byte":
		return within(kindWholeNumber, math.MaxInt8)
	case "date":
		return rule{kind: kindTime}
	case "ip":
		return rule{kind: kindAddress}
	case "boolean":
		return rule{kind: kindBoolean}
	}
	return rule{}
}

// takes reports whether the field indexes a string, number or boolean without refusing or changing it.
func (r rule) takes(value event.Value) bool {
	if len(value) > maxToken && !value.IsString() {
		return false
	}
	switch r.kind {
	case kindText, kindKeyword, kindTime:
		return true
	case kindUnguardedKeyword:
		return !overLong(value)
	case kindNumber, kindWholeNumber:
		return r.takesNumber(value.Text(nil))
	case kindAddress:
		address, err := netip.ParseAddr(string(value.Text(nil)))
		return err == nil && address.Zone() == ""
	case kindBoolean:
		return string(value) == "true" || string(value) == "false"
	}
	return false
}

func (r rule) takesNumber(text []byte) bool {
	if len(text) > maxToken || (r.kind == kindWholeNumber && bytes.ContainsAny(text, ".eE")) {
		return false
	}
	if r.timing {
		number, ok := query.Timing(text)
		return ok && number <= r.limit
	}
	number, err := strconv.ParseFloat(string(text), 64)
	return err == nil && event.IsNumber(text) && math.Abs(number) <= r.limit
}

func overLong(value event.Value) bool {
	if len(value) <= MaxKeyword {
		return false
	}
	units := 0
	for _, r := range string(value.Text(nil)) {
		units += utf16.RuneLen(r)
	}
	return units > MaxKeyword
}
