package curate

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The actions, under Curator's names.
const (
	Delete   = "delete"
	Close    = "close"
	Optimize = "optimize"
	Allocate = "allocate"
)

// Actions lists the actions in the order that they run. Deleting makes room for merging,
// and an index is merged while it is still on the fast disks.
func Actions() []string { return []string{Delete, Close, Optimize, Allocate} }

// maxAge keeps every cutoff inside the calendar.
const maxAge = 100_000

// Rule is an action and the indices that it is for: those that meet all its conditions.
type Rule struct {
	Action string `yaml:"action"`

	Prefix string `yaml:"prefix"`
	// Regex must match from the start of the name, and an Exclude may match anywhere, as in Curator.
	Regex   string   `yaml:"regex"`
	Exclude []string `yaml:"exclude"`

	OlderThan  *int   `yaml:"older_than"`
	NewerThan  *int   `yaml:"newer_than"`
	TimeUnit   string `yaml:"time_unit"`
	Timestring string `yaml:"timestring"`
	// AnyAge lets a Delete go without OlderThan. In a file, a forgotten age would empty the cluster at the next start.
	AnyAge bool `yaml:"-"`

	// MaxNumSegments is how many segments Optimize leaves in a shard.
	MaxNumSegments *int `yaml:"max_num_segments"`
	// Rule is the node attribute that Allocate requires, as name=value.
	Rule string `yaml:"rule"`
}

// rule is a Rule that is checked, and has its defaults.
type rule struct {
	Rule
	regex            *regexp.Regexp
	excludes         []*regexp.Regexp
	dates            timestring
	segments         int
	attribute, value string
}

func compileRule(given Rule) (r rule, err error) {
	r.Rule = given
	r.Action, r.TimeUnit = strings.ToLower(r.Action), strings.ToLower(cmp.Or(r.TimeUnit, "days"))
	if r.dates, err = compileTimestring(cmp.Or(r.Timestring, "%Y.%m.%d")); err != nil {
		return r, err
	}
	return r, errors.Join(r.compileAction(), r.compileNames(), r.checkAges())
}

var allocationRule = regexp.MustCompile(`^([a-zA-Z][\w.-]*)=([\w.-]+)$`)

func (r *rule) compileAction() error {
	r.segments = *cmp.Or(r.MaxNumSegments, new(1))
	allocation := allocationRule.FindStringSubmatch(cmp.Or(r.Rule.Rule, "tag=stable"))
	switch {
	case !slices.Contains(Actions(), r.Action):
		return fmt.Errorf("the action is %q: choose from %s", r.Action, strings.Join(Actions(), ", "))
	case r.MaxNumSegments != nil && r.Action != Optimize:
		return fmt.Errorf("max_num_segments is for optimize, not %s: leave it out", r.Action)
	case r.Rule.Rule != "" && r.Action != Allocate:
		return fmt.Errorf("rule is for allocate, not %s: leave it out", r.Action)
	case r.segments < 1:
		return fmt.Errorf("max_num_segments is %d: it must be at least 1", r.segments)
	case allocation == nil:
		return fmt.Errorf("rule is %q: write a node attribute and its value, like tag=stable", r.Rule.Rule)
	}
	r.attribute, r.value = allocation[1], allocation[2]
	return nil
}

func (r *rule) compileNames() (err error) {
	if strings.ContainsAny(r.Prefix, `\/*?"<>| ,#:^`) || strings.HasPrefix(r.Prefix, "-") || strings.HasPrefix(r.Prefix, "_") || r.Prefix != strings.ToLower(r.Prefix) {
		return fmt.Errorf("no index begins with %q: a prefix is plain lower-case text, and regex takes a pattern", r.Prefix)
	}
	if r.regex, err = regexp.Compile(r.Regex); err != nil {
		return fmt.Errorf("regex: %w", err)
	}
	// An unset shell variable leaves '' or '^', which select everything.
	if r.Action == Delete && r.Prefix == "" && r.regex.MatchString("") {
		return errors.New("delete would take every index of that age: name the indices with a prefix, or a regex that needs at least one character")
	}
	for _, text := range r.Exclude {
		exclude, err := regexp.Compile(text)
		if err != nil {
			return fmt.Errorf("exclude: %w", err)
		}
		r.excludes = append(r.excludes, exclude)
	}
	return nil
}

func (r *rule) checkAges() error {
	for _, age := range []*int{r.OlderThan, r.NewerThan} {
		if age != nil && (*age < 0 || *age > maxAge) {
			return fmt.Errorf("the age %d is out of range: give 0 to %d", *age, maxAge)
		}
	}
	switch {
	case !slices.Contains([]string{"hours", "days", "weeks", "months"}, r.TimeUnit):
		return fmt.Errorf("the time unit is %q: choose from hours, days, weeks, months", r.TimeUnit)
	case r.Action == Delete && r.OlderThan == nil && !r.AnyAge:
		return errors.New("delete would take every index but today's: give older_than")
	case r.OlderThan != nil && r.NewerThan != nil && *r.NewerThan <= *r.OlderThan:
		return fmt.Errorf("no index is both older than %d and newer than %d %s: make the second number the larger", *r.OlderThan, *r.NewerThan, r.TimeUnit)
	}
	return nil
}

// selects reads dates in now's zone. It never takes a system index, one without a date, or one for today or later.
func (r *rule) selects(name string, now time.Time) bool {
	if at := r.regex.FindStringIndex(name); at == nil || at[0] > 0 || !strings.HasPrefix(name, r.Prefix) || strings.HasPrefix(name, ".") {
		return false
	}
	if slices.ContainsFunc(r.excludes, func(exclude *regexp.Regexp) bool { return exclude.MatchString(name) }) {
		return false
	}
	end, dated := r.dates.end(name, now.Location())
	olderThan := func(count int, unit string) bool { return !end.After(cutoff(now, count, unit)) }
	return dated && olderThan(1, "days") &&
		(r.OlderThan == nil || olderThan(*r.OlderThan, r.TimeUnit)) &&
		(r.NewerThan == nil || !olderThan(*r.NewerThan, r.TimeUnit))
}

// cutoff is when an index must have ended to be older than count units. As in Curator,
// the present hour, day or week counts as the first, and the present month does not.
func cutoff(now time.Time, count int, unit string) time.Time {
	year, month, day := now.Date()
	hour := 0
	switch unit {
	case "hours":
		hour = now.Hour() - (count - 1)
	case "days":
		day -= count - 1
	case "weeks":
		day -= daysSinceMonday(now) + 7*(count-1)
	case "months":
		month, day = month-time.Month(count), 1
	}
	return time.Date(year, month, day, hour, 0, 0, 0, now.Location())
}
