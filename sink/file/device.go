package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// device is a named pipe or a device. It stays open, since closing a pipe tells its reader that the events have ended.
type device struct {
	stream *Stream
	// file and identity are nil for the process's own outputs.
	file     *os.File
	identity fs.FileInfo
}

// standardDevices uses the descriptors that the process was given. Opening them again by name
// fails where they are sockets, as under systemd, or belong to another user, as in a container.
func standardDevices() map[string]*device {
	return map[string]*device{
		"/dev/stdout": {stream: NewStream(os.Stdout)},
		"/dev/stderr": {stream: NewStream(os.Stderr)},
	}
}

// deviceAt returns nil where the path names a regular file, or nothing yet.
func (s *Sink) deviceAt(path string) (*device, error) {
	known := s.devices[path]
	if known != nil && known.file == nil {
		return known, nil
	}
	info, statErr := os.Stat(path)
	if known != nil {
		if statErr == nil && os.SameFile(info, known.identity) {
			return known, nil
		}
		if err := s.closeDevice(path); err != nil {
			return nil, err
		}
	}
	if statErr == nil && !info.Mode().IsRegular() {
		return s.openDevice(path, info)
	}
	return nil, nil
}

func (s *Sink) openDevice(path string, identity fs.FileInfo) (*device, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.ENXIO) {
		return nil, fmt.Errorf("nothing is reading %s: %w", path, err)
	} else if err != nil {
		return nil, err
	}
	s.devices[path] = &device{NewStream(file), file, identity}
	return s.devices[path], nil
}

func (s *Sink) closeDevice(path string) error {
	file := s.devices[path].file
	if file == nil {
		return nil
	}
	delete(s.devices, path)
	return file.Close()
}
