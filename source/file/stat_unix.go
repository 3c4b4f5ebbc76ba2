//go:build !windows

package file

import (
	"io/fs"
	"math"
	"os"
	"syscall"
)

// openShared opens a file for reading. It cannot block, even if the name has just become a pipe's.
func openShared(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func descriptorLimit() uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxUint64
	}
	return uint64(limit.Cur) //nolint:unconvert // Cur's type differs by system
}

func statPath(path string) (stat, error) { return statOf(os.Stat(path)) }

func statFile(file *os.File) (stat, error) { return statOf(file.Stat()) }

func statOf(info fs.FileInfo, err error) (stat, error) {
	if err != nil {
		return stat{}, err
	}
	system := info.Sys().(*syscall.Stat_t)
	return newStat(info, node{Device: uint64(system.Dev), Inode: system.Ino}) //nolint:unconvert // Dev's type differs by system
}
