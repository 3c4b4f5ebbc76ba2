// Package filter changes or drops events on their route: kv, mutate, json and grep.
//
// A Runner splits an event into its fields once, passes them through a whole chain of filters,
// and builds the result once.
package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/config"
)

// Filter is one step of a chain. Once it is set up, any number of Runners may share it.
type Filter interface {
	// Set takes one line of settings.
	Set(name string, values []string) error
	// Complete is called after the last Set, and reports what is missing.
	Complete() error
	apply(r *record) error
}

// New returns a filter of the named type, with its defaults.
func New(kind string) (Filter, error) {
	switch kind {
	case "kv":
		return &kv{source: "message"}, nil
	case "mutate":
		return &mutate{}, nil
	case "json":
		return &jsonFilter{source: "message"}, nil
	case "grep":
		return &grep{}, nil
	}
	return nil, fmt.Errorf("no filter has the type %q: %s", kind, config.Suggest(kind, []string{"kv", "mutate", "json", "grep"}))
}

// ErrDropped is the result for an event that a filter leaves out on purpose.
var ErrDropped = errors.New("dropped by a filter")

// ErrorField holds the reason in an event that a filter failed on.
const ErrorField = "filter_error"

// Runner applies chains of filters, reusing its memory. It is not safe for concurrent use.
type Runner struct{ record record }

// NewRunner returns a Runner that decodes and masks as the parser does, and lets JSON nest maxDepth levels.
func NewRunner(parser *beacon.Parser, maxDepth int) *Runner {
	return &Runner{record{pairs: parser.NewEncoder(), maxDepth: maxDepth}}
}

// Apply returns the event as the chain leaves it, with the same id and time. If it changed, it is built in b.
// An error comes with the position of the filter that failed or dropped it.
func (r *Runner) Apply(b *event.Builder, e event.Event, chain []Filter) (result event.Event, at int, err error) {
	if at, err = r.run(e, chain); err != nil {
		return e, at, err
	}
	return r.record.build(b, e), 0, nil
}

func (r *Runner) run(e event.Event, chain []Filter) (at int, err error) {
	r.record.load(e)
	for at, filter := range chain {
		if err := filter.apply(&r.record); err != nil {
			return at, err
		}
	}
	return 0, nil
}

// Failed returns the event as it reached the filter that failed, with the reason in ErrorField.
// The fields that the rest of the chain would have masked are masked.
func (r *Runner) Failed(b *event.Builder, e event.Event, chain []Filter, at int, reason error) event.Event {
	_, _ = r.run(e, chain[:at]) // these have just succeeded
	r.mask(chain[at:])
	r.record.addText("", ErrorField, []byte(reason.Error()))
	return r.record.build(b, e)
}

// Mask returns the event unfiltered, but for masking the fields that the chain would have masked.
func (r *Runner) Mask(b *event.Builder, e event.Event, chain []Filter) event.Event {
	r.record.load(e)
	r.mask(chain)
	return r.record.build(b, e)
}

func (r *Runner) mask(chain []Filter) {
	for _, filter := range chain {
		if splitter, ok := filter.(*kv); ok {
			_ = splitter.split(&r.record, false) // text past the limit stays as it is
		}
	}
}

func unknownSetting(name string, known ...string) error {
	return fmt.Errorf("unknown setting %q: %s", name, config.Suggest(name, known))
}

// one returns the only value of a setting.
func one(name string, values []string) (string, error) {
	if len(values) != 1 {
		return "", fmt.Errorf("%s takes one value: put it in quotes if it holds a space", name)
	}
	return values[0], nil
}

// fieldList reads the names of fields to change, parted by spaces or commas.
func fieldList(name string, values []string) ([]string, error) {
	fields := strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' })
	if len(fields) == 0 {
		return nil, fmt.Errorf("%s needs the name of a field", name)
	}
	return fields, changeable(fields...)
}

func changeable(fields ...string) error {
	for _, field := range fields {
		if slices.Contains([]string{event.TimeField, event.IDField, event.TypeField}, field) {
			return fmt.Errorf("a filter cannot change %s, which decides where a repeat of the event is found: use another field", field)
		}
	}
	return nil
}
