// Package curate deletes, closes, merges and moves a cluster's indices by the dates in their names.
// It keeps no state: a step is planned only while the cluster needs it, so any number of processes may run one policy.
package curate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/alogd/alogd/internal/esclient"
)

// Policy is a list of rules. It is safe for concurrent use.
type Policy struct {
	rules []rule
	zone  *time.Location
}

// NewPolicy checks rules for indices that are named after the dates in zone.
func NewPolicy(rules []Rule, zone *time.Location) (*Policy, error) {
	policy := &Policy{zone: zone}
	for i, given := range rules {
		compiled, err := compileRule(given)
		if err != nil && len(rules) > 1 {
			err = fmt.Errorf("rule %d: %w", i+1, err)
		}
		if err != nil {
			return nil, err
		}
		policy.rules = append(policy.rules, compiled)
	}
	return policy, nil
}

// Expired reports whether the policy deletes an index of that name now.
func (p *Policy) Expired(index string) bool { return p.ruleFor(Delete, index, time.Now()) != nil }

// ruleFor returns nil if no rule of an action selects an index. The last of several wins,
// so that two allocate rules do not move an index back and forth.
func (p *Policy) ruleFor(action, index string, now time.Time) *rule {
	for i := range slices.Backward(p.rules) {
		if r := &p.rules[i]; r.Action == action && r.selects(index, now.In(p.zone)) {
			return r
		}
	}
	return nil
}

// Step is one action on one index.
type Step struct {
	Index string
	rule  *rule
}

func (s Step) String() string {
	switch s.rule.Action {
	case Optimize:
		return fmt.Sprintf("optimize %s max_num_segments=%d", s.Index, s.rule.segments)
	case Allocate:
		return fmt.Sprintf("allocate %s %s=%s", s.Index, s.rule.attribute, s.rule.value)
	}
	return s.rule.Action + " " + s.Index
}

// Run takes every step that the cluster needs, and reports each when it is done. With dryRun it only reports.
// A step that the cluster refuses does not keep the others from being taken.
func (p *Policy) Run(ctx context.Context, client *esclient.Client, dryRun bool, report func(Step)) (failures error) {
	now, c := time.Now(), cluster{client}
	indices, err := c.list(ctx, p.prefixes())
	if err != nil {
		return fmt.Errorf("list the indices: %w", err)
	}
	for _, action := range Actions() {
		for _, index := range indices {
			step := Step{index.Name, p.ruleFor(action, index.Name, now)}
			if step.rule == nil {
				continue
			}
			taken, err := c.take(ctx, step, index, dryRun)
			if taken {
				report(step)
			}
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", step, err))
			}
			if esclient.Unreachable(err) {
				return failures
			}
		}
	}
	return failures
}

func (p *Policy) prefixes() []string {
	var prefixes []string
	for _, r := range p.rules {
		prefixes = append(prefixes, r.Prefix)
	}
	return slices.Compact(slices.Sorted(slices.Values(prefixes)))
}
