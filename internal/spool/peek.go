package spool

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/alogd/alogd/event"
)

// Peek yields the uncommitted events without moving any position. An event is valid until the next.
func (s *Spool) Peek(yield func(event.Event) bool) error {
	s.mu.Lock()
	from := s.committed.sequence
	segments := slices.Clone(s.segments)
	s.mu.Unlock()
	for _, segment := range segments {
		data, err := os.ReadFile(segment.path)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		for r := range records(data) {
			if r.sequence >= from && !yield(event.Event{JSON: r.json, Tag: string(r.tag), Label: string(r.label)}) {
				return nil
			}
		}
	}
	return nil
}

// Oldest returns when the oldest uncommitted event was appended, to the second, at the cost of one small read.
// The time is zero if nothing is pending, or if that record cannot be read.
func (s *Spool) Oldest() time.Time {
	s.mu.Lock()
	at, path := s.committed, ""
	if at.sequence < s.next {
		path = s.segments[0].path
	}
	s.mu.Unlock()
	if path == "" {
		return time.Time{}
	}
	file, err := os.Open(path)
	if err != nil {
		return time.Time{}
	}
	defer file.Close()
	header := make([]byte, headerSize)
	if _, err := file.ReadAt(header, at.offset); err != nil || header[0] != marker || sequenceIn(header) != at.sequence {
		return time.Time{}
	}
	return timeIn(header)
}
