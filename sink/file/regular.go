package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/durable"
)

// appendToFile makes all that write appends durable, or takes it back, so that a retry repeats nothing.
func (s *Sink) appendToFile(ctx context.Context, path string, write func(*os.File) error) (err error) {
	file, err := s.open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := lock(ctx, file); err != nil {
		return fmt.Errorf("lock %s: %w", path, err)
	}
	size, err := s.endLastLine(file)
	if err == nil && size == 0 {
		err = syncName(path)
	}
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err != nil {
		return errors.Join(err, cutTo(file, size))
	}
	return nil
}

func (s *Sink) open(path string) (*os.File, error) {
	const flags = os.O_RDWR | os.O_APPEND | os.O_CREATE
	file, err := os.OpenFile(path, flags, s.mode)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := durable.MkdirAll(filepath.Dir(path), s.mode|s.mode&0o444>>2); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flags, s.mode)
}

// syncName is called for any empty file, since logrotate does not sync the names of those it creates.
func syncName(path string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(target))
}

// endLastLine makes the file end with a whole line, and returns its size.
// Half an event was never acknowledged and will come again, so it is removed. Anything else is kept.
func (s *Sink) endLastLine(file *os.File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	size := info.Size()
	start, err := lastLineStart(file, size)
	if err != nil || start == size {
		return size, err
	}
	if size-start <= maxTornLine {
		tail := make([]byte, size-start)
		if _, err := file.ReadAt(tail, start); err != nil {
			return 0, err
		}
		if isTornEvent(tail) {
			s.log.Warn("removing half an event, left by an interrupted write", "path", file.Name(), "bytes", len(tail))
			return start, cutTo(file, start)
		}
	}
	_, err = file.WriteString("\n")
	return size + 1, err
}

// maxTornLine is far above any event, and keeps a foreign file without newlines out of memory.
const maxTornLine = 64 << 20

// lastLineStart returns the offset after the last newline.
func lastLineStart(file *os.File, size int64) (int64, error) {
	var block [4096]byte
	for end := size; end > 0; {
		start := max(0, end-int64(len(block)))
		if _, err := file.ReadAt(block[:end-start], start); err != nil {
			return 0, err
		}
		if at := bytes.LastIndexByte(block[:end-start], '\n'); at >= 0 {
			return start + int64(at) + 1, nil
		}
		end = start
	}
	return 0, nil
}

func isTornEvent(tail []byte) bool {
	const opening = `{"` + event.TimeField + `":"`
	text := bytes.TrimRight(tail, "\x00") // after a power cut, blocks that were never written read as zeros
	shared := min(len(text), len(opening))
	if string(text[:shared]) != opening[:shared] {
		return false
	}
	_, err := event.AppendFields(nil, tail)
	return err != nil
}

// cutTo shortens a file through a second handle, since Windows will not do so through one that appends.
// It leaves alone a file that was rotated meanwhile.
func cutTo(file *os.File, size int64) error {
	writable, err := os.OpenFile(file.Name(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer writable.Close()
	ours, ourErr := file.Stat()
	named, namedErr := writable.Stat()
	if err := errors.Join(ourErr, namedErr); err != nil {
		return err
	}
	if !os.SameFile(ours, named) {
		return fmt.Errorf("%s was replaced during a write", file.Name())
	}
	if named.Size() <= size {
		return nil
	}
	return writable.Truncate(size)
}
