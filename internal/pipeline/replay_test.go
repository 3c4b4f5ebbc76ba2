package pipeline

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/sink/sinktest"
)

func refusingSink() *moodySink {
	return &moodySink{refusal: func(e event.Event) error { return fmt.Errorf("cannot map '%s'", e.Get("event_id").Text(nil)) }}
}

func (r *ledgerRig) replay(from, into string) int64 {
	moved, err := r.Replay(r.t.Context(), from, into)
	require.NoError(r.t, err)
	r.pass(time.Second)
	return moved
}

func TestAReplayReachesOnlyTheOutputThatRefusedAndEachEventOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		picky, easy := refusingSink(), new(moodySink)
		r := openLedgerRig(t, t.TempDir(), DefaultOptions(), map[string]*moodySink{"picky": picky, "easy": easy}).start()
		events := sinktest.Events(0, 250)
		r.accept(events)
		r.accept(events[:10]) // as after a kill
		assert.Equal(t, [4]int64{260, 0, 0, 260}, r.balance("picky"))

		assert.EqualValues(t, 250, r.replay("", ""))
		assert.Equal(t, [4]int64{260, 10, 0, 250}, r.balance("picky"), "refused again, they wait for the next replay")
		picky.mend()
		assert.EqualValues(t, 250, r.replay("picky", ""))
		assert.Zero(t, r.replay("", ""))
		assert.Equal(t, easy.held()[:250], picky.held())
		assert.Len(t, easy.held(), 260)
		assert.Equal(t, [4]int64{260, 260, 0, 0}, r.balance("picky"))
	})
}

func TestTwoReplaysAtOnceMoveEachLetterOnce(t *testing.T) {
	dir, picky := t.TempDir(), refusingSink()
	synctest.Test(t, func(t *testing.T) {
		openLedgerRig(t, dir, DefaultOptions(), map[string]*moodySink{"a": picky}).start().accept(sinktest.Events(0, 500))
	})
	visitor := visitLedgerRig(t, dir)
	var total atomic.Int64
	var replays sync.WaitGroup
	for range 2 {
		replays.Go(func() {
			moved, err := visitor.Replay(t.Context(), "a", "")
			assert.NoError(t, err)
			total.Add(moved)
		})
	}
	replays.Wait()
	assert.EqualValues(t, 500, total.Load())
	assert.Equal(t, [4]int64{500, 0, 500, 0}, visitor.balance("a"))
}

func TestTheBacklogOfARemovedOutputIsKeptAndCanBeMoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, successor := t.TempDir(), new(moodySink)
		r := openLedgerRig(t, dir, DefaultOptions(), map[string]*moodySink{"old": {failure: errors.New("gone")}}).start()
		r.accept(sinktest.Events(0, 40))
		r.stop()

		r = openLedgerRig(t, dir, DefaultOptions(), map[string]*moodySink{"new": successor}).start()
		assert.Equal(t, []string{Removed}, r.kinds())
		assert.Zero(t, r.replay("", ""))
		_, err := r.Replay(t.Context(), "old", "")
		require.ErrorContains(t, err, "--into")
		_, err = r.Replay(t.Context(), "old", "nwe")
		require.ErrorContains(t, err, `no output is named "nwe"`)
		assert.EqualValues(t, 40, r.replay("old", "new"))
		assert.Len(t, successor.held(), 40)
		assert.Equal(t, [4]int64{}, r.balance("old"))
		assert.Equal(t, [4]int64{40, 40, 0, 0}, r.balance("new"))
		assert.Empty(t, r.kinds())
	})
}

func TestAReplayFreesAnOutputThatFullDeadLettersHaveStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options, picky := DefaultOptions(), refusingSink()
		options.MaxSize, options.DeadLetterSize = 16*units.KiB, 16*units.KiB
		r := openLedgerRig(t, t.TempDir(), options, map[string]*moodySink{"a": picky}).start()
		accepted := 0
		for ; r.intake.Append(sinktest.Events(accepted, 5)) == nil; accepted += 5 {
			r.pass(time.Second)
		}
		assert.Contains(t, r.kinds(), Full)
		picky.mend()
		r.replay("", "")
		r.pass(time.Minute)
		r.replay("", "") // the batch that was waiting for room
		assert.Len(t, picky.held(), accepted)
		assert.Empty(t, r.kinds())
	})
}

func TestDeadLettersAreListedAndCountedByOwnerAndReason(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		next := 0
		varied := &moodySink{refusal: func(event.Event) error { next++; return errors.New("field " + strings.Repeat("x", next)) }}
		r := openLedgerRig(t, t.TempDir(), DefaultOptions(), map[string]*moodySink{"a": refusingSink(), "b": varied}).start()
		events := sinktest.Events(0, maxReasons+20)
		r.accept(events)

		reasons, err := r.Reasons(Owner{Output: "a"})
		require.NoError(t, err)
		assert.Equal(t, []Reason{{Owner{Output: "a"}, maxReasons + 20, refusingSink().refusal(events[0]).Error()}}, reasons)
		reasons, err = r.Reasons(Owner{Output: "b"})
		require.NoError(t, err)
		require.Len(t, reasons, maxReasons+1)
		assert.Equal(t, Reason{Owner{Output: "b"}, 20, "other reasons"}, reasons[0])

		var lines strings.Builder
		require.NoError(t, r.ListDeadLetters(Owner{Output: "b"}, &lines))
		assert.Equal(t, len(events), strings.Count(lines.String(), "\n"))
		assert.Equal(t, len(events), strings.Count(lines.String(), `{"output":"b",`))
		assert.Contains(t, lines.String(), string(events[3].JSON))

		discarded, err := r.Discard(t.Context(), "", "b")
		require.NoError(t, err)
		assert.EqualValues(t, len(events), discarded)
		assert.Zero(t, r.of("b").Dead)
		assert.EqualValues(t, len(events), r.of("a").Dead)
	})
}
