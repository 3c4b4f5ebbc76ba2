package spool

import (
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/sink/sinktest"
	"github.com/alogd/alogd/source"
)

func TestASlowSyncHoldsTheReaderAndNoAppend(t *testing.T) {
	s, all := open(t, t.TempDir(), units.GiB), sinktest.Events(0, 2)
	began, finish := make(chan struct{}, 9), make(chan struct{})
	s.syncer.syncFile = func(*os.File) error { began <- struct{}{}; <-finish; return nil }
	_, err := s.Append(all[:1])
	require.NoError(t, err)
	<-began // nobody asked for this sync
	_, err = s.Append(all[1:])
	require.NoError(t, err)
	early, err := s.Read(t.Context(), source.Want{Events: 9, Bytes: 999, Wait: time.Millisecond})
	require.NoError(t, err)
	assert.Empty(t, early.Events)

	finish <- struct{}{}
	assert.Equal(t, texts(all[:1]), texts(read(t, s, 9).Events), "the second append came after the sync began")
	close(finish)
	assert.Equal(t, texts(all[1:]), texts(read(t, s, 9).Events))
	require.NoError(t, s.Close())
}

func TestAFailingSyncIsNeverAcknowledged(t *testing.T) {
	s, all := open(t, t.TempDir(), units.GiB), sinktest.Events(0, 3)
	var repaired atomic.Bool
	s.syncer.syncFile = func(*os.File) error {
		if repaired.Load() {
			return nil
		}
		return syscall.EIO
	}
	mark, err := s.Append(all[:1])
	require.NoError(t, err)
	require.Error(t, s.Sync(mark))
	require.ErrorIs(t, s.Write(t.Context(), all[1:2]), syscall.EIO, "nothing new is taken")

	repaired.Store(true)
	require.Eventually(t, func() bool { return s.Room(1) == nil }, patience, time.Millisecond)
	require.Error(t, s.Sync(mark), "a later sync says nothing about pages that the failed one dropped")
	require.NoError(t, s.Write(t.Context(), all[2:]))
	events, lost := drain(t, s)
	assert.Equal(t, append(texts(all[:1]), texts(all[2:])...), events)
	assert.Zero(t, lost)
}
