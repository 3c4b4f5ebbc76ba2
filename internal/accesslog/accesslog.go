// Package accesslog writes lines to a file in the background, so that a slow or failing file never holds up a beacon.
package accesslog

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxBuffered is how much may wait for the file before lines are dropped.
	maxBuffered = 16 << 20
	flushDelay  = 10 * time.Millisecond
	// closeTimeout keeps a blocked pipe from blocking shutdown.
	closeTimeout = 2 * time.Second
)

// Log is safe for concurrent use.
type Log struct {
	path    string
	log     *slog.Logger
	dropped atomic.Int64
	reopen  atomic.Bool
	wake    chan struct{}
	done    chan struct{}

	mu       sync.Mutex
	buffered []byte
	closed   bool

	// The writing goroutine's own:
	file    *os.File
	failing bool
	torn    bool // the file ends in part of a line
}

// Open opens the file at path for appending, or standard output for "-".
func Open(path string, log *slog.Logger) (*Log, error) {
	l := &Log{path: path, log: log, wake: make(chan struct{}, 1), done: make(chan struct{})}
	if err := l.openFile(); err != nil {
		return nil, fmt.Errorf("open the access log: %w", err)
	}
	go l.run()
	return l, nil
}

func (l *Log) openFile() error {
	if l.path == "-" {
		l.file = os.Stdout
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(l.path), 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(l.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return err
	}
	_ = l.closeFile() // everything in it is written
	l.file, l.torn = file, false
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		last := []byte{'\n'}
		_, _ = file.ReadAt(last, info.Size()-1)
		l.torn = last[0] != '\n'
	}
	return nil
}

func (l *Log) closeFile() error {
	if l.file == nil || l.file == os.Stdout {
		return nil
	}
	return l.file.Close()
}

// Write queues whole lines. It drops and counts them if the file has fallen too far behind.
func (l *Log) Write(lines []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || len(l.buffered) > maxBuffered {
		l.dropped.Add(int64(bytes.Count(lines, []byte("\n"))))
		return 0, errors.New("the access log is behind")
	}
	if len(l.buffered) == 0 {
		l.signal()
	}
	l.buffered = append(l.buffered, lines...)
	return len(lines), nil
}

func (l *Log) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Reopen makes later lines go to whatever file is now at the path, as log rotation needs.
func (l *Log) Reopen() {
	l.reopen.Store(true)
	l.signal()
}

// Dropped returns how many lines were not written.
func (l *Log) Dropped() int64 { return l.dropped.Load() }

func (l *Log) run() {
	defer close(l.done)
	var lines []byte
	for closed := false; !closed; time.Sleep(flushDelay) {
		<-l.wake
		l.mu.Lock()
		lines, l.buffered, closed = l.buffered, lines[:0], l.closed
		l.mu.Unlock()
		var err error
		if l.reopen.Swap(false) {
			err = l.openFile() // on failure the old file stays in use
		}
		err = errors.Join(err, l.flush(lines))
		if closed {
			err = errors.Join(err, l.closeFile())
		}
		if err != nil && !l.failing {
			l.log.Warn("the access log is failing; events are not affected", "error", err)
		}
		l.failing = err != nil
	}
}

func (l *Log) flush(lines []byte) (err error) {
	if len(lines) == 0 {
		return nil
	}
	if l.torn {
		_, err = l.file.WriteString("\n")
	}
	written := 0
	if err == nil {
		written, err = l.file.Write(lines)
		l.torn = written > 0 && lines[written-1] != '\n'
	}
	l.dropped.Add(int64(bytes.Count(lines[written:], []byte("\n"))))
	return err
}

// Close writes what is queued.
func (l *Log) Close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.signal()
	select {
	case <-l.done:
		return nil
	case <-time.After(closeTimeout):
		return errors.New("close the access log: it is blocked, and its last lines are not written")
	}
}
