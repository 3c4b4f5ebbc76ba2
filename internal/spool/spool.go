// Package spool is a queue of events on disk: an append-only, checksummed log in segment files.
//
// Records are numbered, and a segment is named by its first number, so every count follows from two
// durable positions: the end of the log and the committed cursor.
package spool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/alogd/alogd/internal/durable"
	"github.com/alogd/alogd/internal/tally"
	"github.com/alogd/alogd/internal/units"
)

// segmentSuffix carries the format's version.
const segmentSuffix = ".v1"

// Limits bound a spool.
type Limits struct {
	// Size bounds the undelivered bytes, and Setting names it in errors.
	Size    units.Size
	Setting string
	// MinFree is the free disk space below which nothing is appended.
	MinFree units.Size
}

// Spool is a sink and a source. It takes any number of writers and one reader.
type Spool struct {
	dir    string
	limits Limits
	cursor *tally.File
	reader reader
	syncer syncer

	mu        sync.Mutex
	segments  []*segment // oldest first
	next      int64      // the number of the next record
	committed position
	size      int64 // of all segments
	encoded   []byte
	disk      diskGauge
	sealed    bool
}

type segment struct {
	path  string
	first int64
	// The reader sees only synced bytes, so the cursor never passes what a power cut may take.
	size, synced int64
	// file is open until the segment is closed to appends and synced.
	file   *os.File
	closed bool
}

// position is a record's number, and where in its segment it begins.
type position struct{ sequence, offset int64 }

// Open opens or makes the spool in dir. It never changes a segment that is already there.
func Open(dir string, limits Limits) (*Spool, error) {
	s := &Spool{dir: dir, limits: limits}
	if err := s.load(); err != nil {
		return nil, fmt.Errorf("open spool %s: %w", dir, err)
	}
	s.reader.start(s)
	s.syncer.start(s)
	return s, nil
}

func (s *Spool) load() (err error) {
	if err := durable.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if err := s.listSegments(); err != nil {
		return err
	}
	if count := len(s.segments); count > 0 {
		if s.next, err = recoverEnd(s.segments[count-1]); err != nil {
			return err
		}
	}
	if s.cursor, err = tally.Open(filepath.Join(s.dir, "cursor"), 2); err != nil {
		return err
	}
	saved := s.cursor.Numbers()
	s.committed = position{saved[0], saved[1]}
	s.next = max(s.next, s.committed.sequence)
	// A segment goes only when all of it is delivered, so a cursor behind the oldest one is stale.
	if len(s.segments) > 0 && s.committed.sequence <= s.segments[0].first {
		s.committed = position{sequence: s.segments[0].first}
	}
	if len(s.segments) == 0 {
		s.committed.offset = 0
	}
	removeFiles(s.takeDelivered())
	return nil
}

func (s *Spool) listSegments() error {
	entries, err := os.ReadDir(s.dir) // sorted by name, which is by number
	if err != nil {
		return err
	}
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		first, err := strconv.ParseInt(strings.TrimSuffix(entry.Name(), suffix), 10, 64)
		if err != nil || !strings.HasPrefix(suffix, ".v") {
			continue
		}
		if suffix != segmentSuffix {
			return fmt.Errorf("%s is from a newer alogd: upgrade to open it", entry.Name())
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		s.segments = append(s.segments, &segment{
			path: filepath.Join(s.dir, entry.Name()), first: first, size: info.Size(), synced: info.Size(), closed: true,
		})
		s.size += info.Size()
	}
	return nil
}

// recoverEnd syncs the last segment and returns the number after its last record.
// Damage at its very end counts as one record, so that it is reported rather than forgotten.
func recoverEnd(last *segment) (int64, error) {
	file, err := os.OpenFile(last.path, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	data := make([]byte, last.size)
	_, err = file.ReadAt(data, 0)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return 0, err
	}
	next := last.first
	for len(data) > 0 {
		r, skipped, size, found := nextRecord(data, 0)
		if !found {
			return next + 1, nil
		}
		next, data = r.sequence+1, data[skipped+size:]
	}
	return next, nil
}

// end returns the number after the last record of the i'th segment.
func (s *Spool) end(i int) int64 {
	if i+1 < len(s.segments) {
		return s.segments[i+1].first
	}
	return s.next
}

// takeDelivered forgets the finished segments that the cursor has passed, and returns their paths.
func (s *Spool) takeDelivered() (paths []string) {
	for len(s.segments) > 0 && s.segments[0].file == nil && s.end(0) <= s.committed.sequence {
		paths = append(paths, s.segments[0].path)
		s.size -= s.segments[0].size
		if s.end(0) == s.committed.sequence {
			s.committed.offset = 0 // the cursor stands at the start of the next segment
		}
		s.segments = s.segments[1:]
	}
	return paths
}

func removeFiles(paths []string) {
	for _, path := range paths {
		_ = os.Remove(path) // if it stays, the next start tries again
	}
}

// Stats are a spool's counts since it was made.
type Stats struct {
	Appended, Committed int64
	// Bytes is the size of what is not committed.
	Bytes int64
}

// Pending returns the number of records that are not committed.
func (s Stats) Pending() int64 { return s.Appended - s.Committed }

// Stats returns the present counts.
func (s *Spool) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Stats{Appended: s.next, Committed: s.committed.sequence, Bytes: s.pendingBytes()}
}

func (s *Spool) pendingBytes() int64 {
	if s.committed.sequence == s.next {
		return 0
	}
	return max(0, s.size-s.committed.offset)
}

// Close syncs and closes the spool. No other call may be running.
func (s *Spool) Close() error {
	s.syncer.stop()
	err := s.Seal()
	s.reader.closeFile()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err = errors.Join(err, s.cursor.Close()); err == nil {
		removeFiles(s.takeDelivered())
	}
	return err
}
