package query

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseFilter(t *testing.T) {
	for text, want := range map[string]Filter{
		"page:is:/a|b":                     {"page", Is, []string{"/a|b"}},
		"page:is:":                         {"page", Is, []string{""}},
		"page:not:/x:is:y":                 {"page", IsNot, []string{"/x:is:y"}},
		"arg_http://cdn/a.png:contains:8":  {"arg_http://cdn/a.png", Contains, []string{"8"}},
		`arg_title:any:a\|b|c\\|d\e|`:      {"arg_title", Is, []string{"a|b", `c\`, `d\e`, ""}},
		"country:none:US|DE":               {"country", IsNot, []string{"US", "DE"}},
		"arg_user_token_count:is:anything": {"arg_user_token_count", Is, []string{"anything"}},
	} {
		got, err := ParseFilter(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"page=/a": "no operator", "page:is": "no operator", "page:like:x": "no operator", ":is:x": "empty", "page:contains:": "no text",
		"user_token:is:x": "hidden", "fields.user_token.a:contains:x": "hidden", "@timestamp:is:x": "from, to", "page:is:\xff": "UTF-8",
	} {
		_, err := ParseFilter(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func FuzzParseFilter(f *testing.F) {
	f.Add(`a:b:any:x\||\\`)
	f.Add("user_token:not:")
	f.Fuzz(func(t *testing.T, text string) {
		if filter, err := ParseFilter(text); err == nil {
			require.True(t, strings.HasPrefix(text, filter.Field+":"))
			require.NotEmpty(t, filter.Values)
			require.False(t, Hidden(filter.Field))
		}
	})
}
