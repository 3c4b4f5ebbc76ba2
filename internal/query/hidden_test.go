package query

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
)

const withTokens = `{"user_token":"x","a":[{"user_token":["x"],"b":1},"user_token",[2,null]],"fields.user_token":"x","c":{"d":"","e":"f"},"user_tokens":3}`

func TestRedact(t *testing.T) {
	assert.Equal(t, `{"a":[{"b":1},"user_token",[2,null]],"c":{"d":"","e":"f"},"user_tokens":3}`, string(Redact(event.Value(withTokens))))
}

func TestWalkSkipsHiddenAndMissingValues(t *testing.T) {
	members, err := event.AppendFields(nil, []byte(withTokens))
	require.NoError(t, err)
	var seen []string
	Walk(members, func(name []byte, value event.Value) bool {
		seen = append(seen, string(name)+"="+string(value))
		return true
	})
	assert.Equal(t, []string{`a.b=1`, `a="user_token"`, `a=2`, `c.e="f"`, `user_tokens=3`}, seen)
}
