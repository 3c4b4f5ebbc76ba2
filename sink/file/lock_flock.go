//go:build linux || darwin || freebsd || netbsd || openbsd

package file

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// lock waits for any other alogd to finish with the file, whose write would otherwise look like a torn line.
// Closing the file releases it.
func lock(ctx context.Context, file *os.File) error {
	deadline := time.Now().Add(30 * time.Second)
	for errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		if time.Now().After(deadline) {
			return errors.New("another program has held it for 30s")
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(2 * time.Millisecond):
		}
	}
	return nil // a file system without locks still serves a single writer
}
