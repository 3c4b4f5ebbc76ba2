package file

import (
	"slices"
	"time"

	"github.com/alogd/alogd/internal/merge"
)

const (
	// stretch is the most that one mark covers. Each mark costs a sync, and its lines share one @timestamp.
	stretch = 16 << 20
	// linger is how long a rotated or deleted file must be quiet before its writer is taken to have left it.
	linger = 10 * time.Second
	// A rotated file that no glob matches is watched until it has been quiet for watchRotated.
	watchRotated = time.Hour
	// Buried trails are kept for keepBuried, and at most maxBuried of them for each prospector.
	keepBuried = 7 * 24 * time.Hour
	maxBuried  = 10_000
	// scanShare keeps scans that come early or take long to a tenth of the time.
	scanShare = 10
	// searchPause is the time between scans while a file is being looked for.
	searchPause = 50 * time.Millisecond
)

// round is the reading that comes next.
type round struct {
	queue []*trail
	// waiting is set when there is more to do, but not yet.
	waiting bool
}

// plan marks a stretch of each file that has something to give, and adds it to the round.
func (p *prospector) plan(now time.Time, next *round) {
	// heirs holds, for a rotated generation, the following one, if that has lines and has not been begun.
	heirs, latest := map[*trail]*trail{}, map[string]*trail{}
	for _, t := range p.trails {
		if elder := latest[t.Family]; elder != nil && !t.buried() && t.untouched() && t.Seen.Size > 0 && !t.absent() {
			heirs[elder] = t
		}
		if t.retired() && !t.buried() && t.Seen.Size > 0 {
			latest[t.Family] = t
		}
	}
	held, due := map[*trail]bool{}, int64(merge.Never)
	for _, t := range p.trails {
		heir := heirs[t]
		if t.buried() {
			continue
		}
		if heir != nil && (held[t] || !p.handOver(t, heir, now)) {
			held[heir], next.waiting = true, true
		}
		switch {
		case held[t]:
		case t.stale:
			next.waiting = next.waiting || p.problems[t.At] == ""
		case t.absent() && t.searches < searchScans:
			next.waiting = true
			p.scanBy(p.scanned.Add(searchPause))
		case len(t.unfinished()) > 0 || p.mark(t, now, held[heir]):
			next.queue = append(next.queue, t)
		default:
			p.tidy(t, now)
			if !held[heir] {
				due = min(due, t.merger.Deadline())
			}
		}
	}
	if due != merge.Never {
		p.scanBy(now.Add(time.UnixMilli(due).Sub(now))) // on the monotonic clock
	}
	p.dropBuried(now)
}

// scanBy brings the next scan forward.
func (p *prospector) scanBy(when time.Time) {
	if earliest := p.scanned.Add(scanShare * p.cost); when.Before(earliest) {
		when = earliest
	}
	if when.Before(p.nextScan) {
		p.nextScan = when
	}
}

// handOver gives what a rotated generation's merger holds to the next generation, so that records and
// transactions carry across rotation. It reports whether the heir may be read now.
func (p *prospector) handOver(t, heir *trail, now time.Time) bool {
	if t.drained() && t.merger.Size() == 0 || t.stale && p.problems[t.At] != "" {
		return true
	}
	if t.drained() && t.inFlight == 0 {
		t.merger, heir.merger = heir.merger, t.merger
		heir.Clock = t.Clock
		t.settle(p.state)
		heir.settle(p.state)
		return true
	}
	if t.Seen.Size-t.Marked > stretch || t.absent() && t.searches < searchScans {
		return false
	}
	// The elder may never come to rest, if a second writer has stayed with it.
	if heir.waiting.IsZero() {
		heir.waiting = now
	}
	return now.Sub(heir.waiting) > linger && t.active.After(heir.waiting)
}

// mark adds the trail's next mark, if there is anything to read or to end. awaited says that the
// next generation may complete what the merger holds.
func (p *prospector) mark(t *trail, now time.Time, awaited bool) bool {
	size := t.Seen.Size
	if t.absent() {
		size = t.Marked
	}
	m := mark{End: min(size, t.Marked+stretch), Time: now.UnixMilli()}
	// Time-outs wait until the reader has caught up: the rest of a record may be on disk already.
	if m.End == size {
		m.Flush = !t.flushed && !t.absent() && t.position.Offset < size &&
			(p.once || t.Gzipped || t.retired() && p.scanned.Sub(t.active) > linger)
		switch {
		case awaited:
		case p.once || t.absent():
			m.Expire = merge.Never
		default:
			m.Expire = min(p.scanned.UnixMilli(), m.Time)
		}
	}
	clockSetBack := m.Time < t.Clock
	if m.End == t.Marked && !m.Flush && (t.merger.Size() == 0 || t.merger.Deadline() > m.Expire && !clockSetBack) {
		return false
	}
	t.Marks, t.Marked, t.Clock, t.flushed = append(t.Marks, m), m.End, m.Time, t.flushed || m.Flush
	p.state.put(t)
	return true
}

// tidy lets go of a drained file that is no longer written.
func (p *prospector) tidy(t *trail, now time.Time) {
	if !t.retired() || t.inFlight > 0 {
		return
	}
	quiet := p.scanned.Sub(t.active)
	if t.merger.Size() == 0 && (t.absent() || quiet > watchRotated && !p.matches(t.At)) {
		if unread := t.Seen.Size - t.position.Offset - int64(t.position.Flushed); t.absent() && unread > 0 {
			p.log.Warn("a file was deleted or truncated before its end was read, and no copy was found", "path", t.Path, "unread_bytes", unread)
		}
		t.Buried, t.lost, t.Marked = now, true, min(t.position.Offset, t.Seen.Size)
		t.settle(p.state)
	}
	if quiet > linger || t.Gzipped {
		p.handles.release(t)
	}
}

func (p *prospector) dropBuried(now time.Time) {
	excess := -maxBuried
	for _, t := range p.trails {
		if t.buried() {
			excess++
		}
	}
	p.trails = slices.DeleteFunc(p.trails, func(t *trail) bool {
		drop := t.buried() && (excess > 0 || now.Sub(t.Buried) > keepBuried)
		if drop {
			excess--
			p.state.remove(t)
		}
		return drop
	})
}
