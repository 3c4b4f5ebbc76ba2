package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/config"
)

type backend struct {
	Key     string   `yaml:"key"`
	Workers int      `yaml:"workers"`
	Paths   []string `yaml:"paths"`
}

func TestEndpointURLs(t *testing.T) {
	for _, c := range []struct {
		text, name, address string
		settings            backend
	}{
		{"store:", "store", "store:", backend{}},
		{"file:out/%{+YYYY.MM.dd}.json?workers=2", "file", "file:out/%{+YYYY.MM.dd}.json", backend{Workers: 2}},
		{"file:?paths=a&paths=b", "file", "file:", backend{Paths: []string{"a", "b"}}},
		{"REDISS://u:secret@h:6379/0?key=a+b-%{type}", "redis", "rediss://h:6379/0", backend{Key: "a+b-%{type}"}},
		{"kafka://u:secret@a:9092,[::2]:9092,c/topic?name=second", "second", "kafka://a:9092,[::2]:9092,c/topic", backend{}},
		{"https://h:9200", "http", "https://h:9200", backend{}},
	} {
		e, err := config.ParseEndpoint("--to", c.text)
		require.NoError(t, err, c.text)
		var settings backend
		require.NoError(t, e.Decode(&settings))
		assert.Equal(t, []any{c.name, c.address, c.settings}, []any{e.Name, e.Address(), settings})
	}
}

func TestABadURLIsExplainedWithoutItsPassword(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "the URL is missing",
		"/var/secret.json":                  "has no scheme",
		"redis://u:se/secret@h:6379":        "percent-encode",
		"redis://u:1?secret@h:6379":         "percent-encode",
		"redis://u:1#secret@h:6379":         "percent-encode",
		"redis://h/0?key=l?password=secret": "like ?a=1&b=2",
		"http://h/&api_key=secret":          "like ?a=1&b=2",
		"redis://h/0;password=secret":       "like ?a=1&b=2",
		"redis://h/0#password=secret":       "like ?a=1&b=2",
		"forward://h?shared_key=a&secret":   "as %26",
		"redis://u:secret@h?name=../x":      "use up to 64 letters",
	} {
		_, err := config.ParseEndpoint("--to", text)
		require.ErrorContains(t, err, want, text)
		assert.ErrorContains(t, err, "--to: ")
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestEndpointsInAFile(t *testing.T) {
	outputs := load(t, `outputs:
  - &first {to: "redis://h", key: a, workers: 2}
  - {<<: *first, name: other, key: b}
  - to: redis://h
    wokers: 2
`).Outputs
	var second backend
	require.NoError(t, outputs[1].Decode(&second))
	assert.Equal(t, "other", outputs[1].Name)
	assert.Equal(t, backend{Key: "b", Workers: 2}, second)
	assert.ErrorContains(t, outputs[2].Decode(new(backend)), `a.yml:5: unknown setting "wokers": did you mean "workers"?`)
	assert.ErrorContains(t, outputs[2].Errorf("no"), "a.yml:4: no")
}
