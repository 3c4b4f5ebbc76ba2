package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// onEveryPage checks README.md and each page under docs/. A page's path is from this folder.
func onEveryPage(t *testing.T, check func(t *testing.T, path, text string)) {
	pages, err := filepath.Glob("../docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, path := range append(pages, readme) {
		t.Run(filepath.Base(path), func(t *testing.T) { check(t, path, readText(t, path)) })
	}
}

// captures returns the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// anchorsOf returns the names that GitHub gives to a page's headings.
func anchorsOf(text string) (anchors []string) {
	for _, heading := range captures(`(?m)^#+ (.+)`, fencedBlock.ReplaceAllString(text, "")) {
		anchors = append(anchors, strings.ReplaceAll(regexp.MustCompile(`[^\pL\pN _-]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return anchors
}

// sourcesOf returns the text of the repository's tests, or of its other Go files.
func sourcesOf(t *testing.T, tests bool) string {
	var all strings.Builder
	require.NoError(t, fs.WalkDir(os.DirFS(".."), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || path != "." && strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case strings.HasSuffix(path, ".go") && strings.HasSuffix(path, "_test.go") == tests:
			all.WriteString(readText(t, filepath.Join("..", path)))
		}
		return nil
	}))
	return all.String()
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	onEveryPage(t, func(t *testing.T, path, text string) {
		for _, link := range captures(`\]\(([^):]+)\)`, fencedBlock.ReplaceAllString(text, "")) {
			name, anchor, _ := strings.Cut(link, "#")
			target := path
			if name != "" {
				target = filepath.Join(filepath.Dir(path), name)
			}
			if _, err := os.Stat(target); assert.NoError(t, err, link) && anchor != "" {
				assert.Contains(t, anchorsOf(readText(t, target)), anchor, link)
			}
		}
		if path != readme {
			assert.Contains(t, readText(t, readme), "(docs/"+filepath.Base(path), "README.md lists every page")
		}
	})
}

func TestManualNamesOnlyPathsThatExist(t *testing.T) {
	const folders = `\.ci|beacon|cmd|collector|deploy|docs|e2e|event|internal|scripts|sink|source|web`
	onEveryPage(t, func(t *testing.T, _, text string) {
		for _, path := range captures("(?m)(?:^|[ `=])(?:\\./)?((?:"+folders+`)/[\w@*./-]*)`, text) {
			found, err := filepath.Glob(filepath.Join("..", strings.TrimRight(path, ".")))
			require.NoError(t, err)
			assert.NotEmpty(t, found, "%s does not exist", path)
		}
	})
}

func TestManualNamesOnlyTestsAndCommandsThatExist(t *testing.T) {
	tests := captures(`(?m)^func ((?:Test|Fuzz)\w+)\(`, sourcesOf(t, true))
	targets := captures(`(?m)^([\w.-]+):(?:$|[^=])`, readText(t, "../Makefile"))
	onEveryPage(t, func(t *testing.T, _, text string) {
		for _, name := range captures("`((?:Test|Fuzz)\\w+)`", text) {
			assert.True(t, slices.Contains(tests, name), "%s does not exist", name)
		}
		for _, target := range captures("(?m)(?:^|`)make ([\\w.-]+)", text) {
			assert.Contains(t, targets, target)
		}
		// Flags are parsed before --help is answered, so an unknown one fails. A last flag may take the first --help as its value.
		for _, line := range captures("`alogd ([a-z]+ --[^`]*)`", text) {
			mustRun(t, t.TempDir(), append(strings.Fields(strings.ReplaceAll(line, "...", "1")), "--help", "--help")...)
		}
	})
}

func TestEveryGuaranteeNamesATest(t *testing.T) {
	tables := captures(`(?m)^\| Failure .*\n.*\n((?:\|.*\n)+)`, pageText(t, "guarantees.md"))
	require.NotEmpty(t, tables)
	for row := range strings.Lines(strings.Join(tables, "")) {
		assert.Regexp(t, "`(Test|Fuzz)\\w+`", row)
	}
}

func TestTroubleshootingQuotesMessagesThatExist(t *testing.T) {
	product := sourcesOf(t, false)
	_, table, _ := strings.Cut(pageText(t, "troubleshooting.md"), "| Message | Fix |")
	messages := captures("(?m)^\\| `([^`]+)`", table)
	require.NotEmpty(t, messages)
	for _, message := range messages {
		assert.True(t, strings.Contains(product, message), "alogd never says %q", message)
	}
}
