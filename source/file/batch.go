package file

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/lines"
	"github.com/alogd/alogd/internal/merge"
	"github.com/alogd/alogd/source"
)

// maxRead bounds the reading for one batch, which matters when most lines are filtered out or held.
const maxRead = 8 << 20

// buffers is the memory of one batch's events.
type buffers struct {
	builder event.Builder
	events  event.Batch
}

// batch is one Read's events, and what its commit changes.
type batch struct {
	*buffers
	from       *Source
	want       source.Want
	unreadable []source.Unreadable
	filtered   int
	read       int64
	progress   []progress
	// trail is the one being read.
	trail *trail
}

// progress is how far a batch has brought one trail.
type progress struct {
	trail      *trail
	emitted    int
	checkpoint *checkpoint
}

// fill reads the round's trails in turn until the batch is full. It returns no batch if nothing moved.
func (s *Source) fill(want source.Want) source.Batch {
	want.Events, want.Bytes = max(want.Events, 1), max(want.Bytes, 1)
	b := &batch{buffers: s.buffers.Get(), from: s, want: want}
	b.builder.Reset()
	b.events = b.events[:0]
	for len(s.round.queue) > 0 && !b.full() {
		t := s.round.queue[0]
		if b.take(t) {
			s.round.queue = s.round.queue[1:]
		}
	}
	if b.progress == nil {
		s.buffers.Put(b.buffers, 0)
		return source.Batch{}
	}
	return source.Batch{Events: b.events, Unreadable: b.unreadable, Filtered: b.filtered, Commit: b.commit}
}

func (b *batch) full() bool {
	return len(b.events)+len(b.unreadable) >= b.want.Events || b.builder.Len() >= b.want.Bytes || b.read >= maxRead
}

// take reads from a trail, and reports whether its turn is over.
func (b *batch) take(t *trail) (done bool) {
	if t.absent() && t.searches < searchScans {
		return true // its marks wait until it has been found
	}
	b.trail, b.builder.MaxDepth = t, t.owner.encoder.maxDepth
	start, emitted, finished := t.position, t.emitted, t.finished
	err := b.readMarks(t)
	if err != nil {
		b.from.reading, t.stale = nil, true
		if t.owner.report(t.At, err); missing(err) {
			t.owner.nextScan = time.Time{}
		}
	}
	if t.position != start || t.emitted != emitted || t.finished != finished {
		reached := progress{trail: t, emitted: t.emitted}
		if t.checkpointDue() {
			reached.checkpoint = t.takeCheckpoint()
		}
		b.progress = append(b.progress, reached)
		t.inFlight++
	}
	return err != nil || len(t.unfinished()) == 0
}

func (b *batch) readMarks(t *trail) error {
	for _, m := range t.unfinished() {
		if t.merger.SetClock(m.Time); t.absent() {
			t.forgetSent()
		} else if err := b.readLines(t, m); err != nil {
			return err
		}
		for m.Expire != 0 && !b.full() && t.merger.Expire(m.Expire, b.emit) { //nolint:revive // the condition does the work
		}
		if b.full() {
			return nil
		}
		t.finished++
	}
	return nil
}

func (b *batch) readLines(t *trail, m mark) error {
	reader, err := b.from.readerOf(t)
	if err != nil {
		return err
	}
	defer func() { t.position.Position = reader.Position }()
	emit := b.emit
	for !b.full() {
		start := reader.Offset
		line, err := reader.Next(m.End)
		b.read += reader.Offset - start
		if errors.Is(err, io.EOF) {
			if m.Flush {
				b.flushLine(t, m, reader)
			}
			return nil
		} else if err != nil {
			return err
		}
		b.add(t, line, m.Time, emit)
	}
	return nil
}

func (b *batch) flushLine(t *trail, m mark, reader *lines.Reader) {
	if line, ok := reader.Flush(); ok {
		t.position.rewind(line.Offset)
		before := t.position.tally
		b.add(t, line, m.Time, b.emit)
		t.position.Unfinished = unfinished{Offset: line.Offset, Before: before, Sent: true}
	}
}

// add passes a line through the filters and the mergers.
func (b *batch) add(t *trail, line lines.Line, when int64, emit func(merge.Record)) {
	t.position.rewind(line.Offset)
	if t.owner.keeps(line.Text) {
		record := merge.Record{Text: line.Text, Offset: line.Offset, Time: when}
		if line.Cut {
			record.Flaws = merge.Truncated
		}
		t.merger.Add(record, emit)
	} else if t.emitted >= t.committed {
		b.filtered++
	}
	t.owner.encoder.count(&t.position.tally, line.Text)
}

func (b *batch) emit(record merge.Record) {
	t := b.trail
	if t.emitted++; t.emitted <= t.committed {
		return // the process before delivered it
	}
	if beacon.IsBlank(record.Text) {
		b.filtered++
		return
	}
	built, err := t.owner.encoder.encode(&b.builder, t, record)
	switch {
	case err == nil:
		b.events = append(b.events, built)
	case errors.Is(err, beacon.ErrSiteNotAllowed):
		b.filtered++
	default:
		b.unreadable = append(b.unreadable, source.Unreadable{Where: t.position.locate(t.Path, record.Offset), Err: err})
	}
}

// readerOf returns the source's one reader, turned to the trail's read position.
func (s *Source) readerOf(t *trail) (*lines.Reader, error) {
	text, err := s.handles.use(t)
	if err != nil || text == s.reading {
		return &s.reader, err
	}
	var file io.ReaderAt = verified{text, &t.Seen}
	if t.Gzipped {
		file = text
	}
	s.reading = text
	return &s.reader, s.reader.Reset(file, t.position.Position, t.owner.charset, t.owner.lineLimit)
}

// commit does not sync: a commit that a power cut undoes only repeats events, with the same ids.
func (b *batch) commit(context.Context) error {
	s := b.from
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, reached := range b.progress {
		reached.trail.commit(reached.emitted, reached.checkpoint, s.state)
		reached.trail.inFlight--
	}
	b.progress = nil // a commit that fails is called again
	if err := s.state.save(false); err != nil {
		return err
	}
	s.buffers.Put(b.buffers, b.builder.Len())
	return nil
}
