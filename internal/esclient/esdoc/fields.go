// Package esdoc is the form of an event inside an index: the mapping, the document, and the way back.
//
// A document holds, under their own names, only the values that the index's mapping takes. All others
// go to the overflow. No event can therefore be refused for its shape, or grow the mapping by itself.
package esdoc

import (
	"maps"
	"strings"

	"github.com/alogd/alogd/internal/query"
)

// Version numbers the mapping and the document form.
const Version = 1

// The fields that a document may have beside the event's own.
const (
	// Overflow lists, as name=value, each value that cannot be searched under its own name.
	// It is text; its keyword sub-field holds each entry whole. Hidden fields get no entry, so that no search finds them.
	Overflow = "overflow"
	// OverflowSource holds, as they were sent, the members that are missing or incomplete in the document.
	// It is a JSON object inside a string: a node's parser keeps a table of the keys it has seen, and
	// a flood of new ones makes it copy that table for each document until the heap is full.
	OverflowSource = "overflow_source"
	// FirstHitType is the first arg_t. It is set only when arg_t is a list.
	FirstHitType = "first_arg_t"
)

// Reserved reports whether a path is one of those fields, or lies inside one.
func Reserved(path string) bool {
	name, _, _ := strings.Cut(path, ".")
	return name == Overflow || name == OverflowSource || name == FirstHitType
}

// EntryPrefix returns what comes before each of a field's values in the Overflow.
func EntryPrefix(path string) string {
	// As in the entry, each byte of a character that was cut in two becomes U+FFFD.
	return string([]rune(path[:min(len(path), maxName)])) + "="
}

const eventValue = "arg_eventValue"

// MaxKeyword is the longest whole value, in UTF-16 units, that can be matched and aggregated.
// A unit takes up to three bytes, and a term holds 32,766.
const MaxKeyword = 10_000

// Property is one field of a mapping, as far as alogd writes or reads it.
type Property struct {
	Type            string     `json:"type,omitempty"`
	Format          string     `json:"format,omitempty"`
	Index           *bool      `json:"index,omitempty"`
	Enabled         *bool      `json:"enabled,omitempty"`
	Norms           *bool      `json:"norms,omitempty"`
	IgnoreAbove     int        `json:"ignore_above,omitempty"`
	IgnoreMalformed bool       `json:"ignore_malformed,omitempty"`
	Fields          Properties `json:"fields,omitempty"`
	Properties      Properties `json:"properties,omitempty"`
}

// Properties are fields by name. In a request, a name with dots stands for a field inside objects.
type Properties map[string]Property

// Keyword is the mapping of a field that is matched and aggregated as a whole.
func Keyword() Property { return Property{Type: "keyword", IgnoreAbove: MaxKeyword} }

// Number is the mapping of a numeric field.
func Number() Property { return Property{Type: "double", IgnoreMalformed: true} }

// OwnFields returns the fields that alogd itself writes. With lean set, most get doc values and no inverted
// index, which not every release can search.
func OwnFields(lean bool) Properties {
	// An inverted index costs little for the fields that few events have, so those always get one.
	const (
		indexed = `tags source path hostname arg_utm_source arg_utm_medium arg_utm_campaign
			arg_eventCategory arg_eventAction arg_eventLabel arg_timingCategory arg_timingVar arg_timingLabel
			arg_exDescription arg_exFatal ` + FirstHitType
		scanned = `event_id type @version host clientip upstreamhost http_host url xff referer agent status
			site page visitor key_id country ua_browser ua_version ua_os ua_os_version ua_device
			arg_t arg_sid arg_ts arg_site arg_page arg_title arg_referrer`
		numbers = "size responsetime upstreamtime " + eventValue
	)
	keyword, number := Keyword(), Number()
	if lean {
		keyword.Index, number.Index = new(false), new(false)
	}
	text := Property{Type: "text", Norms: new(false), Fields: Properties{"keyword": keyword}}
	fields := Properties{
		// The first format is what events have, and has no optional parts to try. The others are the default.
		"@timestamp":   {Type: "date", Format: "strict_date_time||strict_date_optional_time||epoch_millis"},
		"message":      text,
		Overflow:       text,
		OverflowSource: {Type: "object", Enabled: new(false)},
	}
	for names, property := range map[string]Property{indexed: Keyword(), scanned: keyword, numbers: number} {
		for name := range strings.FieldsSeq(names) {
			fields[name] = property
		}
	}
	for _, metric := range query.Metrics() {
		fields[metric.Field()] = number
	}
	return fields
}

// With returns the fields of p and of more. Those of more win.
func (p Properties) With(more Properties) Properties {
	all := maps.Clone(p)
	maps.Copy(all, more)
	return all
}
