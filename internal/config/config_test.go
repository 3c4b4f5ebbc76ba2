package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/alogd/alogd/internal/config"
	"github.com/alogd/alogd/internal/units"
)

type spool struct {
	MaxSize units.Size    `yaml:"max_size"`
	Sync    time.Duration `yaml:"sync"`
	Workers int           `yaml:"workers"`
}

type settings struct {
	Listen   string            `yaml:"listen"`
	Verbose  bool              `yaml:"verbose"`
	Timezone config.Zone       `yaml:"timezone"`
	Sites    []string          `yaml:"sites"`
	Fields   map[string]string `yaml:"fields"`
	Spool    spool             `yaml:"spool"`
	Second   *spool            `yaml:"second"`
	Outputs  []config.Endpoint `yaml:"outputs"`
	Merging  struct {
		Patterns []string `yaml:"patterns"`
	} `yaml:"transactionline"`
}

func decodeFile(path string, target any) error {
	file, err := config.Read(path)
	if err != nil {
		return err
	}
	return file.Decode(target)
}

func write(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "a.yml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func load(t *testing.T, content string) (s settings) {
	t.Helper()
	require.NoError(t, decodeFile(write(t, content), &s))
	return s
}

func TestSettingsThatAreLeftOutKeepTheirValue(t *testing.T) {
	for _, content := range []string{"", "# nothing\n", "---\n", "spool:\n", "spool: {}", "listen: ~"} {
		s := settings{Listen: "here", Spool: spool{Workers: 3}}
		require.NoError(t, decodeFile(write(t, content), &s))
		assert.Equal(t, settings{Listen: "here", Spool: spool{Workers: 3}}, s, content)
	}
}

func TestWaysToWriteASetting(t *testing.T) {
	want := settings{Verbose: true, Sites: []string{"a"}, Spool: spool{MaxSize: 2 * units.MiB, Sync: 90 * time.Second, Workers: 1000}}
	for _, content := range []string{
		"verbose: true\nsites: [a]\nspool: {max_size: 2MiB, sync: 1m30s, workers: 1000}",
		"Verbose: YES\nsites: a\nspool.max_size: 2097152\nspool.sync: 90\nSPOOL.workers: '1_000'",
		"verbose: on\nsites: [a]\nspool: {workers: 1000, <<: [{max_size: 2 mib, workers: 5}, {max_size: 1, sync: 90S}]}",
	} {
		assert.Equal(t, want, load(t, content), content)
	}
	assert.Equal(t, &spool{}, load(t, "second: true").Second)
	assert.Nil(t, load(t, "second: false").Second)
	assert.Equal(t, &spool{Workers: 2, Sync: time.Second}, load(t, "spool: &s {workers: 2, sync: 5}\nsecond: {<<: *s, sync: 1}").Second)
	assert.Equal(t, map[string]string{"a.b": "007", "On": "no", "v": "1.10"}, load(t, "fields: {a.b: 007, On: no, v: 1.10}").Fields)
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const clean = "listen: 首页\nsites:\n  - a\n  - b\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"BOM":              "\uFEFF" + clean,
		"BOM and comment":  "\uFEFF# note\r\n" + clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"blank lines":      "\n" + strings.ReplaceAll(clean, "\n", "  \n\n"),
		"no final newline": strings.TrimSpace(clean),
		"UTF-16":           wide,
		"a comment in GBK": "# \xCA\xD7\xD2\xB3\n" + clean,
		"document marks":   "---\n" + clean + "---\n",
	} {
		assert.Equal(t, settings{Listen: "首页", Sites: []string{"a", "b"}}, load(t, content), name)
	}
}

