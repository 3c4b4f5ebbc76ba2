package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alogd/alogd/event"
)

// field is the way to a value: one name, or several for a value inside an object.
type field []string

func parseField(text string) (field, error) {
	names := field{text}
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		names = strings.Split(text[1:len(text)-1], "][")
	}
	malformed := func(name string) bool { return name == "" || strings.ContainsAny(name, "[]{% \t") }
	switch {
	case slices.ContainsFunc(names, malformed):
		return nil, errors.New("write a field like %{type} or %{[fields][app]}, and a date like %{+YYYY.MM.dd}")
	case names[0] == event.TimeField:
		return nil, errors.New("this would give each millisecond a name of its own; write a date like %{+YYYY.MM.dd}")
	case chosenByVisitors(names[0]):
		return nil, fmt.Errorf("visitors choose the value of %s, so anyone could create any number of files or indices; "+
			"use %%{type}, or route such events to an output of their own", names[0])
	}
	return names, nil
}

func chosenByVisitors(name string) bool {
	switch name {
	case "site", "page", "source", "url", "http_host", "referer", "agent", "xff", "clientip", "visitor", "message",
		event.IDField, "args", "cookies", "request_id", "purpose":
		return true
	}
	return strings.HasPrefix(name, "arg_") || strings.HasPrefix(name, "cookie_") || strings.HasPrefix(name, "ua_")
}

// of returns the field's text, or that of its first item. An object and null have none.
func (f field) of(e event.Event) []byte {
	if len(f) == 1 && f[0] == event.TypeField {
		return e.Type()
	}
	value := event.Value(e.JSON)
	for _, name := range f {
		if !value.IsObject() {
			return nil
		}
		value = event.Event{JSON: value}.Get(name)
	}
	if value = value.First(); value.IsObject() || value.IsList() || string(value) == "null" {
		return nil
	}
	return value.Text(nil)
}
