// Package logfile holds a program's own messages in a file that rotates by size, as log4j's does:
// app.log becomes app.log.1, and that becomes app.log.2.
package logfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// File opens its path for each message. Messages are few, and so several processes can share it
// and anyone may move it. Calls must not overlap, which slog's handlers see to.
type File struct {
	path     string
	maxSize  int64
	keep     int
	fallback io.Writer
}

// Open makes sure that the file can be written. keep is how many older files stay.
// A message that cannot be written later goes to fallback.
func Open(path string, maxSize int64, keep int, fallback io.Writer) (*File, error) {
	if maxSize <= 0 {
		return nil, errors.New("max_size must be above 0")
	}
	f := &File{path: path, maxSize: maxSize, keep: keep, fallback: fallback}
	return f, f.add(nil)
}

// Write keeps a message in one piece.
func (f *File) Write(message []byte) (int, error) {
	if info, err := os.Stat(f.path); err == nil && info.Size() > 0 && info.Size()+int64(len(message)) > f.maxSize {
		if err := f.rotate(); err != nil {
			fmt.Fprintln(f.fallback, "cannot rotate the log:", err)
		}
	}
	if f.add(message) != nil {
		return f.fallback.Write(message)
	}
	return len(message), nil
}

func (f *File) add(message []byte) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return err
	}
	_, err = file.Write(message)
	return errors.Join(err, file.Close())
}

func (f *File) rotate() error {
	if f.keep == 0 {
		return os.Remove(f.path)
	}
	oldest := 1
	for ; oldest < f.keep; oldest++ {
		if _, err := os.Lstat(f.generation(oldest)); errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	for age := oldest; age > 0; age-- {
		if err := os.Rename(f.generation(age-1), f.generation(age)); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) generation(age int) string {
	if age == 0 {
		return f.path
	}
	return fmt.Sprint(f.path, ".", age)
}
