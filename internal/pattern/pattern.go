// Package pattern names a file or an index after an event, as in logstash-%{type}-%{+YYYY.MM.dd}.
package pattern

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/alogd/alogd/event"
)

// Pattern is a compiled name. It is safe for concurrent use.
type Pattern struct {
	parts []part
	dates dates
}

// part is one of: literal text, a field, or a date.
type part struct {
	literal string
	field   field
	date    int // 1 + the date's position in Pattern.dates
}

// Compile reads a name with %{field}, %{[outer][inner]} and %{+DATE} in it.
// Dates are those of the event's time in zone; a nil zone means UTC.
func Compile(text string, zone *time.Location) (*Pattern, error) {
	if text == "" {
		return nil, errors.New("the name is empty")
	}
	if zone == nil {
		zone = time.UTC
	}
	p := &Pattern{dates: dates{zone: zone}}
	for rest := text; rest != ""; {
		literal, after, found := strings.Cut(rest, "%{")
		if literal != "" {
			p.parts = append(p.parts, part{literal: literal})
		}
		if !found {
			break
		}
		var inside string
		if inside, rest, found = strings.Cut(after, "}"); !found {
			return nil, fmt.Errorf("name %q: a %%{ has no closing }", text)
		}
		if err := p.addReference(inside); err != nil {
			return nil, fmt.Errorf("name %q: %%{%s}: %w", text, inside, err)
		}
	}
	return p, nil
}

func (p *Pattern) addReference(inside string) error {
	if text, isDate := strings.CutPrefix(inside, "+"); isDate {
		layout, err := parseLayout(text)
		p.dates.layouts = append(p.dates.layouts, layout)
		p.parts = append(p.parts, part{date: len(p.dates.layouts)})
		return err
	}
	field, err := parseField(inside)
	p.parts = append(p.parts, part{field: field})
	return err
}

// Append appends the name for an event. Each field becomes one safe, lower-case piece of a name,
// and a missing field becomes "unknown".
func (p *Pattern) Append(dst []byte, e event.Event) []byte {
	return p.expand(dst, e, p.dates.of(e))
}

// AppendWildcard is Append with * in place of each date: it matches the event's name on any day.
func (p *Pattern) AppendWildcard(dst []byte, e event.Event) []byte {
	return p.expand(dst, e, nil)
}

func (p *Pattern) expand(dst []byte, e event.Event, dates []string) []byte {
	for i := range p.parts {
		switch part := &p.parts[i]; {
		case part.field != nil:
			dst = appendSegment(dst, part.field.of(e))
		case part.date == 0:
			dst = append(dst, part.literal...)
		case dates == nil:
			dst = append(dst, '*')
		default:
			dst = append(dst, dates[part.date-1]...)
		}
	}
	return dst
}
