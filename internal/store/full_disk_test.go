//go:build cgo && unix

package store

import (
	"os/signal"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/store/duck"
)

// withFullDisk runs work while no file of this process may grow past a few kilobytes.
func withFullDisk(t *testing.T, work func()) {
	t.Helper()
	signal.Ignore(syscall.SIGXFSZ)
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 64 << 10, Max: usual.Max}))
	defer func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }()
	work()
}

func TestRecoversFromAFullDisk(t *testing.T) {
	folder := t.TempDir()
	s := openIn(t, folder)
	require.NoError(t, s.Write(t.Context(), numbered(0, 100)))
	withFullDisk(t, func() {
		require.Error(t, s.Write(t.Context(), numbered(100, 5000)))
	})
	require.NoError(t, s.Write(t.Context(), numbered(100, 5000)))

	withFullDisk(t, func() {
		require.Error(t, withConn(s.db, func(conn *duck.Conn) error { return conn.Exec(t.Context(), "CHECKPOINT") }))
		require.Error(t, s.Write(t.Context(), numbered(5100, 5000)))
	})
	require.NoError(t, s.Write(t.Context(), numbered(5100, 5000)))
	require.NoError(t, s.Close())
	requireHolds(t, openIn(t, folder), numbered(0, 10_100))
}
