package durable

import (
	"math"

	"golang.org/x/sys/windows"
)

// FreeSpace returns the bytes free on the disk of dir. It returns no limit if the file system does not tell:
// a write that does not fit still fails cleanly.
func FreeSpace(dir string) int64 {
	var free uint64
	path, err := windows.UTF16PtrFromString(dir)
	if err != nil || windows.GetDiskFreeSpaceEx(path, &free, nil, nil) != nil {
		return math.MaxInt64
	}
	return int64(free)
}
