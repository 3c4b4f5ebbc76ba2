// Package journal keeps a small set of named JSON values in one append-only file.
//
// The file is JSON lines: a header with the version, then one object for each Write, in which null
// removes a name. A change therefore costs its own size, however many values there are. The file is
// rewritten when most of it is out of date.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/alogd/alogd/internal/durable"
)

// slack is how much out-of-date text is tolerated beyond the size of the live values.
const slack = 1 << 20

// Journal is not safe for concurrent use.
type Journal struct {
	path    string
	version int
	values  map[string]json.RawMessage
	// file is nil until the first Write and after a failed one. The next Write then replaces the file.
	file       *os.File
	size, live int
}

type header struct {
	Version int `json:"version"`
}

// Open reads a journal, if there is one, and changes nothing on disk. It returns the values and,
// as damaged, the count of lines that it could not read. A last line that a crash cut short is not counted.
func Open(path string, version int) (j *Journal, damaged int, err error) {
	j = &Journal{path: path, version: version, values: map[string]json.RawMessage{}}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return j, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	first, rest, _ := bytes.Cut(content, []byte("\n"))
	var found header
	if json.Unmarshal(first, &found) != nil || found.Version == 0 {
		return nil, 0, fmt.Errorf("%s has no readable header: restore it, or move it away to start afresh", path)
	}
	if found.Version != version {
		return nil, 0, fmt.Errorf("%s has format version %d and this build reads %d: run the release that wrote it", path, found.Version, version)
	}
	for line := range bytes.Lines(rest) {
		var changes map[string]json.RawMessage
		if json.Unmarshal(line, &changes) == nil {
			for name, value := range changes {
				j.set(name, value)
			}
		} else if bytes.HasSuffix(line, []byte("\n")) {
			damaged++
		}
	}
	return j, damaged, nil
}

// Values returns the present values. The caller must not change them.
func (j *Journal) Values() map[string]json.RawMessage { return j.values }

func (j *Journal) set(name string, value json.RawMessage) {
	j.live -= len(j.values[name])
	if string(value) == "null" {
		delete(j.values, name)
		return
	}
	j.values[name] = value
	j.live += len(value)
}

// Write makes all the changes or none. A nil value removes its name.
// When it returns, they survive the end of the process; with sync, they and all before them survive a power cut.
func (j *Journal) Write(changes map[string]any, sync bool) error {
	encoded := make(map[string]json.RawMessage, len(changes))
	for name, change := range changes {
		value, err := json.Marshal(change)
		if err != nil {
			return err
		}
		j.set(name, value)
		encoded[name] = value
	}
	if j.file == nil || j.size > 2*j.live+slack {
		return j.rewrite()
	}
	line := []byte{'{'}
	for name, value := range encoded {
		if len(line) > 1 {
			line = append(line, ',')
		}
		line = appendMember(line, name, value)
	}
	n, err := j.file.Write(append(line, '}', '\n'))
	if j.size += n; err == nil && sync {
		err = j.file.Sync()
	}
	if err != nil {
		return errors.Join(err, j.Close())
	}
	return nil
}

func appendMember(dst []byte, name string, value json.RawMessage) []byte {
	quoted, _ := json.Marshal(name) // a string always encodes
	return append(append(append(dst, quoted...), ':'), value...)
}

func (j *Journal) rewrite() error {
	if err := errors.Join(j.Close(), durable.MkdirAll(filepath.Dir(j.path), 0o700)); err != nil {
		return err
	}
	content := fmt.Appendf(make([]byte, 0, j.live+64*len(j.values)), "{\"version\":%d}\n", j.version)
	for name, value := range j.values {
		content = append(appendMember(append(content, '{'), name, value), '}', '\n')
	}
	if err := durable.WriteFile(j.path, content); err != nil {
		return err
	}
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
	j.file, j.size = file, len(content)
	return err
}

// Close closes the file.
func (j *Journal) Close() error {
	if j.file == nil {
		return nil
	}
	file := j.file
	j.file = nil
	return file.Close()
}
