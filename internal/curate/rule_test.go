package curate

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A Wednesday, in ISO week 11.
var now = time.Date(2025, 3, 12, 15, 30, 0, 0, time.UTC)

func TestSelection(t *testing.T) {
	for name, c := range map[string]struct {
		rule          Rule
		takes, spares []string
	}{
		"older than counts today as the first day": {
			Rule{OlderThan: new(5)}, []string{"a-2025.03.07", "a-2015.05.11"}, []string{"a-2025.03.08"},
		},
		"newer than is its opposite": {
			Rule{OlderThan: new(1), NewerThan: new(7)}, []string{"a-2025.03.11", "a-2025.03.06"}, []string{"a-2025.03.05", "a-2025.03.12"},
		},
		"today and later are safe from any age": {
			Rule{OlderThan: new(0)}, []string{"a-2025.03.11"}, []string{"a-2025.03.12", "a-2025.03.13", "a-2099.01.01"},
		},
		"only a real date at the end of the name counts": {
			Rule{}, []string{"2025.01.31", "app1-2024.02.29"},
			[]string{"a", "a-2025.01.31-restored", "a-2025.01.31-000001", "a-2025.01.311", "a-12025.01.31", "a-2025-01-31", "a-2025.02.29", "a-2024.13.01", "a-2024.00.00"},
		},
		"text may follow the date in the timestring": {
			Rule{Timestring: "%Y.%m.%d-web"}, []string{"a-2025.01.31-web"}, []string{"a-2025.01.31", "a-2025.01.31-webshop"},
		},
		"system indices": {Rule{Prefix: "."}, nil, []string{".monitoring-es-7-2020.01.01", ".ds-logs-2020.01.01"}},
		"a prefix is text": {
			Rule{Prefix: "a.b-"}, []string{"a.b-2020.01.01"}, []string{"axb-2020.01.01", "old-a.b-2020.01.01"},
		},
		"a regex matches from the start": {
			Rule{Regex: `web-|logstash-\d+`}, []string{"logstash-2020.01.01", "web-2020.01.01"}, []string{"logstash-web-2020.01.01", "my-logstash-2020.01.01"},
		},
		"an exclude matches anywhere": {
			Rule{Exclude: []string{"audit", `\.01$`}}, []string{"a-2020.01.02"}, []string{"a-audit-2020.01.02", "a-2020.01.01"},
		},
		"a month's index is as old as its last day": {
			Rule{Timestring: "%Y.%m", OlderThan: new(13)}, []string{"a-2025.01"}, []string{"a-2025.02", "a-2025.03", "a-2020.01.01"},
		},
		"the present month is not counted": {
			Rule{Timestring: "%Y.%m", OlderThan: new(3), TimeUnit: "months"}, []string{"a-2024.11"}, []string{"a-2024.12"},
		},
		"weeks": {
			Rule{Timestring: "%G.%V", OlderThan: new(2), TimeUnit: "Weeks"}, []string{"a-2025.09", "a-2020.53"}, []string{"a-2025.10", "a-2021.53", "a-2021.00"},
		},
		"hours": {
			Rule{Timestring: "%Y.%m.%d.%H", OlderThan: new(20), TimeUnit: "hours"}, []string{"a-2025.03.11.19"}, []string{"a-2025.03.11.20", "a-2025.03.01.24"},
		},
		"today's hours": {
			Rule{Timestring: "%Y.%m.%d.%H", OlderThan: new(1), TimeUnit: "hours"}, []string{"a-2025.03.11.23"}, []string{"a-2025.03.12.00"},
		},
		"years": {Rule{Timestring: "%Y"}, []string{"a-2024"}, []string{"a-2025"}},
		"a short year is not found inside a longer date": {
			Rule{Timestring: "%y.%m"}, []string{"a-25.02"}, []string{"a-25.03", "a-2025.03.12", "a-2024.03"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.rule.Action = Close
			r, err := compileRule(c.rule)
			require.NoError(t, err)
			for _, index := range c.takes {
				assert.True(t, r.selects(index, now), index)
			}
			for _, index := range c.spares {
				assert.False(t, r.selects(index, now), index)
			}
		})
	}
}

