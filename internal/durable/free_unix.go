//go:build linux || darwin || aix || freebsd

package durable

import (
	"math"

	"golang.org/x/sys/unix"
)

// FreeSpace returns the bytes free on the disk of dir. It returns no limit if the file system does not tell:
// a write that does not fit still fails cleanly.
func FreeSpace(dir string) int64 {
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil || stat.Blocks == 0 {
		return math.MaxInt64
	}
	return int64(stat.Bavail) * int64(stat.Bsize) //nolint:unconvert // the types differ by platform
}
