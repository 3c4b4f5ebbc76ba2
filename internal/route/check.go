package route

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/alogd/alogd/internal/config"
)

// CheckOutputs reports each output that the routes name and that is not among the configured ones.
func (t *Table) CheckOutputs(configured []string) (err error) {
	for _, r := range t.rules {
		for _, output := range r.outputs {
			if name := t.outputs[output]; !slices.Contains(configured, name) {
				err = errors.Join(err, r.written.errorf("no output is named %q: %s", name, config.Suggest(name, configured)))
			}
		}
	}
	return err
}

// IdleOutputs returns a warning for each configured output that no rule sends to.
func (t *Table) IdleOutputs(configured []string) (warnings []string) {
	for _, name := range configured {
		if !slices.Contains(t.outputs, name) {
			warnings = append(warnings, fmt.Sprintf("no match sends to the output %s, so it gets no new events: name it after a to", name))
		}
	}
	return warnings
}

// CheckLabel reports a label that the routes do not define.
func (t *Table) CheckLabel(name string) error {
	if name == "" || t.HasLabel(name) {
		return nil
	}
	return fmt.Errorf("the routes do not define the label %s: %s", name, config.Suggest(name, slices.Sorted(maps.Keys(t.labels))))
}

func (t *Table) check() (err error) {
	for _, r := range t.rules {
		if unknown := t.CheckLabel(r.relabel); unknown != nil {
			err = errors.Join(err, r.written.errorf("%w", unknown))
		}
	}
	if err != nil {
		return err
	}
	t.warnOfIdleRules()
	return t.findLoop()
}

// findLoop follows every way that could loop. One that passes a retag has a known tag from there on.
// Any other keeps its tag, and stays among labels that hand over to one another.
func (t *Table) findLoop() error {
	var starts []*Way
	for _, r := range t.rules {
		if r.retag != "" {
			starts = append(starts, t.Follow(r.retag, cmp.Or(r.relabel, r.label)))
		}
	}
	circling := t.circlingLabels()
	var patterns []*regexp.Regexp
	for _, label := range circling {
		patterns = append(patterns, patternsOf(t.labels[label])...)
	}
	tags, _ := sampleTags(patterns) // a loop that these miss is caught when an event takes it
	for _, label := range circling {
		for _, tag := range tags {
			if way := t.Follow(tag, label); way.loops {
				return way.Unmatched
			}
		}
	}
	for _, way := range starts {
		if way.loops {
			return way.Unmatched
		}
	}
	return nil
}

// circlingLabels returns the labels from which relabel can follow relabel without end, whatever the tags.
func (t *Table) circlingLabels() []string {
	left := maps.Clone(t.labels)
	goesOn := func(r *rule) bool {
		_, isLeft := left[r.relabel]
		return isLeft && r.retag == ""
	}
	for before := -1; before != len(left); {
		before = len(left)
		maps.DeleteFunc(left, func(_ string, rules []*rule) bool { return !slices.ContainsFunc(rules, goesOn) })
	}
	return slices.Sorted(maps.Keys(left))
}

// warnOfIdleRules warns of each rule that is on no tag's way to a match.
func (t *Table) warnOfIdleRules() {
	used := map[*rule]bool{}
	for _, rules := range t.labels {
		markUsed(rules, used)
	}
	for _, r := range t.rules {
		switch {
		case used[r]:
		case r.filter == nil:
			t.Warnings = append(t.Warnings, fmt.Sprintf("%s: %s can never match: the matches above it in %s take all of its tags", r.place, r.heading, r.label))
		default:
			t.Warnings = append(t.Warnings, fmt.Sprintf("%s: %s can never apply: put it above a match in %s that takes its tags", r.place, r.heading, r.label))
		}
	}
}

func markUsed(rules []*rule, used map[*rule]bool) {
	tags, complete := sampleTags(patternsOf(rules))
	for _, tag := range tags {
		end := slices.IndexFunc(rules, func(r *rule) bool { return r.filter == nil && r.tags.MatchString(tag) })
		for _, r := range rules[:end+1] {
			used[r] = used[r] || r.tags.MatchString(tag)
		}
	}
	for _, r := range rules {
		used[r] = used[r] || !complete // no warning without proof
	}
}

func patternsOf(rules []*rule) []*regexp.Regexp {
	patterns := make([]*regexp.Regexp, len(rules))
	for i, r := range rules {
		patterns[i] = r.tags
	}
	return patterns
}
