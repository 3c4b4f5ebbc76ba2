// Package tally keeps a few numbers in a small file, cheaply enough to save them with every batch.
package tally

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"sync"
)

// The file is the version byte, the numbers as little-endian int64, and a CRC-32 of both.
// It is overwritten in place, within one sector.
const version = 1

// File is safe for concurrent use. Its numbers survive the end of the process at once, and a power cut after Close.
type File struct {
	mu      sync.Mutex
	file    *os.File
	numbers []int64
	encoded []byte
}

// Open opens or makes a file of at least count numbers. Those that are missing or damaged read as zeros.
func Open(path string, count int) (*File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	f := &File{file: file, numbers: make([]int64, count)}
	if err := f.load(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	f.Add() // takes the disk block now, so that a full disk fails no later save
	return f, nil
}

func (f *File) load() error {
	content, err := io.ReadAll(f.file)
	if err != nil {
		return err
	}
	end := len(content) - crc32.Size
	if end < 1 || crc32.ChecksumIEEE(content[:end]) != binary.LittleEndian.Uint32(content[end:]) {
		return f.file.Truncate(0)
	}
	if content[0] != version {
		return fmt.Errorf("%s has format %d, from a newer alogd: upgrade to open it", f.file.Name(), content[0])
	}
	saved := (end - 1) / 8
	f.numbers = make([]int64, max(saved, len(f.numbers)))
	_, err = binary.Decode(content[1:end], binary.LittleEndian, f.numbers[:saved])
	return err
}

// Numbers returns a copy of the numbers.
func (f *File) Numbers() []int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.numbers)
}

// Set replaces the numbers from the given index on. If saving fails, the next save makes up for it.
func (f *File) Set(index int, numbers ...int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	copy(f.numbers[index:], numbers)
	_ = f.save()
}

// Add adds to the numbers. If saving fails, the next save makes up for it.
func (f *File) Add(amounts ...int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, amount := range amounts {
		f.numbers[i] += amount
	}
	_ = f.save()
}

func (f *File) save() error {
	f.encoded = append(f.encoded[:0], version)
	for _, number := range f.numbers {
		f.encoded = binary.LittleEndian.AppendUint64(f.encoded, uint64(number))
	}
	f.encoded = binary.LittleEndian.AppendUint32(f.encoded, crc32.ChecksumIEEE(f.encoded))
	_, err := f.file.WriteAt(f.encoded, 0)
	return err
}

// Close saves, syncs and closes the file.
func (f *File) Close() error { return errors.Join(f.save(), f.file.Sync(), f.file.Close()) }
