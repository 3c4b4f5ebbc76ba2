// Package file writes events as JSON lines: to files named by a pattern, or to a stream such as standard output.
package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"sync"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/pattern"
	"github.com/alogd/alogd/sink"
)

// Sink appends each event to the file that its path pattern names.
//
// A regular file is open only while a batch is written to it. That costs little beside the sync, and means that
// rotation needs no signal and that any number of files take one descriptor. Only pipes and devices stay open.
type Sink struct {
	path     *pattern.Pattern
	pathText string
	mode     fs.FileMode
	log      *slog.Logger

	writing sync.Mutex
	name    []byte
	shares  []*share
	byPath  map[string]*share
	lines   lines
	devices map[string]*device
}

// New returns a sink for file:relative/path, file:/absolute/path or file:///absolute/path. It touches no file yet.
func New(address *url.URL, options Options, log *slog.Logger) (*Sink, error) {
	text, err := pathOf(address)
	if err != nil {
		return nil, err
	}
	path, err := pattern.Compile(text, options.Zone)
	if err != nil {
		return nil, fmt.Errorf("file output: %w", err)
	}
	return &Sink{path: path, pathText: text, mode: fs.FileMode(options.Mode), log: log, byPath: map[string]*share{}, devices: standardDevices()}, nil
}

// share is the part of a batch that goes to one file.
type share struct {
	path      string
	positions []int
}

// Write returns once every file and each new name is synced. A file that fails does not hold up the others.
func (s *Sink) Write(ctx context.Context, batch event.Batch) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	var failed sink.BatchError
	for _, share := range s.split(batch) {
		written, err := s.writeShare(ctx, batch, share)
		if err != nil {
			failed.Retry = appendFailures(failed.Retry, share.positions[written:], err)
		}
	}
	if len(batch) > 0 && len(failed.Retry) == len(batch) {
		return failed.Retry[0].Err
	}
	return failed.OrNil()
}

// split reuses the last batch's shares, so its result lasts until the next call.
func (s *Sink) split(batch event.Batch) []*share {
	clear(s.byPath)
	var current *share
	for position, e := range batch {
		s.name = s.path.Append(s.name[:0], e)
		if current == nil || string(s.name) != current.path {
			current = s.shareFor(s.name)
		}
		current.positions = append(current.positions, position)
	}
	return s.shares[:len(s.byPath)]
}

func (s *Sink) shareFor(path []byte) *share {
	if known := s.byPath[string(path)]; known != nil {
		return known
	}
	if len(s.shares) == len(s.byPath) {
		s.shares = append(s.shares, new(share))
	}
	next := s.shares[len(s.byPath)]
	next.path, next.positions = string(path), next.positions[:0]
	s.byPath[next.path] = next
	return next
}

// writeShare returns how many of the share's events are delivered.
func (s *Sink) writeShare(ctx context.Context, batch event.Batch, share *share) (int, error) {
	device, err := s.deviceAt(share.path)
	switch {
	case err != nil:
		return 0, err
	case device != nil:
		return device.stream.send(ctx, batch, share.positions)
	}
	return 0, s.appendToFile(ctx, share.path, func(file *os.File) error {
		for rest := share.positions; len(rest) > 0; {
			rest = rest[s.lines.fill(batch, rest):]
			if _, err := file.Write(s.lines); err != nil {
				return err
			}
		}
		return nil
	})
}

// Close closes the pipes and devices that the sink opened.
func (s *Sink) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	var err error
	for path := range s.devices {
		err = errors.Join(err, s.closeDevice(path))
	}
	return err
}

func appendFailures(failures []sink.Failure, positions []int, err error) []sink.Failure {
	for _, position := range positions {
		failures = append(failures, sink.Failure{Position: position, Err: err})
	}
	return failures
}
