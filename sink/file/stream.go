package file

import (
	"bytes"
	"context"
	"io"
	"os"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/sink"
)

// Stream writes events to standard output, or to any other writer.
type Stream struct {
	writer io.Writer
	// redirected is set where the writer is a regular file, which can be synced.
	redirected *os.File

	// busy is held while the writer is in use, which may be for longer than the Write that took it.
	busy  chan struct{}
	lines lines
	// unfinished is the rest of a line whose write failed. It goes first, since a stream cannot take back the start.
	unfinished []byte
}

// NewStream returns a sink that writes to w and never closes it.
func NewStream(w io.Writer) *Stream {
	s := &Stream{writer: w, busy: make(chan struct{}, 1)}
	if file, ok := w.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			s.redirected = file
		}
	}
	return s
}

// Write waits for a slow reader until ctx ends. A time-out would only repeat lines to a pager that someone paused.
func (s *Stream) Write(ctx context.Context, batch event.Batch) error {
	positions := make([]int, len(batch))
	for i := range positions {
		positions[i] = i
	}
	written, err := s.send(ctx, batch, positions)
	if err == nil || written == 0 {
		return err
	}
	return &sink.BatchError{Retry: appendFailures(nil, positions[written:], err)}
}

// Close does nothing: no event is held back, and the writer is the caller's.
func (s *Stream) Close() error { return nil }

// send returns how many of the given events are delivered.
func (s *Stream) send(ctx context.Context, batch event.Batch, positions []int) (written int, err error) {
	for written < len(positions) && err == nil {
		var count int
		count, err = s.sendChunk(ctx, batch, positions[written:])
		written += count
	}
	if s.redirected != nil {
		if err := s.redirected.Sync(); err != nil {
			return 0, err
		}
	}
	return written, err
}

// sendChunk writes a copy from a goroutine, since nothing can interrupt a write to standard output.
// The goroutine ends with its write.
func (s *Stream) sendChunk(ctx context.Context, batch event.Batch, positions []int) (int, error) {
	select {
	case s.busy <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	type result struct {
		count int
		err   error
	}
	count, done := s.lines.fill(batch, positions), make(chan result, 1)
	go func() {
		count, err := s.flush(count)
		<-s.busy
		done <- result{count, err}
	}()
	select {
	case r := <-done:
		return r.count, r.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// flush writes the count lines in the buffer, and returns how many of them left whole.
func (s *Stream) flush(count int) (int, error) {
	if len(s.unfinished) > 0 {
		n, err := s.writer.Write(s.unfinished)
		if s.unfinished = s.unfinished[n:]; err != nil {
			return 0, err
		}
	}
	n, err := s.writer.Write(s.lines)
	if n == len(s.lines) {
		return count, nil
	}
	if rest := s.lines[n:]; n > 0 && s.lines[n-1] != '\n' {
		s.unfinished = bytes.Clone(rest[:bytes.IndexByte(rest, '\n')+1])
	}
	return bytes.Count(s.lines[:n], []byte("\n")), err
}
