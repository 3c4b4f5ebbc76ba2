package file

import (
	"slices"
	"time"

	"github.com/alogd/alogd/internal/lines"
	"github.com/alogd/alogd/internal/merge"
)

// trail follows one generation of a log, from file to file as it is renamed, copied or compressed.
type trail struct {
	savedTrail
	// id is random, and part of every event id.
	id    [16]byte
	owner *prospector

	// The read position, which is ahead of the Checkpoint. Counts run from the start of the process.
	position position
	merger   *merge.Merger
	// emitted counts records. Those up to committed have been delivered, in this process or the one before.
	emitted, committed int
	// finished counts the marks that have been read; dropped, those that have left Marks.
	finished, dropped int
	// base is what emitted was at the Checkpoint.
	base int
	// latest is the offset of the newest checkpoint, committed or not; latestMarks, what finished was then.
	latest      int64
	latestMarks int
	inFlight    int

	text *content
	// lost is set while the file is not at At. It may still be open. searches counts the scans since.
	lost     bool
	searches int
	// stale is set when reading failed, until the next scan.
	stale bool
	// flushed is set once the unfinished last line, if any, is due to be sent.
	flushed bool
	// active is when the file last grew or moved; waiting, since when its predecessor has held it up.
	active, waiting time.Time
}

// savedTrail is what the offsets file holds of a trail, besides the merger's state at the Checkpoint.
type savedTrail struct {
	// Serial orders trails, older generations first.
	Serial int `json:"serial"`
	// Owner and Rules name the prospector's settings, and the part of them that shapes records.
	Owner string `json:"owner"`
	Rules string `json:"rules"`
	// Path is the name that events carry, and Home the same without symbolic links. At is where the
	// file is now. Family is the Home of the live log, which differs if Home is itself a rotated name.
	Path   string `json:"path"`
	Home   string `json:"home"`
	At     string `json:"at"`
	Family string `json:"family"`

	Stat    stat `json:"stat"`
	Gzipped bool `json:"gzipped,omitempty"`
	// Seen covers the text at the last look, and Before at the one before.
	Seen   fingerprint `json:"seen"`
	Before fingerprint `json:"before"`
	// Buried is when the trail was given up. It is kept for a while in case the file turns up again.
	Buried time.Time `json:"buried,omitzero"`

	// Reading Marks from Checkpoint gives the same records every time. The first Sent have been delivered.
	Checkpoint position `json:"checkpoint"`
	Marks      []mark   `json:"marks,omitempty"`
	Sent       int      `json:"sent,omitempty"`
	// Marked and Clock are the End and Time of the newest mark.
	Marked int64 `json:"marked"`
	Clock  int64 `json:"clock"`
}

// position is a place in a file, with what the codec must know of the lines before it.
type position struct {
	lines.Position
	tally
	// Unfinished is the last line, if it was sent without its line end.
	Unfinished unfinished `json:"unfinished,omitzero"`
}

// mark is one stretch of reading, with everything about it that depends on the clock. It is on disk
// before the stretch is read, so after a crash the same lines get the same times, merges and ids.
type mark struct {
	// End is how far to read, and Time the @timestamp of the lines that end there or before.
	End  int64 `json:"end"`
	Time int64 `json:"time"`
	// Flush then sends an unfinished last line.
	Flush bool `json:"flush,omitempty"`
	// Expire, unless it is 0, then ends the held records that are due at this time.
	Expire int64 `json:"expire,omitempty"`
}

// checkpoint is a read position with the merger's state there. It takes effect when its batch is committed.
type checkpoint struct {
	position          position
	held              merge.State
	emitted, finished int
}

const (
	// Saving the merger's state costs its size. Beyond smallState, that is done only once
	// stateShare times as much has been read or maxMarks have piled up, so the cost per line stays flat.
	smallState = 16 << 10
	stateShare = 16
	maxMarks   = 256
)

func (t *trail) checkpointDue() bool {
	held := int64(t.merger.Size())
	return held <= smallState || t.position.Offset-t.latest >= stateShare*held || t.finished-t.latestMarks >= maxMarks
}

func (t *trail) takeCheckpoint() *checkpoint {
	t.latest, t.latestMarks = t.position.Offset, t.finished
	return &checkpoint{position: t.position, held: t.merger.Save(), emitted: t.emitted, finished: t.finished}
}

// commit records that the first emitted records have been delivered, and moves to the checkpoint, if any.
func (t *trail) commit(emitted int, reached *checkpoint, state *state) {
	t.committed = max(t.committed, emitted)
	if reached != nil {
		t.Checkpoint, t.base = reached.position, reached.emitted
		t.Marks, t.dropped = slices.Delete(t.Marks, 0, reached.finished-t.dropped), reached.finished
		state.putHeld(t, reached.held)
	}
	t.Sent = t.committed - t.base
	state.put(t)
}

// settle makes the read position the Checkpoint. No batch may be in flight.
func (t *trail) settle(state *state) { t.commit(t.emitted, t.takeCheckpoint(), state) }

// forgetSent is for when the text has changed, so that reading it again would not give the same records.
func (t *trail) forgetSent() { t.committed = min(t.committed, t.emitted) }

// unfinished returns the marks that are still to be read.
func (t *trail) unfinished() []mark { return t.Marks[t.finished-t.dropped:] }

func bySerial(a, b *trail) int { return a.Serial - b.Serial }

func (t *trail) buried() bool { return !t.Buried.IsZero() }

// retired reports whether the file is no longer the live one of its log.
func (t *trail) retired() bool { return t.lost || t.At != t.Family }

// absent reports whether the text is out of reach.
func (t *trail) absent() bool { return t.lost && t.text == nil }

// drained reports whether everything that can be read has been.
func (t *trail) drained() bool {
	return len(t.unfinished()) == 0 && (t.absent() || t.Marked >= t.Seen.Size)
}

// untouched reports whether reading has not begun.
func (t *trail) untouched() bool { return t.Marked == 0 && t.Clock == 0 }
