package spool

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/sink/sinktest"
	"github.com/alogd/alogd/source"
)

func allocatedBy(work func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

func TestReadingReusesItsBlocksAndSparesThoseInUse(t *testing.T) {
	s, all := open(t, t.TempDir(), units.GiB), sinktest.Events(0, 30_000)
	for round := range 3 {
		require.NoError(t, s.Write(t.Context(), all))
		allocated := allocatedBy(func() {
			var held []source.Batch
			for handedOut, checked := 0, 0; checked < len(all); {
				for ; len(held) < 8 && handedOut < len(all); handedOut += len(held[len(held)-1].Events) {
					held = append(held, read(t, s, 1+handedOut%997))
				}
				for _, e := range held[0].Events {
					if checked++; string(e.JSON) != string(all[checked-1].JSON) {
						t.Fatalf("event %d was overwritten before its commit", checked-1)
					}
				}
				require.NoError(t, held[0].Commit(t.Context()))
				held = held[1:]
			}
		})
		if round == 2 {
			assert.Less(t, allocated, Size(all)/10)
		}
	}
	require.NoError(t, s.Close())
}

func TestManySmallReadsShareABlock(t *testing.T) {
	s := open(t, t.TempDir(), units.GiB)
	require.NoError(t, s.Write(t.Context(), sinktest.Events(0, 200)))
	allocated := allocatedBy(func() {
		for range 200 {
			read(t, s, 1)
		}
	})
	assert.Less(t, allocated, int64(2*blockSize))
	require.NoError(t, s.Close())
}
