package spool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/durable"
	"github.com/alogd/alogd/source"
)

const (
	minReadSize = 4 << 10
	// readPerEvent keeps a reader that wants few events from reading far ahead.
	readPerEvent = 4 << 10
	// keptSuffix marks the lasting name of a damaged segment.
	keptSuffix = ".damaged"
)

// reader holds the read position, which runs ahead of the committed one.
type reader struct {
	position
	segment *segment
	file    *os.File
	names   map[string]string
	blocks  blocks
	changed chan struct{}
}

func (r *reader) start(s *Spool) {
	r.position, r.names = s.committed, map[string]string{}
	r.blocks, r.changed = newBlocks(), make(chan struct{}, 1)
}

func (r *reader) notify() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *reader) closeFile() {
	if r.file != nil {
		_ = r.file.Close() // only read
		r.file = nil
	}
}

// extent is what there is to read in one segment.
type extent struct {
	segment *segment
	// size and end are the byte and the number after its last synced record.
	size, end int64
}

// Read returns synced events in order. Each damaged record comes as a source.Unreadable.
func (s *Spool) Read(ctx context.Context, want source.Want) (source.Batch, error) {
	var timeout <-chan time.Time
	for {
		unread, err := s.unread()
		if err != nil {
			return source.Batch{}, err
		}
		if unread.segment != nil {
			return s.readExtent(unread, want)
		}
		if timeout == nil {
			timeout = time.After(want.Wait)
		}
		select {
		case <-s.reader.changed:
		case <-timeout:
			return source.Batch{}, nil
		case <-ctx.Done():
			return source.Batch{}, ctx.Err()
		}
	}
}

// unread finds the segment that holds the read position, if it has anything new.
func (s *Spool) unread() (extent, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.reader
	for i, segment := range s.segments {
		if s.end(i) <= r.sequence {
			continue
		}
		if r.sequence == segment.first && r.segment != segment {
			r.offset = 0
		}
		if end := min(s.end(i), s.syncer.end); end > r.sequence {
			return extent{segment, segment.synced, end}, nil
		}
		return extent{}, nil
	}
	r.closeFile() // so that Windows lets the segment be deleted
	if s.sealed {
		return extent{}, io.EOF
	}
	return extent{}, nil
}

func (s *Spool) readExtent(in extent, want source.Want) (source.Batch, error) {
	r := &s.reader
	if r.segment != in.segment || r.file == nil {
		r.closeFile()
		file, err := os.Open(in.segment.path)
		if err != nil {
			return source.Batch{}, err
		}
		r.file, r.segment = file, in.segment
	}
	events, at, lost, err := r.decode(in, want)
	if err != nil {
		return source.Batch{}, err
	}
	batch := source.Batch{Events: events}
	if lost > 0 {
		if err := keep(in.segment.path); err != nil {
			return source.Batch{}, err
		}
		damaged := source.Unreadable{Where: in.segment.path + keptSuffix, Err: errors.New("the record is damaged on disk")}
		batch.Unreadable = slices.Repeat([]source.Unreadable{damaged}, int(lost))
	}
	r.position = at
	filled := r.blocks.takeFilled()
	batch.Commit = func(context.Context) error {
		r.blocks.free(filled)
		s.commit(at)
		return nil
	}
	return batch, nil
}

// decode reads on from the read position. It also returns the position after, and the count of records
// whose numbers it passed without finding them.
func (r *reader) decode(in extent, want source.Want) (events event.Batch, at position, lost int64, err error) {
	at = r.position
	limit := min(in.end, at.sequence+int64(min(max(want.Events, 1), blockSize)))
	need, wanted := int64(minReadSize), min(int64(want.Bytes), (limit-at.sequence)*readPerEvent)
	for len(events) == 0 && at.offset < in.size && at.sequence < limit {
		left := in.size - at.offset
		data := r.blocks.room(int(min(need, left)), int(min(wanted, left)))
		n, err := r.file.ReadAt(data, at.offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, at, 0, fmt.Errorf("read spool: %w", err)
		}
		clear(data[n:]) // a file that was cut reads as damage
		block, more, start := r.blocks.current, left-int64(len(data)), at.offset
		first := len(block.events)
		for len(data) > 0 && at.sequence < limit {
			record, skipped, size, found := nextRecord(data, more)
			at.offset += int64(skipped)
			if !found {
				need = max(minReadSize, int64(size))
				break
			}
			if record.sequence >= limit {
				lost, at.sequence = lost+limit-at.sequence, limit
				break
			}
			at.offset, data = at.offset+int64(size), data[skipped+size:]
			if record.sequence >= at.sequence {
				lost, at.sequence = lost+record.sequence-at.sequence, record.sequence+1
				block.events = append(block.events, event.Event{JSON: record.json, Tag: r.name(record.tag), Label: r.name(record.label)})
			}
		}
		if events = slices.Clip(block.events[first:]); len(events) > 0 {
			block.data = block.data[:len(block.data)+int(at.offset-start)]
		}
	}
	if at.offset >= in.size {
		lost, at.sequence = lost+limit-at.sequence, limit
	}
	return events, at, lost, nil
}

// name returns a tag or label as a string, sharing the few that recur.
func (r *reader) name(text []byte) string {
	const maxNames = 1024
	if len(text) == 0 {
		return ""
	}
	name, known := r.names[string(text)]
	if !known {
		if len(r.names) == maxNames {
			clear(r.names)
		}
		name = string(text)
		r.names[name] = name
	}
	return name
}

// keep gives a damaged segment a second name, which needs no room on disk. Failing that, it makes a copy.
func keep(path string) error {
	if err := os.Link(path, path+keptSuffix); err == nil || errors.Is(err, os.ErrExist) {
		return nil
	}
	content, err := os.ReadFile(path)
	if err == nil {
		err = durable.WriteFile(path+keptSuffix, content)
	}
	if err != nil {
		return fmt.Errorf("keep a copy of the damaged spool file: %w", err)
	}
	return nil
}

// commit moves the cursor without syncing it: if a power cut or a failing disk takes the move, events come again.
func (s *Spool) commit(at position) {
	s.cursor.Set(committedSequence, at.sequence, at.offset)
	s.mu.Lock()
	s.committed = at
	delivered := s.takeDelivered()
	s.mu.Unlock()
	removeFiles(delivered) // slow, so not under the lock that appends need
}

// Rewind makes the reader start again from the committed position. No batch may be awaiting its commit.
func (s *Spool) Rewind() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reader.position, s.reader.segment = s.committed, nil
}
