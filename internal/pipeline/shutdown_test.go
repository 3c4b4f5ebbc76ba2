package pipeline

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/sink/sinktest"
)

// scriptedPipeline has one output, whose batches leave only when they are full or the pipeline stops.
func scriptedPipeline(t *testing.T, dir string, drainTimeout time.Duration, to *scriptedSink) *Pipeline {
	t.Helper()
	options := DefaultOptions()
	options.DrainTimeout = drainTimeout
	p, err := Open(dir, options, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	require.NoError(t, p.AddOutput(Output{Name: "out", Sink: to, Batching: sink.Batching{Workers: 2, Events: 10, Bytes: 1 << 20, Linger: time.Hour}}))
	return p
}

func TestShutdownDeliversOrKeepsEveryEvent(t *testing.T) {
	for name, test := range map[string]struct {
		fate         func(context.Context, []int) error
		drainTimeout time.Duration
		delivered    int
	}{
		"a working output gets everything":     {nil, time.Hour, 25},
		"a failing output is given up at once": {func(context.Context, []int) error { return errScripted }, time.Hour, 0},
		"a hanging output is cut short":        {func(ctx context.Context, _ []int) error { <-ctx.Done(); return ctx.Err() }, time.Millisecond, 0},
	} {
		t.Run(name, func(t *testing.T) {
			dir, to := t.TempDir(), &scriptedSink{fate: test.fate}
			p := scriptedPipeline(t, dir, test.drainTimeout, to)
			intake, err := p.AddIntake("in", "")
			require.NoError(t, err)
			require.NoError(t, intake.Append(sinktest.Events(0, 25)))
			stopped, stop := context.WithCancel(t.Context())
			stop()
			require.NoError(t, p.Run(stopped))
			require.Error(t, intake.Append(sinktest.Events(25, 1)), "a straggler is refused, not lost")
			require.NoError(t, p.Close())
			assert.Len(t, to.numbers(), test.delivered)

			to.fate = nil
			p = scriptedPipeline(t, dir, time.Hour, to)
			assert.EqualValues(t, 25-test.delivered, p.Ledger().Outputs[0].Pending)
			require.NoError(t, p.Run(t.Context()))
			assert.Equal(t, scriptedRange(25), to.numbers())
			assert.EqualValues(t, 25, p.Ledger().Outputs[0].Delivered)
			require.NoError(t, p.Close())
		})
	}
}

func TestShutdownCommitsWhatWasReadAndNoMore(t *testing.T) {
	for _, replayable := range []bool{false, true} {
		ctx, stop := context.WithCancel(t.Context())
		from, to := &scriptedSource{total: 1 << 30}, new(scriptedSink)
		from.onRead = func() error { stop(); return nil }
		p := scriptedPipeline(t, t.TempDir(), time.Hour, to)
		require.NoError(t, p.AddInput(Input{Name: "in", Source: from, Replayable: replayable}))
		require.NoError(t, p.Run(ctx))
		require.NoError(t, p.Close())
		assert.Positive(t, from.read)
		assert.Equal(t, from.read, from.committed)
		assert.Equal(t, scriptedRange(from.read), to.numbers())
	}
}
