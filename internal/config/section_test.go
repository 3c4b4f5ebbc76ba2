package config_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/config"
)

func read(t *testing.T, content string) config.Section {
	file, err := config.Read(write(t, content))
	require.NoError(t, err)
	return file
}

func TestAPathFindsItsSettingHoweverItIsWritten(t *testing.T) {
	for _, content := range []string{
		"a: {b: {c: 1}}", "a.b.c: 1", "a.b: {c: 1}", "A: {B.c: 1}", "a.b.c.d: 1", "a: [{x: 1}, {b.c: 1}, {b: {c: 2}}]", "x: &x {b.c: 1}\na: {<<: *x}",
	} {
		file := read(t, content)
		assert.False(t, file.Has("a.b.cc") || file.Has("b.c") || file.Drop("a.c"), content)
		assert.True(t, file.Has("a.b.c") && file.Drop("a.b.c"), content)
		assert.False(t, file.Has("a.b.c"), content)
	}
}

func TestTakeAndAssumeUnit(t *testing.T) {
	file := read(t, "spool: {sync: 250, hosts: [a, b]}\nsecond.sync: 2s")
	file.AssumeUnit("spool.sync", "ms")
	file.AssumeUnit("second.sync", "ms")
	var hosts []string
	var s settings
	require.NoError(t, file.Take("spool.hosts", &hosts))
	require.NoError(t, file.Decode(&s))
	assert.Equal(t, []string{"a", "b"}, hosts)
	assert.Equal(t, []time.Duration{250 * time.Millisecond, 2 * time.Second}, []time.Duration{s.Spool.Sync, s.Second.Sync})
}

func TestASectionBecomesAnEndpoint(t *testing.T) {
	var sections struct {
		Good config.Section `yaml:"good"`
		Bad  config.Section `yaml:"bad"`
	}
	require.NoError(t, read(t, "good.key: own\ngood.paths: [a]\nbad:\n  key: x\n  pahts: y").Decode(&sections))
	defaults := map[string]string{"key": "default", "workers": "3"}

	good, err := sections.Good.Endpoint("beats://a,b", defaults)
	require.NoError(t, err)
	var settings backend
	require.NoError(t, good.Decode(&settings))
	assert.Equal(t, "beats://a,b", good.Address())
	assert.Equal(t, backend{Key: "own", Workers: 3, Paths: []string{"a"}}, settings)

	bad, err := sections.Bad.Endpoint("file:", defaults)
	require.NoError(t, err)
	assert.ErrorContains(t, bad.Decode(&settings), `a.yml:5: unknown setting "pahts"`)
}
