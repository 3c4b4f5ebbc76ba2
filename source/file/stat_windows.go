package file

import (
	"io/fs"
	"math"
	"os"
	"syscall"
)

// openShared opens a file for reading in a way that lets its writer rename or delete it, which os.Open does not.
func openShared(path string) (*os.File, error) {
	name, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	const share = syscall.FILE_SHARE_READ | syscall.FILE_SHARE_WRITE | syscall.FILE_SHARE_DELETE
	handle, err := syscall.CreateFile(name, syscall.GENERIC_READ, share, nil, syscall.OPEN_EXISTING, syscall.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// statPath opens the file, since only a handle tells its identity and its present size.
func descriptorLimit() uint64 { return math.MaxUint64 }

func statPath(path string) (stat, error) {
	file, err := openShared(path)
	if err != nil {
		return stat{}, err
	}
	defer file.Close()
	return statFile(file)
}

func statFile(file *os.File) (stat, error) {
	info, err := file.Stat()
	if err != nil {
		return stat{}, err
	}
	var system syscall.ByHandleFileInformation
	if err := syscall.GetFileInformationByHandle(syscall.Handle(file.Fd()), &system); err != nil {
		return stat{}, &fs.PathError{Op: "stat", Path: file.Name(), Err: err}
	}
	return newStat(info, node{Device: uint64(system.VolumeSerialNumber), Inode: uint64(system.FileIndexHigh)<<32 | uint64(system.FileIndexLow)})
}
