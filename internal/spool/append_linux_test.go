package spool

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/sink/sinktest"
)

// A limit on the size of files fails a write midway, as a full disk does.
func TestAnAppendThatFailsMidwayLeavesNothing(t *testing.T) {
	dir, all := t.TempDir(), sinktest.Events(0, 6)
	s := open(t, dir, units.GiB)
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	failAppend := func() {
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1000, Max: usual.Max}))
		_, err := s.Append(sinktest.Events(100, 50))
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
		require.ErrorIs(t, err, syscall.EFBIG)
	}
	require.NoError(t, s.Write(t.Context(), all[:2]))
	failAppend()
	require.NoError(t, s.Write(t.Context(), all[2:4]))
	crash(s)

	s = open(t, dir, units.GiB)
	failAppend() // leaves an empty segment
	crash(s)

	s = open(t, dir, units.GiB)
	require.NoError(t, s.Write(t.Context(), all[4:]))
	events, lost := drain(t, s)
	assert.Equal(t, texts(all), events)
	assert.Zero(t, lost)
}