// Whatever the timestring and the ages, a name that ends in today's date is safe.
func FuzzTodayIsSpared(f *testing.F) {
	f.Add("logstash-", "%Y.%m.%d", "days", 0)
	f.Add("a-1", "%y%m", "hours", 1)
	f.Add("", "%G.%V(", "weeks", 0)
	f.Add("x", "%d%m%Y.%H", "months", 0)
	today := strings.NewReplacer("%Y", "2025", "%G", "2025", "%y", "25", "%m", "03", "%d", "12", "%H", "00", "%V", "11")
	f.Fuzz(func(t *testing.T, prefix, timestring, unit string, age int) {
		if r, err := compileRule(Rule{Action: Close, Timestring: timestring, TimeUnit: unit, OlderThan: &age}); err == nil && timestring != "" {
			assert.False(t, r.selects(prefix+today.Replace(timestring), now))
		}
	})
}

func TestTodayIsThatOfTheZone(t *testing.T) {
	for hours, yesterday := range map[int]bool{0: false, 8: false, 9: true} {
		policy, err := NewPolicy([]Rule{{Action: Delete, Prefix: "a-", AnyAge: true}}, time.FixedZone("", hours*3600))
		require.NoError(t, err)
		assert.Equal(t, yesterday, policy.ruleFor(Delete, "a-2025.03.12", now) != nil, hours)
	}
}

func TestLastAllocateRuleWins(t *testing.T) {
	policy, err := NewPolicy([]Rule{
		{Action: Allocate, OlderThan: new(2), Rule: "tag=warm"},
		{Action: Allocate, OlderThan: new(9), Rule: "tag=cold"},
	}, time.UTC)
	require.NoError(t, err)
	assert.Equal(t, "warm", policy.ruleFor(Allocate, "a-2025.03.09", now).value)
	assert.Equal(t, "cold", policy.ruleFor(Allocate, "a-2025.03.01", now).value)
	assert.False(t, policy.Expired("a-2025.03.01"))
}

func TestBadRulesAreRefused(t *testing.T) {
	for _, c := range []struct {
		rule    Rule
		message string
	}{
		{Rule{Action: Delete, OlderThan: new(5)}, "name the indices"},
		{Rule{Action: Delete, Regex: "^"}, "name the indices"},
		{Rule{Action: Delete, Regex: "web-|"}, "name the indices"},
		{Rule{Action: Delete, Exclude: []string{"web"}}, "name the indices"},
		{Rule{Action: Delete, Prefix: "logstash-*"}, "plain lower-case text"},
		{Rule{Action: Delete, Prefix: "a,b"}, "plain lower-case text"},
		{Rule{Action: Delete, Prefix: "a-", NewerThan: new(5)}, "give older_than"},
		{Rule{Action: "remove"}, "choose from delete"},
		{Rule{Action: Close, Regex: "("}, "regex:"},
		{Rule{Action: Close, Exclude: []string{"("}}, "exclude:"},
		{Rule{Action: Close, OlderThan: new(-1)}, "out of range"},
		{Rule{Action: Close, OlderThan: new(1 << 30)}, "out of range"},
		{Rule{Action: Close, OlderThan: new(7), NewerThan: new(1)}, "no index is both"},
		{Rule{Action: Close, TimeUnit: "day"}, "choose from hours"},
		{Rule{Action: Close, Timestring: "YYYY.MM.dd"}, "no whole date"},
		{Rule{Action: Close, Timestring: "%m.%d"}, "no whole date"},
		{Rule{Action: Close, Timestring: "%Y.%M.%d"}, "no whole date"},
		{Rule{Action: Close, Timestring: "%Y%"}, "no whole date"},
		{Rule{Action: Close, MaxNumSegments: new(1)}, "is for optimize"},
		{Rule{Action: Close, Rule: "tag=stable"}, "is for allocate"},
		{Rule{Action: Optimize, MaxNumSegments: new(0)}, "at least 1"},
		{Rule{Action: Allocate, Rule: "stable"}, "like tag=stable"},
	} {
		_, err := NewPolicy([]Rule{{Action: Close}, c.rule}, time.UTC)
		assert.ErrorContains(t, err, "rule 2: ", c.message)
		assert.ErrorContains(t, err, c.message)
	}
}
