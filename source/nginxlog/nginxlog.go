// Package nginxlog reads nginx access logs once, from start to end, and parses them on every core.
//
// It saves no position. An event's id comes from the log's content, so reading a log again gives the
// same events, and a destination that knows ids keeps each once.
package nginxlog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/source"
)

// StandardInput is the path that stands for Options.Stdin.
const StandardInput = "-"

// Options say how to read the logs.
type Options struct {
	Parser *beacon.Parser
	Stdin  io.Reader
	// MaxLine is the longest line that is read, and MaxDepth limits the nesting of a JSON line.
	MaxLine  units.Size
	MaxDepth int
}

// Source reads a list of logs in order.
type Source struct {
	options Options
	log     *slog.Logger

	// A chunk goes to both: the parsers take them as they can, and Read awaits them in order.
	unparsed, inOrder chan *chunk
	current           *chunk
	spare             sync.Pool
	stop              context.CancelFunc
	parsers           sync.WaitGroup

	totalBytes           int64
	doneBytes, doneLines atomic.Int64

	mu       sync.Mutex
	failures []error
}

// New starts reading. A log that cannot be read, or not to its end, does not stop the others: see Err.
func New(paths []string, options Options, log *slog.Logger) *Source {
	cores := runtime.GOMAXPROCS(0)
	ctx, stop := context.WithCancel(context.Background())
	s := &Source{
		options: options, log: log, stop: stop, totalBytes: totalSize(paths),
		unparsed: make(chan *chunk, 2*cores), inOrder: make(chan *chunk, 4*cores),
	}
	s.spare.New = func() any { return new(chunk) }
	for range cores {
		s.parsers.Go(func() { s.parseChunks(ctx) })
	}
	// Close does not await this one, since a read from a pipe cannot be interrupted.
	go s.splitAll(ctx, paths)
	return s
}

// totalSize returns 0 if one of the logs is a pipe.
func totalSize(paths []string) (total int64) {
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case path == StandardInput || err == nil && info.Mode().Type()&^os.ModeDir != 0:
			return 0
		case err == nil && !info.IsDir():
			total += info.Size()
		}
	}
	return total
}

func (s *Source) splitAll(ctx context.Context, paths []string) {
	defer close(s.inOrder)
	for _, path := range paths {
		name := path
		if path == StandardInput {
			name = "standard input"
		}
		err := s.splitLog(ctx, path, name)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			s.log.Warn("not read in full; going on with the rest", "file", name, "error", err)
			s.mu.Lock()
			s.failures = append(s.failures, fmt.Errorf("%s: %w", name, err))
			s.mu.Unlock()
		}
	}
}

func (s *Source) parseChunks(ctx context.Context) {
	encoder := s.options.Parser.NewEncoder()
	for {
		select {
		case c := <-s.unparsed:
			c.parse(encoder, s.options)
			close(c.parsed)
		case <-ctx.Done():
			return
		}
	}
}

// Read implements source.Source.
func (s *Source) Read(ctx context.Context, want source.Want) (source.Batch, error) {
	if s.current == nil {
		select {
		case s.current = <-s.inOrder:
		case <-time.After(want.Wait):
			return source.Batch{}, nil
		case <-ctx.Done():
			return source.Batch{}, ctx.Err()
		}
		if s.current == nil {
			return source.Batch{}, io.EOF
		}
		<-s.current.parsed
	}
	c := s.current
	batch := source.Batch{Events: c.takeEvents(want)}
	if c.taken == len(c.events) {
		s.current = nil
		batch.Unreadable, batch.Filtered = c.unreadable, c.filtered
		batch.Commit = func(context.Context) error {
			s.doneBytes.Add(c.rawBytes)
			s.doneLines.Add(int64(len(c.lines)))
			s.spare.Put(c)
			return nil
		}
	}
	return batch, nil
}

// Progress counts what is committed. Bytes are those of the files as they lie on disk.
type Progress struct {
	Lines, Bytes int64
	// TotalBytes is 0 if it is not known.
	TotalBytes int64
}

// Progress may be called at any time.
func (s *Source) Progress() Progress {
	return Progress{Lines: s.doneLines.Load(), Bytes: s.doneBytes.Load(), TotalBytes: s.totalBytes}
}

// Err names each log that was not read to its end, with the cause.
func (s *Source) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(s.failures...)
}

// Close implements source.Source.
func (s *Source) Close() error {
	s.stop()
	s.parsers.Wait()
	return nil
}
