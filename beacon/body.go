package beacon

import (
	"errors"
	"fmt"

	"github.com/alogd/alogd/event"
)

// ErrTooManyEvents is the cause when a POST holds more beacons than its limit.
var ErrTooManyEvents = errors.New("more events than limits.events_per_post")

// ErrTooLarge is the cause when the beacons in a POST, written out, are out of all proportion to it.
var ErrTooLarge = errors.New("the beacons expand to many times limits.body")

// BodyLimits bound the JSON in a POST.
type BodyLimits struct {
	Events, Depth int
	// Expanded bounds the query strings together, since a name is repeated for each item of its list.
	Expanded int
}

// SplitBody returns a query string for each beacon in a POST, each beginning with the URL's own query.
// The body is a query string, a JSON object, or a JSON list of either. Its Content-Type is not asked,
// since sendBeacon labels every string text/plain and curl labels everything form-encoded.
func SplitBody(query, body []byte, limits BodyLimits) ([][]byte, error) {
	value := event.Value(trimLine(body))
	if !value.IsObject() && !value.IsList() {
		return [][]byte{appendQuery(appendQuery(nil, query), value)}, nil
	}
	if err := event.CheckJSON(value, limits.Depth); err != nil {
		return nil, err
	}
	var queries [][]byte
	for item := range value.Items() {
		if len(queries) == limits.Events {
			return nil, fmt.Errorf("%w (%d)", ErrTooManyEvents, limits.Events)
		}
		args := appendQuery(make([]byte, 0, len(query)+len(item)), query)
		switch {
		case item.IsString():
			args = appendQuery(args, item.Text(nil))
		case item.IsObject():
			args = appendObjectAsQuery(args, item, limits.Expanded)
		default:
			return nil, fmt.Errorf("item %d of the list is neither an object nor a query string", len(queries)+1)
		}
		if limits.Expanded -= len(args); limits.Expanded < 0 {
			return nil, ErrTooLarge
		}
		queries = append(queries, args)
	}
	return queries, nil
}

func appendQuery(dst, query []byte) []byte {
	if len(dst) > 0 && len(query) > 0 {
		dst = append(dst, '&')
	}
	return append(dst, query...)
}

// appendObjectAsQuery repeats the name for each item of a list, and joins nested names with dots,
// so that a credential is masked at any depth. It stops once dst is past the limit.
func appendObjectAsQuery(dst []byte, object event.Value, limit int) []byte {
	var walk func(name []byte, value event.Value)
	walk = func(name []byte, value event.Value) {
		switch {
		case len(dst) > limit:
		case value.IsList():
			for item := range value.Items() {
				walk(name, item)
			}
		case value.IsObject():
			if len(name) > 0 {
				name = append(name, '.')
			}
			fields, _ := event.AppendFields(nil, value) // checked by SplitBody
			for _, field := range fields {
				walk(appendQueryEscaped(name, field.Name), field.Value)
			}
		case string(value) != "null":
			dst = appendQueryEscaped(append(appendQuery(dst, name), '='), value.Text(nil))
		}
	}
	walk(nil, object)
	return dst
}
