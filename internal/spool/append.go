package spool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/durable"
	"github.com/alogd/alogd/internal/units"
)

// ErrFull is the cause when a spool has no room. Nothing old is ever dropped to make some.
var ErrFull = errors.New("no room")

const (
	maxSegmentSize = 16 << 20
	// maxKeptBuffer keeps one huge batch from pinning its size in memory.
	maxKeptBuffer = 3 << 20
)

// Size returns the room that a batch takes in a spool.
func Size(batch event.Batch) (size int64) {
	for i := range batch {
		size += int64(recordSize(&batch[i]))
	}
	return size
}

// Room reports why that many bytes should not be appended now. An empty spool takes any number.
func (s *Spool) Room(need int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if pending := s.pendingBytes(); pending > 0 && pending+need > int64(s.limits.Size) {
		return fmt.Errorf("%w: %s holds its limit of %s (%s)", ErrFull, s.dir, s.limits.Size, s.limits.Setting)
	}
	if free := s.disk.free(s.dir); free-need < int64(s.limits.MinFree) {
		return fmt.Errorf("%w: the disk of %s has %s free, and %s must stay free (spool.min_free_disk)", ErrFull, s.dir, units.Size(free), s.limits.MinFree)
	}
	return s.syncer.failure
}

// Append hands the whole batch to the operating system, or none of it. It does not ask for Room.
// The batch is synced within 100 ms, or sooner by Sync.
func (s *Spool) Append(batch event.Batch) (Mark, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(batch) == 0 {
		return Mark{}, nil
	}
	active, err := s.activeSegment()
	if err != nil {
		return Mark{}, err
	}
	encoded, now := slices.Grow(s.encoded[:0], int(Size(batch))), time.Now().Unix()
	for i := range batch {
		encoded = appendRecord(encoded, s.next+int64(i), now, &batch[i])
	}
	if cap(encoded) <= maxKeptBuffer {
		s.encoded = encoded
	}
	if _, err := active.file.WriteAt(encoded, active.size); err != nil {
		_ = active.file.Truncate(active.size) // if this fails too, the next append overwrites the part
		return Mark{}, err
	}
	written := int64(len(encoded))
	active.size, s.size, s.disk.bytes = active.size+written, s.size+written, s.disk.bytes-written
	s.next += int64(len(batch))
	active.closed = active.size >= min(maxSegmentSize, int64(s.limits.Size)/8)
	return s.syncer.noteAppend(s.next), nil
}

func (s *Spool) activeSegment() (*segment, error) {
	if s.sealed {
		return nil, errors.New("the spool is closing")
	}
	if count := len(s.segments); count > 0 && !s.segments[count-1].closed {
		return s.segments[count-1], nil
	}
	path := filepath.Join(s.dir, fmt.Sprintf("%019d%s", s.next, segmentSuffix))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	active := &segment{path: path, first: s.next, file: file}
	s.segments = append(s.segments, active)
	return active, nil
}

// Write appends the batch and syncs it, if there is room.
func (s *Spool) Write(_ context.Context, batch event.Batch) error {
	if err := s.Room(Size(batch)); err != nil {
		return err
	}
	mark, err := s.Append(batch)
	if err != nil {
		return err
	}
	return s.Sync(mark)
}

// diskGauge estimates the free space between measurements, which cost a system call.
type diskGauge struct {
	bytes    int64
	measured time.Time
}

func (g *diskGauge) free(dir string) int64 {
	if time.Since(g.measured) > 250*time.Millisecond {
		g.bytes, g.measured = durable.FreeSpace(dir), time.Now()
	}
	return g.bytes
}