func TestAMistakeIsReportedWithItsLineAndAFix(t *testing.T) {
	for content, want := range map[string]string{
		"verbose: true\nlisen: x":              `a.yml:2: unknown setting "lisen": did you mean "listen"?`,
		"spool:\n  sync: 1\n  maxsize: 1":      `a.yml:3: unknown setting "spool.maxsize": did you mean "max_size"?`,
		"\nspool.worker: 1":                    `a.yml:2: unknown setting "spool.worker": did you mean "workers"?`,
		"spool:\nworkers: 1":                   `a.yml:2: unknown setting "workers": it belongs under "spool"`,
		"spool: {colour: red}":                 `choose from max_size, sync, workers`,
		"listen: a\n\nlisten: b":               `a.yml:3: "listen" is already set on line 1`,
		"verbose: maybe":                       `a.yml:1: verbose: "maybe" is neither true nor false`,
		"spool: {workers: -1}":                 `spool.workers: "-1" is not a whole number`,
		"spool: {sync: soon}":                  `spool.sync: "soon" is not a duration`,
		"spool: {max_size: big}":               `spool.max_size: "big" is not a size`,
		"timezone: Mars/Base":                  `"Mars/Base" is no time zone`,
		"listen: [a, b]":                       `listen takes a single value`,
		"spool: 5":                             `spool takes indented "name: value" lines`,
		"just some text":                       `a.yml:1: this place takes indented`,
		"spool:\n\tworkers: 1":                 `indent with spaces`,
		"verbose: true\nlisten: \xCA\xD7":      `a.yml:2: this text is not UTF-8`,
		"listen: a\n---\nlisten: b":            `a.yml:2: a second document begins here`,
		"spool: &s\n  <<: *s":                  `a.yml:2: *s stands inside &s itself`,
		"\nlisten: ${ALOGD_TEST_NEVER_SET}:80": `a.yml:2: the variable ALOGD_TEST_NEVER_SET is not set`,
	} {
		assert.ErrorContains(t, decodeFile(write(t, content), new(settings)), want)
	}
	assert.ErrorIs(t, decodeFile(filepath.Join(t.TempDir(), "none.yml"), new(settings)), os.ErrNotExist)
}

func TestAllMistakesAreReportedAtOnce(t *testing.T) {
	err := decodeFile(write(t, "lisen: x\nverbose: 7"), new(settings))
	assert.ErrorContains(t, err, "a.yml:1:")
	assert.ErrorContains(t, err, "a.yml:2:")
}

func TestVariables(t *testing.T) {
	const awkward = "a: b # '\"\n- ${OTHER}"
	t.Setenv("SECRET", awkward)
	t.Setenv("COUNT", "4")
	t.Setenv("EMPTY", "")
	s := load(t, `
listen: ${SECRET}
spool:
  workers: ${COUNT}
sites: ["${EMPTY}", "${EMPTY:-x}", "${ALOGD_TEST_NEVER_SET:-y}", "$${COUNT}", "$COUNT", "${COUNT}${COUNT}"]
fields: {"${COUNT}": key}
transactionline.patterns: ["${COUNT} -> ${thread}"]
`)
	assert.Equal(t, awkward, s.Listen)
	assert.Equal(t, 4, s.Spool.Workers)
	assert.Equal(t, []string{"", "x", "y", "${COUNT}", "$COUNT", "44"}, s.Sites)
	assert.Equal(t, map[string]string{"${COUNT}": "key"}, s.Fields)
	assert.Equal(t, []string{"${COUNT} -> ${thread}"}, s.Merging.Patterns)
}

func FuzzLoad(f *testing.F) {
	f.Add("spool: &s {workers: 2}\nsecond: {<<: [*s]}\noutputs: [{to: 'redis://a,b/0?x=1', <<: *s}, 'file:a']")
	f.Add("-")
	f.Add("? [a]\n: b\nfields: {<<: x}\nsites: ${A:-b}")
	f.Fuzz(func(t *testing.T, content string) {
		if err := decodeFile(write(t, content), new(settings)); err != nil {
			assert.ErrorContains(t, err, "a.yml")
		}
		file, _ := config.Read(write(t, content))
		file.AssumeUnit("spool.workers", "0")
		if file.Drop("second.workers") {
			assert.False(t, file.Has("second.workers"))
		}
		_, _ = file.Endpoint("file:", nil)
	})
}
