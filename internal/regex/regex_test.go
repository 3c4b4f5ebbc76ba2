package regex

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJavaExpressions(t *testing.T) {
	for _, c := range []struct{ expression, matched, unmatched string }{
		{`^[\u4e00-\u9fa5]+$`, "交易", "u4e00"},
		{`^\p{Alpha}[\p{Digit}x]\P{Punct}`, "a1b", "a1!"},
		{`\p{IsHan}\h\R`, "上\t\r\n", "上hR"},
		{`(?<=id=)\d+(?!\d|x)`, "id=12", "id=12x"},
		{`(\w)\1`, "aa", "ab"},
		{`^a*+b`, "aab", "aa"},
		{`\Q\h.\E`, `\h.`, " x"},
		{`(?i)error`, "ERROR", "err"},
		{`^(?=\w)`, "a", "上"},
		{`a(bcd)?e`, "ae", "abe"},
	} {
		r, err := Compile(c.expression, nil)
		require.NoError(t, err)
		assert.True(t, r.Match([]byte(c.matched)), c.expression)
		assert.False(t, r.Match([]byte(c.unmatched)), c.expression)
	}
}

func TestBothEnginesCapture(t *testing.T) {
	for _, expression := range []string{`(?<a>\d+)-(?<b>x)?`, `(?<=上)(?<a>\d+)-(?<b>x)?`} {
		r, err := Compile(expression, nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"", "12"}, r.Capture([]byte("上12-"), []string{"b", "a"}))
		assert.Nil(t, r.Capture([]byte("上-"), []string{"a"}))
	}
}

func TestARunawayMatchIsGivenUp(t *testing.T) {
	var reported error
	r, err := Compile(`^(?=a)(a|aa)+\1$`, func(err error) { reported = err })
	require.NoError(t, err)
	assert.False(t, r.Match([]byte(strings.Repeat("a", 80)+" secret")))
	require.Error(t, reported)
	assert.NotContains(t, reported.Error(), "secret")
}

// What Go can read by itself must keep its meaning through the translation and the literal search.
func FuzzAgreesWithGo(f *testing.F) {
	for _, expression := range []string{`ab`, `.*a.*?b.*`, `ab.*ba`, `a\n.*b`, `(?s)a.*b`, `a(?i)b`, `.*`} {
		for _, text := range []string{"", "aba", "ab\xffba", "b a", "a\nb", "a\nxab", "aB"} {
			f.Add(expression, text)
		}
	}
	f.Add(`(ab)+c\x{FFFD}|\Q]\E`, "abc\xff")
	f.Add(`[\p{L}\]]x{2}\u12`, "]xx")
	f.Fuzz(func(t *testing.T, expression, text string) {
		r, err := Compile(expression, func(error) {})
		if plain, plainErr := regexp.Compile(expression); plainErr == nil && translate(expression) == expression {
			require.NoError(t, err)
			require.Equal(t, plain.MatchString(text), r.Match([]byte(text)))
		}
	})
}
