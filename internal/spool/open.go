package spool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/alogd/alogd/internal/durable"
	"github.com/alogd/alogd/internal/tally"
)

// segmentSuffix carries the format's version.
const segmentSuffix = ".v1"

// pageSize divides the length of a file whose writer was killed in the middle of a write.
const pageSize = 4 << 10

// Open opens or makes the spool in dir. It never changes a record that is already there.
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
	last := len(s.segments) - 1
	if last >= 0 {
		if s.next, err = recoverEnd(s.segments[last]); err != nil {
			return err
		}
	}
	if s.cursor, err = tally.Open(filepath.Join(s.dir, "cursor"), cursorNumbers); err != nil {
		return err
	}
	saved := s.cursor.Numbers()
	s.committed = position{saved[committedSequence], saved[committedOffset]}
	s.next = max(s.next, s.committed.sequence, saved[syncedEnd])
	if last >= 0 && s.segments[last].first == s.next { // it never got a record, and the next append needs its name
		removeFiles([]string{s.segments[last].path})
		s.size, s.segments = s.size-s.segments[last].size, s.segments[:last]
	}
	// A segment goes only when all of it is delivered, so a cursor behind the oldest one is stale.
	if oldest := s.end(-1); s.committed.sequence <= oldest {
		s.committed = position{sequence: oldest}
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

// recoverEnd syncs the last segment and returns the number after its last record. Damage at its very end counts
// as one record, so that it is reported, unless it looks like an append that never returned.
func recoverEnd(last *segment) (next int64, err error) {
	file, err := os.OpenFile(last.path, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Sync(), file.Close()) }()
	next = last.first
	var data []byte
	for size := int64(64 << 10); next == last.first && int64(len(data)) < last.size; size *= 16 {
		data = make([]byte, min(size, last.size))
		if _, err := file.ReadAt(data, last.size-int64(len(data))); err != nil {
			return 0, err
		}
		for r, rest := range records(data) {
			next, data = r.sequence+1, data[len(data)-rest:]
		}
	}
	if unfinished := last.size%pageSize == 0 && claimedSize(data) > len(data); len(data) > 0 && !unfinished {
		next++
	}
	return next, nil
}
