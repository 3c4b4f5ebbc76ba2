package e2e

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryGuaranteeNamesATestThatExists(t *testing.T) {
	root, defined := os.DirFS(".."), map[string]bool{}
	definition, mention := regexp.MustCompile(`(?m)^func ((?:Test|Fuzz)\w+)\(`), regexp.MustCompile("`((?:Test|Fuzz)\\w+)`")
	require.NoError(t, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || path != "." && strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !strings.HasSuffix(path, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, path)
		for _, match := range definition.FindAllSubmatch(source, -1) {
			defined[string(match[1])] = true
		}
		return err
	}))

	page, err := fs.ReadFile(root, "docs/guarantees.md")
	require.NoError(t, err)
	tables := regexp.MustCompile(`(?m)^\| Failure .*\n.*\n((?:\|.*\n)+)`).FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, tables)
	for _, table := range tables {
		for row := range strings.Lines(table[1]) {
			names := mention.FindAllStringSubmatch(row, -1)
			assert.NotEmpty(t, names, "no test in %s", row)
			for _, name := range names {
				assert.True(t, defined[name[1]], "%s does not exist", name[1])
			}
		}
	}
}
