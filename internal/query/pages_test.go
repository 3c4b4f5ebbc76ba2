package query

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func matches(t *testing.T, rule PageRule, page string) bool {
	t.Helper()
	expression, err := regexp.Compile("^(?:" + rule.Regexp() + ")$")
	require.NoError(t, err)
	assert.Equal(t, expression.MatchString(page), PageRules{rule}.Name(page) == rule.String())
	return expression.MatchString(page)
}

func TestPageRule(t *testing.T) {
	for _, c := range []struct {
		rule, page string
		want       bool
	}{
		{"/item/:id", "/item/7", true}, {"/item/:id", "/item/", false}, {"/item/:id", "/item/7/reviews", false},
		{"/docs/*", "/docs/", true}, {"/docs/*", "/docs/a/b\nc", true}, {"/docs/*", "/docs", false},
		{"/*.html", "/a/b.html", true}, {"/*.html", "/a/bxhtml", false}, {"/a:b", "/a:c", false},
	} {
		var rule PageRule
		require.NoError(t, rule.UnmarshalText([]byte(c.rule)))
		assert.Equal(t, c.want, matches(t, rule, c.page), "%s on %s", c.rule, c.page)
	}
	_, err := ParsePageRule("item/:id")
	assert.ErrorContains(t, err, "must begin with a slash")
}

func FuzzParsePageRule(f *testing.F) {
	f.Add(`/a.+?()|[]{}^$"#@&<>~\/:id/*`)
	f.Add("/\xff")
	f.Fuzz(func(t *testing.T, text string) {
		if rule, err := ParsePageRule(text); err == nil {
			require.True(t, matches(t, rule, text), "a rule matches its own name")
		}
	})
}
