package pipeline

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/filter"
	"github.com/alogd/alogd/internal/route"
	"github.com/alogd/alogd/internal/spool"
	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/source"
)

// tagSink notes each event as its tag, label and note field.
type tagSink struct {
	down atomic.Bool
	mu   sync.Mutex
	got  []string
}

func (s *tagSink) Write(_ context.Context, batch event.Batch) error {
	if s.down.Load() {
		return errors.New("down")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range batch {
		s.got = append(s.got, e.Tag+e.Label+string(e.Get("note")))
	}
	return nil
}

func (*tagSink) Close() error { return nil }

func (s *tagSink) await(t *testing.T, want ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		s.mu.Lock()
		defer s.mu.Unlock()
		assert.Equal(c, want, s.got)
	}, time.Minute, 5*time.Millisecond)
}

// oneBatch is a source whose first commit fails.
type oneBatch struct {
	events  event.Batch
	commits int
}

func (s *oneBatch) Read(context.Context, source.Want) (source.Batch, error) {
	return source.Batch{Events: s.events, Commit: func(context.Context) error {
		if s.commits++; s.commits == 1 {
			return errors.New("not now")
		}
		return nil
	}}, io.EOF
}

func (*oneBatch) Close() error { return nil }

func eventOf(eventType string, when time.Time) event.Event {
	var b event.Builder
	b.Begin(event.RandomID(when), eventType)
	return b.Finish()
}

func tagged(tags ...string) (batch event.Batch) {
	for _, tag := range tags {
		e := eventOf("log", time.Now())
		e.Tag = tag
		batch = append(batch, e)
	}
	return batch
}

// routingRig is a pipeline with a tagSink for each output.
type routingRig struct {
	*Pipeline
	t     testing.TB
	sinks map[string]*tagSink
}

func newRoutingRig(t testing.TB, dir string, options Options, outputs ...string) *routingRig {
	options.MinFreeDisk = 0
	p, err := Open(dir, options, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	r := &routingRig{p, t, map[string]*tagSink{}}
	for _, name := range outputs {
		r.sinks[name] = new(tagSink)
		require.NoError(t, p.AddOutput(Output{Name: name, Sink: r.sinks[name], Batching: sink.Batching{Events: 100, Bytes: 1 << 20}}))
	}
	return r
}

// setRoutes takes a routes file with a | between its lines.
func (r *routingRig) setRoutes(text string) error {
	path := filepath.Join(r.t.TempDir(), "routes.conf")
	require.NoError(r.t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "|", "\n")), 0o600))
	table, err := route.Load(path)
	require.NoError(r.t, err)
	parser, err := beacon.NewParser(beacon.DefaultOptions(), []byte("key"))
	require.NoError(r.t, err)
	return r.SetRoutes(table, func() *filter.Runner { return filter.NewRunner(parser, event.DefaultMaxDepth) })
}

// serve adds an intake, and runs until the test ends.
func (r *routingRig) serve() *Intake {
	intake, err := r.AddIntake("in", "")
	require.NoError(r.t, err)
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(r.t, r.Run(r.t.Context())) })
	r.t.Cleanup(func() { running.Wait(); assert.NoError(r.t, r.Close()) })
	return intake
}

// counts returns accepted, routed, filtered and unmatched.
func (r *routingRig) counts() [4]int64 {
	in := r.Ledger().Inputs[0]
	return [4]int64{in.Accepted, in.Routed, in.Filtered, in.Unmatched}
}

func TestEachOutputGetsItsShare(t *testing.T) {
	r := newRoutingRig(t, t.TempDir(), DefaultOptions(), "a", "b")
	require.NoError(t, r.setRoutes("<filter b>|@type mutate|add note x|</filter>|<match b>|to b|</match>|<match both>|to a b|</match>|<match noise>|drop|</match>"))
	intake := r.serve()
	require.NoError(t, intake.Append(tagged("both", "b", "noise")))
	require.NoError(t, intake.Write(t.Context(), tagged("stray", "b", "both")))
	r.sinks["a"].await(t, "both", "both")
	r.sinks["b"].await(t, "both", `b"x"`, `b"x"`, "both")
	assert.Equal(t, [4]int64{6, 4, 1, 1}, r.counts())
	var letters strings.Builder
	require.NoError(t, r.ListDeadLetters(Owner{}, &letters))
	assert.Contains(t, letters.String(), `no match in @ROOT takes the tag \"stray\"`)
}

func TestRoutesThatNameAnUnknownOutputAreNotTakenUp(t *testing.T) {
	r := newRoutingRig(t, t.TempDir(), DefaultOptions(), "a")
	require.NoError(t, r.setRoutes("<match **>|to a|</match>"))
	require.ErrorContains(t, r.setRoutes("<match **>|to z|</match>"), `routes.conf:2: no output is named "z"`)
	require.NoError(t, r.serve().Append(tagged("x")))
	r.sinks["a"].await(t, "x")
}

func TestReplayRoutesUnmatchedEventsByTheNewRoutes(t *testing.T) {
	options := DefaultOptions()
	options.DeadLetterSize = 1 // full after the first batch
	r := newRoutingRig(t, t.TempDir(), options, "a")
	require.NoError(t, r.setRoutes("<match known>|to a|</match>"))
	intake := r.serve()
	require.NoError(t, intake.Append(tagged("late", "never", "late")))
	require.ErrorIs(t, intake.Append(tagged("known", "late")), spool.ErrFull)
	require.NoError(t, r.setRoutes("<match late>|to a|</match>"))
	moved, err := r.Replay(t.Context(), "", "")
	require.NoError(t, err)
	assert.EqualValues(t, 2, moved)
	r.sinks["a"].await(t, "late", "late")
	assert.Equal(t, [4]int64{3, 2, 0, 1}, r.counts())
}

