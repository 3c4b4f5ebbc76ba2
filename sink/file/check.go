package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Check implements sink.Checker. Where the path depends on the event, it checks the folder that does not.
func (s *Sink) Check(context.Context) error {
	if err := checkWritable(s.pathText); err != nil {
		return fmt.Errorf("%w: choose another path, or let this user write there", err)
	}
	return nil
}

func checkWritable(path string) error {
	fixed, _, varies := strings.Cut(path, "%{")
	info, err := os.Stat(path)
	switch {
	case varies || err != nil:
		return checkFolder(filepath.Dir(fixed))
	case info.IsDir():
		return fmt.Errorf("%s is a folder", path)
	case !info.Mode().IsRegular():
		return nil // opening and closing a pipe would tell its reader that the events have ended
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

// checkFolder makes and removes a file in the folder, or in its nearest parent that exists.
func checkFolder(dir string) error {
	probe, err := os.CreateTemp(dir, ".alogd-check-")
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if _, err := os.Lstat(dir); err != nil {
			return checkFolder(parent)
		}
	}
	if err != nil {
		return fmt.Errorf("no file can be made in %s: %w", dir, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
