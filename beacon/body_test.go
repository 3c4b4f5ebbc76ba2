package beacon

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
)

var bodyLimits = BodyLimits{Events: 3, Depth: 4, Expanded: 1000}

func TestBodiesBecomeQueryStrings(t *testing.T) {
	for body, want := range map[string][]string{
		"t=pageview\r\n": {"site=a&t=pageview"},
		"\uFEFF" + `{"t":"a&b=c+%","n":1,"x":null}`: {"site=a&t=a%26b%3Dc%2B%25&n=1"},
		`[{"tag":["a","b"]}, "t=event", {}]`:        {"site=a&tag=a&tag=b", "site=a&t=event", "site=a"},
		`{"user":{"name":"首","pass":true},"z":"z"}`: {"site=a&user.name=首&user.pass=true&z=z"},
		`[]`: nil,
	} {
		queries, err := SplitBody([]byte("site=a"), []byte(body), bodyLimits)
		require.NoError(t, err, body)
		var got []string
		for _, query := range queries {
			got = append(got, string(query))
		}
		assert.Equal(t, want, got, body)
	}
}

func TestBadBodies(t *testing.T) {
	for body, want := range map[string]string{
		`{"t":`:           "not JSON",
		`[{},7]`:          "item 2 of the list",
		`[{},{},{},{}]`:   ErrTooManyEvents.Error(),
		`{"a":[[[[1]]]]}`: event.ErrTooDeep.Error(),
		`{"` + strings.Repeat("n", 100) + `":[` + strings.Repeat("1,", 20) + `1]}`: ErrTooLarge.Error(),
	} {
		_, err := SplitBody(nil, []byte(body), bodyLimits)
		assert.ErrorContains(t, err, want, body)
	}
}

func FuzzBody(f *testing.F) {
	f.Add(`[{"a":{"token":["x"]},"b":"\ud83d"},"c=%"]`)
	e := newEncoder(f)
	f.Fuzz(func(t *testing.T, body string) {
		queries, _ := SplitBody(nil, []byte(body), bodyLimits)
		require.LessOrEqual(t, len(queries), bodyLimits.Events)
		for _, query := range queries {
			if len(query) < 2000 {
				encode(t, e, request{args: string(query)})
			}
		}
	})
}
