// Package spool is a queue of events on disk: an append-only, checksummed log in segment files.
//
// Records are numbered, and a segment is named by its first number, so every count follows from two
// durable positions: the end of the log and the committed cursor.
package spool

import (
	"errors"
	"os"
	"sync"

	"github.com/alogd/alogd/internal/tally"
	"github.com/alogd/alogd/internal/units"
)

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

// The numbers in the cursor file. The synced end tells how much a damaged last segment held.
const (
	committedSequence = iota
	committedOffset
	syncedEnd
	cursorNumbers
)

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
	err = errors.Join(err, s.cursor.Close())
	removeFiles(s.takeDelivered())
	return err
}
