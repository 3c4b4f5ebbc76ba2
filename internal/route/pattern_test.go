package route

import (
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPatterns(t *testing.T) {
	for _, c := range []struct{ patterns, matched, missed string }{
		{"a", "a", "ab a.b b A"},
		{"a.*", "a.b a.", "a a.b.c ab"},
		{"a*z", "az abz", "a.z"},
		{"a.**", "a a.b a.b.c", "ab b.a"},
		{"**.a", "a b.a b.c.a", "ba a.b"},
		{"a.**.b", "a.b a.x.b a.x.y.b", "ab a.xb ax.b"},
		{"{a,b.{c,d*}}", "a b.c b.d b.dx", "b b.e a.c"},
		{"a.{b,c.**}", "a.b a.c a.c.d", "a.b.d a.cd"},
		{"a b.*", "a b.c", "b a.c"},
		{`/a\.\d+|b/`, "a.12 b", "a.12x xb"},
		{`a+(b) \*`, "a+(b) *", "aab x"},
		{"日志.*", "日志.错误", "日.错误"},
	} {
		compiled, err := compilePatterns(strings.Fields(c.patterns))
		require.NoError(t, err)
		for _, tag := range strings.Fields(c.matched + " " + c.missed) {
			assert.Equal(t, slices.Contains(strings.Fields(c.matched), tag), compiled.MatchString(tag), "%s on %s", c.patterns, tag)
		}
	}
}

// naiveMatch compares a pattern without braces to a tag, part by part.
func naiveMatch(pattern, tag []string) bool {
	switch {
	case len(pattern) == 0:
		return len(tag) == 0
	case pattern[0] == "**":
		return naiveMatch(pattern[1:], tag) || (len(tag) > 0 && naiveMatch(pattern, tag[1:]))
	case len(tag) == 0:
		return false
	}
	matched, _ := path.Match(pattern[0], tag[0])
	return matched && naiveMatch(pattern[1:], tag[1:])
}

// randomPattern returns a pattern, and the patterns without braces that it stands for.
// As in Fluentd, ** may stand for no part only beside a dot of its own, so none touches a brace or another.
func randomPattern(random *rand.Rand, depth int) (text string, plain []string) {
	var parts []string
	plain = []string{""}
	for range 1 + random.IntN(3) {
		part := []string{"a", "b", "ab", "*", "a*", "*b", "**", "{"}[random.IntN(8)]
		if (part == "**" && (depth > 0 || slices.Contains(parts[max(len(parts)-1, 0):], "**"))) || (part == "{" && depth == 2) {
			part = "a"
		}
		choices := []string{part}
		if part == "{" {
			left, lefts := randomPattern(random, depth+1)
			right, rights := randomPattern(random, depth+1)
			part, choices = "{"+left+","+right+"}", slices.Concat(lefts, rights)
		}
		var longer []string
		for _, start := range plain {
			for _, choice := range choices {
				longer = append(longer, strings.TrimPrefix(start+"."+choice, "."))
			}
		}
		parts, plain = append(parts, part), longer
	}
	return strings.Join(parts, "."), plain
}

func randomTag(random *rand.Rand) string {
	parts := make([]string, 1+random.IntN(4))
	for i := range parts {
		parts[i] = []string{"a", "b", "ab", "ba", "c"}[random.IntN(5)]
	}
	return strings.Join(parts, ".")
}

func naiveMatchAny(plain []string, tag string) bool {
	return slices.ContainsFunc(plain, func(p string) bool { return naiveMatch(strings.Split(p, "."), strings.Split(tag, ".")) })
}

func TestPatternsAgreeWithANaiveMatcher(t *testing.T) {
	random, matches := rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		text, plain := randomPattern(random, 0)
		compiled, err := compilePatterns([]string{text})
		require.NoError(t, err)
		for range 30 {
			tag := randomTag(random)
			want := naiveMatchAny(plain, tag)
			require.Equal(t, want, compiled.MatchString(tag), "%s on %s", text, tag)
			if want {
				matches++
			}
		}
	}
	assert.Greater(t, matches, 3000, "the cases must not all miss")
}

// The warnings and the search for loops rest on this.
func TestSampleTagsShowEveryCombinationOfMatches(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 150 {
		var patterns []*regexp.Regexp
		for range 3 {
			text, _ := randomPattern(random, 0)
			compiled, err := compilePatterns([]string{text})
			require.NoError(t, err)
			patterns = append(patterns, compiled)
		}
		combination := func(tag string) (matched [3]bool) {
			for i, pattern := range patterns {
				matched[i] = pattern.MatchString(tag)
			}
			return matched
		}
		tags, complete := sampleTags(patterns)
		require.True(t, complete)
		shown := map[[3]bool]bool{{}: true}
		for _, tag := range tags {
			shown[combination(tag)] = true
		}
		for range 100 {
			tag := randomTag(random)
			require.True(t, shown[combination(tag)], "%v on %s", patterns, tag)
		}
	}
}
