package file

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/alogd/alogd/internal/regex"
)

// selection is the files that a prospector's paths and exclude_files choose.
type selection struct {
	// Globs are absolute.
	Globs   []string `json:"paths"`
	Exclude []string `json:"exclude_files,omitempty"`
	exclude regex.Set
}

func newSelection(paths, exclude []string, gaveUp func(error)) (s selection, err error) {
	if len(paths) == 0 {
		return s, errors.New("paths is empty: name the files to read, such as /var/log/app/*.log")
	}
	for _, path := range paths {
		glob, err := filepath.Abs(path)
		if err != nil || path == "" || !doublestar.ValidatePathPattern(glob) {
			return s, fmt.Errorf("paths: %q is not a glob: check its brackets and braces", path)
		}
		// In Java, **.log crosses folders too.
		if dir, name := filepath.Split(glob); strings.HasPrefix(name, "**") && name != "**" {
			glob = filepath.Join(dir, "**", name[1:])
		}
		s.Globs = append(s.Globs, glob)
	}
	s.Exclude = exclude
	if s.exclude, err = regex.CompileSet(exclude, gaveUp); err != nil {
		return s, fmt.Errorf("exclude_files: %w", err)
	}
	return s, nil
}

func (s *selection) matches(path string) bool {
	return slices.ContainsFunc(s.Globs, func(glob string) bool { return doublestar.PathMatchUnvalidated(glob, path) }) && !s.excludes(path)
}

// excludes tries the bare name too, so that ^debug works as its writer meant it.
func (s *selection) excludes(path string) bool {
	return s.exclude != nil && (s.exclude.Match([]byte(path)) || s.exclude.Match([]byte(filepath.Base(path))))
}

// expand returns the names that a glob matches now.
func expand(glob string) []string {
	var options []doublestar.GlobOption
	if strings.Contains(glob, "**") {
		options = append(options, doublestar.WithNoFollow()) // links to folders may form a loop
	}
	paths, _ := doublestar.FilepathGlob(glob, options...) // it fails only on a bad pattern
	return paths
}
