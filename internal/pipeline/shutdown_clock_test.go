package pipeline

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/sink/sinktest"
)

// The clock of a synctest bubble starts in 2000, long before the events that wait in the spool were appended.
func TestAClockThatSteppedBackHoldsNothingUp(t *testing.T) {
	dir, to := t.TempDir(), new(scriptedSink)
	openAndAppend := func(t *testing.T, batch event.Batch) *Pipeline {
		p := scriptedPipeline(t, dir, time.Hour, to)
		intake, err := p.AddIntake("in", "")
		require.NoError(t, err)
		require.NoError(t, intake.Write(t.Context(), batch))
		return p
	}
	require.NoError(t, openAndAppend(t, sinktest.Events(0, 25)).Close())
	before := time.Now()

	synctest.Test(t, func(t *testing.T) {
		require.True(t, time.Now().Before(before))
		p := openAndAppend(t, sinktest.Events(25, 25))
		waiting := p.Ledger().Outputs[0]
		assert.EqualValues(t, 50, waiting.Pending)
		assert.Zero(t, waiting.PendingSeconds)

		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		require.NoError(t, p.Run(ctx))
		ledger := p.Ledger()
		assert.Equal(t, scriptedRange(50), to.numbers())
		assert.EqualValues(t, 50, ledger.Inputs[0].Accepted)
		assert.EqualValues(t, 50, ledger.Outputs[0].Delivered)
		assert.GreaterOrEqual(t, ledger.Outputs[0].Rate, 0.0)
		assert.Empty(t, ledger.Problems)
		require.NoError(t, p.Close())
	})
}
