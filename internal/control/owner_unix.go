//go:build unix

package control

import (
	"os"
	"path/filepath"
	"syscall"
)

// ownerOfLock returns the user who first locked the data folder at path.
func ownerOfLock(path string) (uid int, known bool) {
	info, err := os.Stat(filepath.Join(path, "run", "lock"))
	if err != nil {
		return 0, false
	}
	stat, known := info.Sys().(*syscall.Stat_t)
	if !known {
		return 0, false
	}
	return int(stat.Uid), true
}