func TestReplayInAStoppedProcessTakesEffectAtItsNextRun(t *testing.T) {
	dir := t.TempDir()
	runOnce := func(routes string, batch event.Batch) ([]string, [4]int64) {
		r := newRoutingRig(t, dir, DefaultOptions(), "a")
		defer r.Close()
		require.NoError(t, r.setRoutes(routes))
		require.NoError(t, r.AddInput(Input{Name: "in", Source: &oneBatch{events: batch}}))
		require.NoError(t, r.Run(t.Context()))
		return r.sinks["a"].got, r.counts()
	}
	runOnce("<match known>|to a|</match>", tagged("late"))
	got, _ := runOnce("<match **>|to a|</match>", nil)
	assert.Empty(t, got, "nobody has asked for a replay")

	stopped := newRoutingRig(t, dir, DefaultOptions())
	moved, err := stopped.Replay(t.Context(), "", "")
	require.NoError(t, errors.Join(err, stopped.Close()))
	assert.EqualValues(t, 1, moved)
	got, counts := runOnce("<match **>|to a|</match>", nil)
	assert.Equal(t, []string{"late"}, got)
	assert.Equal(t, [4]int64{1, 1, 0, 0}, counts)
}

func TestAFullSpoolRefusesOnlyTheBatchesThatNeedIt(t *testing.T) {
	options := DefaultOptions()
	options.MaxSize = 4 * units.KiB
	r := newRoutingRig(t, t.TempDir(), options, "a", "b")
	require.NoError(t, r.setRoutes("<match a>|to a|</match>|<match b>|to b|</match>"))
	r.sinks["b"].down.Store(true)
	intake := r.serve()
	require.NoError(t, intake.Append(tagged(strings.Fields(strings.Repeat("b ", 100))...)))
	require.ErrorIs(t, intake.Append(tagged("a", "b")), spool.ErrFull)
	require.NoError(t, intake.Append(tagged("a")))
	require.ErrorIs(t, r.Ready(), spool.ErrFull)
	r.sinks["a"].await(t, "a")
	assert.EqualValues(t, 1, r.Ledger().Outputs[0].Received, "the refused batch reached no spool")
}

func TestOneOutputNeedsNoSpoolWithOrWithoutRoutes(t *testing.T) {
	for routes, want := range map[string]struct {
		got    []string
		counts [4]int64
	}{
		"": {[]string{"kept@x", "noise@x", "stray@x"}, [4]int64{3, 3, 0, 0}},
		"@x:|<match kept>|to a|</match>|<match noise>|drop|</match>": {[]string{"kept@x"}, [4]int64{3, 1, 1, 1}},
	} {
		r := newRoutingRig(t, t.TempDir(), DefaultOptions(), "a")
		if routes != "" {
			require.NoError(t, r.setRoutes(routes))
		}
		origin := &oneBatch{events: tagged("kept", "noise", "stray")}
		require.NoError(t, r.AddInput(Input{Name: "in", Source: origin, Replayable: true, Label: "@x"}))
		require.NoError(t, r.Run(t.Context()))
		assert.Equal(t, want.got, r.sinks["a"].got)
		assert.Equal(t, want.counts, r.counts())
		assert.Equal(t, 2, origin.commits)
		assert.Zero(t, r.outputs[0].spool.Stats().Appended)
		require.NoError(t, r.Close())
	}
}

func TestEachStageRecordsTheDelayOfTheLastHeartbeat(t *testing.T) {
	for _, bypassed := range []bool{false, true} {
		r := newRoutingRig(t, t.TempDir(), DefaultOptions(), "a")
		sent := time.Now().Add(-time.Hour).Truncate(time.Second)
		events := event.Batch{eventOf(source.HeartbeatType, sent.Add(-time.Hour)), eventOf(source.HeartbeatType, sent), eventOf("log", time.Now())}
		require.NoError(t, r.AddInput(Input{Name: "in", Source: &oneBatch{events: events}, Replayable: bypassed}))
		assert.Nil(t, r.Ledger().Inputs[0].Heartbeat)
		require.NoError(t, r.Run(t.Context()))
		read, delivered := r.Ledger().Inputs[0].Heartbeat, r.Ledger().Outputs[0].Heartbeat
		assert.True(t, read.At.Equal(sent) && delivered.At.Equal(sent))
		assert.GreaterOrEqual(t, read.Delay, time.Hour.Seconds())
		assert.GreaterOrEqual(t, delivered.Delay, read.Delay)
		require.NoError(t, r.Close())
	}
}

func TestSortingAllocatesNothing(t *testing.T) {
	r := newRoutingRig(t, t.TempDir(), DefaultOptions(), "a", "b")
	defer r.Close()
	require.NoError(t, r.setRoutes("<match a>|to a|</match>|<match **>|to a b|</match>"))
	in, err := r.input("in")
	require.NoError(t, err)
	batch, sorted := tagged("a", "b", "c"), new(parcel)
	assert.Zero(t, testing.AllocsPerRun(100, func() { in.dispatcher.sort(sorted, batch) }))
	assert.Len(t, sorted.shares[1].events, 2)
}
