package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/sink/sinktest"
)

// moodySink fails every batch, refuses every event, or keeps their ids.
type moodySink struct {
	mu      sync.Mutex
	failure error
	refusal func(event.Event) error
	ids     []event.ID
}

func (s *moodySink) Write(_ context.Context, batch event.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return s.failure
	}
	var outcome sink.BatchError
	for position, e := range batch {
		if s.refusal != nil {
			outcome.Refused = append(outcome.Refused, sink.Failure{Position: position, Err: s.refusal(e)})
		} else {
			s.ids = append(s.ids, e.ID())
		}
	}
	return outcome.OrNil()
}

func (*moodySink) Close() error { return nil }

func (s *moodySink) mend() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure, s.refusal = nil, nil
}

func (s *moodySink) held() []event.ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.ids)
}

// ledgerRig is a pipeline with one intake, for use in a synctest bubble.
type ledgerRig struct {
	*Pipeline
	t      *testing.T
	intake *Intake
	stop   func()
}

func openLedgerRig(t *testing.T, dir string, options Options, sinks map[string]*moodySink) *ledgerRig {
	p, err := Open(dir, options, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	for name, s := range sinks {
		require.NoError(t, p.AddOutput(Output{Name: name, Address: name + "://host", Sink: s, Batching: sink.Batching{Events: 100, Bytes: 1 << 20}}))
	}
	r := &ledgerRig{Pipeline: p, t: t}
	r.stop = sync.OnceFunc(func() { assert.NoError(t, p.Close()) })
	t.Cleanup(func() { r.stop() })
	return r
}

func visitLedgerRig(t *testing.T, dir string) *ledgerRig {
	r := openLedgerRig(t, dir, DefaultOptions(), nil)
	r.Visit()
	return r
}

func (r *ledgerRig) start() *ledgerRig {
	var err error
	r.intake, err = r.AddIntake("collector", "")
	require.NoError(r.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(r.t, r.Run(ctx)) })
	closeFiles := r.stop
	r.stop = func() { cancel(); running.Wait(); closeFiles() }
	r.pass(time.Second)
	return r
}

// pass moves the bubble's clock on.
func (r *ledgerRig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *ledgerRig) accept(batch event.Batch) {
	require.NoError(r.t, r.intake.Append(batch))
	r.pass(time.Second)
}

func (r *ledgerRig) of(output string) OutputLedger {
	outputs := r.Ledger().Outputs
	return outputs[slices.IndexFunc(outputs, func(o OutputLedger) bool { return o.Name == output })]
}

// balance returns received, delivered, pending and dead.
func (r *ledgerRig) balance(output string) [4]int64 {
	o := r.of(output)
	return [4]int64{o.Received, o.Delivered, o.Pending, o.Dead}
}

func (r *ledgerRig) kinds() (kinds []string) {
	for _, problem := range r.Ledger().Problems {
		kinds = append(kinds, problem.Kind)
	}
	return kinds
}

func TestRatesFollowTheLastTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := openLedgerRig(t, t.TempDir(), DefaultOptions(), map[string]*moodySink{"a": {}}).start()
		for second := range 15 {
			r.accept(sinktest.Events(second*20, 20))
		}
		assert.InDelta(t, 20, r.Ledger().Inputs[0].Rate, 0.01)
		assert.InDelta(t, 20, r.of("a").Rate, 0.01)
		r.pass(12 * time.Second)
		assert.Zero(t, r.Ledger().Inputs[0].Rate+r.of("a").Rate)
	})
}

func TestAnOutageShowsItsAgeAndErrorAndOutlastsARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, options, down := t.TempDir(), DefaultOptions(), &moodySink{failure: errors.New("no route")}
		options.MaxSize = 5 * units.MiB
		r := openLedgerRig(t, dir, options, map[string]*moodySink{"a": down}).start()
		r.accept(sinktest.Events(0, 7))
		r.intake.Refused("too_large")
		r.pass(time.Minute)
		assert.InDelta(t, 61, r.of("a").PendingSeconds, 1)
		assert.Equal(t, []string{Failing}, r.kinds())
		assert.True(t, r.Ledger().Behind)
		r.stop()

		visitor := visitLedgerRig(t, dir)
		a := visitor.of("a")
		assert.Equal(t, [4]int64{7, 0, 7, 0}, visitor.balance("a"))
		assert.Equal(t, []any{"no route", "a://host", int64(5 * units.MiB)}, []any{a.LastError, a.Address, a.SpoolLimit})
		assert.Equal(t, []string{Behind}, visitor.kinds())
		visitor.stop()

		down.mend()
		r = openLedgerRig(t, dir, options, map[string]*moodySink{"a": down}).start()
		assert.Equal(t, [4]int64{7, 7, 0, 0}, r.balance("a"))
		assert.Equal(t, map[string]int64{"too_large": 1}, r.Ledger().Inputs[0].Refused)
		assert.Empty(t, r.kinds())
	})
}

func TestDamagedNotesCostNoCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		r := openLedgerRig(t, dir, DefaultOptions(), map[string]*moodySink{"a": {}}).start()
		r.accept(sinktest.Events(0, 3))
		r.stop()
		for _, damaged := range []string{"", `{"version":1,"inputs":{"coll`, `{"version":1,"inputs":null}`, `{"version":99}`} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, notesFile), []byte(damaged), 0o600))
			visitor := visitLedgerRig(t, dir)
			assert.Equal(t, [4]int64{3, 3, 0, 0}, visitor.balance("a"))
			visitor.stop()
		}
	})
}

func TestADashboardFilledElsewhereIsBehindOnlyWhileItLacksBeacons(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := openLedgerRig(t, t.TempDir(), DefaultOptions(), map[string]*moodySink{"kafka": {}})
		var keys []KeyUse
		r.WatchKeys(true, func(context.Context, time.Time) ([]KeyUse, error) { return keys, nil })
		r.start().pass(10 * time.Minute)
		assert.Empty(t, r.kinds(), "an idle site is not behind")

		sent := time.Now()
		r.accept(sinktest.Events(0, 1))
		r.pass(time.Minute)
		assert.Empty(t, r.kinds(), "it may still be on its way")
		r.pass(time.Minute)
		assert.Equal(t, []string{Behind}, r.kinds())

		keys = []KeyUse{{ID: "one", LastSeen: sent}}
		r.pass(10 * time.Minute)
		assert.Empty(t, r.kinds())
		keys = append(keys, KeyUse{ID: "two", LastSeen: sent})
		r.pass(minProbeGap)
		assert.Equal(t, []string{MixedKeys}, r.kinds())
		assert.False(t, r.Ledger().Behind)
	})
}

func TestAHangingQueryDelaysOneLedgerByASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := openLedgerRig(t, t.TempDir(), DefaultOptions(), nil)
		r.WatchKeys(false, func(ctx context.Context, _ time.Time) ([]KeyUse, error) { <-ctx.Done(); return nil, ctx.Err() })
		start := time.Now()
		for range 5 {
			assert.Empty(t, r.Ledger().Keys)
		}
		assert.Equal(t, probeWait, time.Since(start))
	})
}

func TestAProxyIsSuspectedOnlyIfItBringsMuchOfTheTraffic(t *testing.T) {
	var watch proxyWatch
	for _, peer := range []string{"192.0.2.9", "10.0.0.1", "10.0.0.1", "192.0.2.8", "10.0.0.1"} {
		watch.count([]byte(peer))
	}
	assert.Equal(t, &UntrustedProxy{Address: "10.0.0.1", Requests: 5}, watch.suspect(6))
	assert.Nil(t, watch.suspect(100))
}

func TestProblemsAreNamedWorstFirst(t *testing.T) {
	healthy := func() Ledger {
		return Ledger{
			Inputs:  []InputLedger{{Name: "in", Rate: 1000, Lag: new(int64(5000))}},
			Outputs: []OutputLedger{{Name: "out", Configured: true, Pending: 9, PendingSeconds: 3, SpoolLimit: 100, DeadLimit: 100}},
		}
	}
	for name, c := range map[string]struct {
		change func(*InputLedger, *OutputLedger)
		kinds  []string
		behind bool
	}{
		"busy":      {func(*InputLedger, *OutputLedger) {}, nil, false},
		"lag":       {func(in *InputLedger, _ *OutputLedger) { in.Rate = 10 }, []string{Lagging}, true},
		"slow":      {func(_ *InputLedger, out *OutputLedger) { out.PendingSeconds, out.SpoolBytes = 30, 80 }, []string{Behind, Filling}, true},
		"set aside": {func(in *InputLedger, out *OutputLedger) { in.Unmatched, out.Dead, out.DeadBytes = 1, 1, 90 }, []string{Filling, Dead, Unmatched}, false},
		"removed":   {func(_ *InputLedger, out *OutputLedger) { out.Configured, out.PendingSeconds = false, 999 }, []string{Removed}, false},
	} {
		ledger := healthy()
		c.change(&ledger.Inputs[0], &ledger.Outputs[0])
		ledger.diagnose(circumstances{})
		var kinds []string
		for _, problem := range ledger.Problems {
			kinds = append(kinds, problem.Kind)
			assert.NotEmpty(t, problem.Fix, name)
			assert.NotContains(t, problem.Message+problem.Fix, "%!", name)
		}
		assert.Equal(t, c.kinds, kinds, name)
		assert.Equal(t, c.behind, ledger.Behind, name)
		assert.Equal(t, c.behind, ledger.BehindAt("out"), name)
		assert.Equal(t, name == "lag", ledger.BehindAt("another"), name)
	}
}
