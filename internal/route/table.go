// Package route says where events go, by their tag and label, from a file in Fluentd's notation.
//
// Load gives a Table, which never changes. Each goroutine that routes events makes a Router of it.
package route

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/alogd/alogd/internal/filter"
)

// Table is a checked routes file.
type Table struct {
	// Warnings name the rules that can never apply, each with its file and line.
	Warnings []string

	// labels holds each label's rules in order.
	labels map[string][]*rule
	// rules holds all of them, in the order of the file.
	rules []*rule
	// outputs holds every name that follows a "to".
	outputs []string
}

// place is a line of a file.
type place struct {
	file string
	line int
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

func (p place) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: "+format, append([]any{p}, args...)...)
}

// rule is a <filter> or a <match> in one label.
type rule struct {
	place
	label string
	// heading is the opening line, as it is shown.
	heading string
	tags    *regexp.Regexp
	// filter is nil for a match.
	filter filter.Filter
	action
}

// action is what a match does. The zero action drops.
type action struct {
	// summary is the action, or a filter's type, as it is shown.
	summary string
	// written is the line of the action.
	written place
	// outputs are positions in Table.outputs.
	outputs        []int
	retag, relabel string
}

func (a action) handsOver() bool { return a.retag != "" || a.relabel != "" }

// Outputs returns the names of the outputs that the routes send to. Results refer to them by position.
func (t *Table) Outputs() []string { return t.outputs }

// HasLabel reports whether the routes define a label.
func (t *Table) HasLabel(name string) bool {
	_, defined := t.labels[name]
	return defined
}

// Way is all that happens to the events of one tag and label, as long as no filter drops or fails on them.
type Way struct {
	// Outputs are positions in Table.Outputs. There are none if the events are dropped or unmatched.
	Outputs []int
	// Unmatched says why no rule takes the events.
	Unmatched error

	// tag and label are the events' at the end.
	tag, label string
	steps      []step
	// filters are those of the steps, and filterSteps their steps.
	filters     []filter.Filter
	filterSteps []step
	loops       bool
}

// step is a rule that applies, and the tag that it sees.
type step struct {
	*rule
	tag string
}

// Follow finds the way of a tag, which may end in a label. A label given beside it takes the place of that one.
func (t *Table) Follow(tag, label string) *Way {
	tag, suffix := SplitTag(tag)
	w := &Way{tag: tag, label: "@" + strings.TrimPrefix(cmp.Or(label, suffix, RootLabel), "@")}
	for seen := map[step]bool{}; ; {
		match := t.firstMatch(w)
		if match == nil {
			return w
		}
		taken := step{match, w.tag}
		if seen[taken] {
			w.loops, w.Unmatched = true, match.written.errorf("routing loop: the tag %.64q comes back to this rule; end its way with to or drop", w.tag)
			return w
		}
		seen[taken], w.steps = true, append(w.steps, taken)
		if !match.handsOver() {
			w.Outputs = match.outputs
			return w
		}
		w.tag, w.label = cmp.Or(match.retag, w.tag), cmp.Or(match.relabel, w.label)
	}
}

// firstMatch goes down the rules of the way's present label, and adds the filters that it passes.
func (t *Table) firstMatch(w *Way) *rule {
	rules, defined := t.labels[w.label]
	if !defined {
		w.Unmatched = fmt.Errorf("the routes do not define the label %.64q", w.label)
		return nil
	}
	for _, r := range rules {
		switch {
		case !r.tags.MatchString(w.tag):
		case r.filter == nil:
			return r
		default:
			passed := step{r, w.tag}
			w.steps, w.filterSteps, w.filters = append(w.steps, passed), append(w.filterSteps, passed), append(w.filters, r.filter)
		}
	}
	w.Unmatched = fmt.Errorf("no match in %s takes the tag %.64q", w.label, w.tag)
	return nil
}

// Explain returns a line for each rule on the way.
func (w *Way) Explain() []string {
	lines := make([]string, len(w.steps))
	for i, s := range w.steps {
		lines[i] = fmt.Sprintf("%s: %s in %s: %s %s", s.place, s.tag, s.label, s.heading, s.summary)
	}
	return lines
}

// output returns the position of an output's name, which it adds if it is new.
func (t *Table) output(name string) int {
	if !slices.Contains(t.outputs, name) {
		t.outputs = append(t.outputs, name)
	}
	return slices.Index(t.outputs, name)
}
