package file

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"syscall"

	"github.com/klauspost/compress/gzip"
	"github.com/zeebo/xxh3"
)

// node is a file's identity to the system. It outlasts a rename, and is reused after a deletion.
type node struct {
	Device uint64 `json:"device"`
	Inode  uint64 `json:"inode"`
}

type stat struct {
	node
	Size int64 `json:"size"`
	// Modified is in Unix nanoseconds.
	Modified int64 `json:"modified"`
}

var (
	errNotRegular = errors.New("not a regular file")
	// errReplaced says that a name or a file no longer holds what it held a moment ago.
	errReplaced = errors.New("the file was replaced or truncated")
)

func newStat(info fs.FileInfo, identity node) (stat, error) {
	if !info.Mode().IsRegular() {
		return stat{}, errNotRegular
	}
	return stat{node: identity, Size: info.Size(), Modified: info.ModTime().UnixNano()}, nil
}

// missing reports whether err says that the file is not there, rather than that it cannot be read.
func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, errNotRegular) || errors.Is(err, errReplaced)
}

// content is an open file's text. A gzipped file is inflated as it is read, so it is best read forwards.
type content struct {
	file     *os.File
	gzipped  bool
	inflater *gzip.Reader
	inflated int64
}

// openContent opens path, which must still name the given node.
func openContent(path string, identity node, gzipped bool) (*content, error) {
	file, err := openShared(path)
	if err != nil {
		return nil, err
	}
	now, err := statFile(file)
	if err == nil && now.node != identity {
		err = errReplaced
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &content{file: file, gzipped: gzipped}, nil
}

func (c *content) ReadAt(p []byte, offset int64) (n int, err error) {
	if !c.gzipped {
		return c.file.ReadAt(p, offset)
	}
	if c.inflater == nil || offset < c.inflated {
		c.inflated = 0
		if c.inflater, err = gzip.NewReader(io.NewSectionReader(c.file, 0, math.MaxInt64)); err != nil {
			return 0, err
		}
	}
	skipped, err := io.CopyN(io.Discard, c.inflater, offset-c.inflated)
	// io.ReadFull would give the same error for the end of the text and for a file that is cut off.
	for n < len(p) && err == nil {
		var read int
		read, err = c.inflater.Read(p[n:])
		n += read
	}
	if c.inflated += skipped + int64(n); n == len(p) {
		return n, nil
	}
	return n, err
}

func (c *content) close() { _ = c.file.Close() } // it was only read

// sampleSize is how much a fingerprint covers at each end.
const sampleSize = 1024

// fingerprint tells whether a file, under any name, begins with the Size bytes that were once seen.
type fingerprint struct {
	Size int64  `json:"size"`
	Head uint64 `json:"head"`
	Tail uint64 `json:"tail"`
}

// telling reports whether the fingerprint covers too much for two files to share it by chance.
func (f fingerprint) telling() bool { return f.Size >= sampleSize }

// takeFingerprint returns errReplaced if text is shorter than size.
func takeFingerprint(text io.ReaderAt, size int64) (fingerprint, error) {
	if size == 0 {
		return fingerprint{}, nil
	}
	taken := fingerprint{Size: size}
	sample := make([]byte, min(size, sampleSize))
	_, err := text.ReadAt(sample, 0)
	if taken.Head = xxh3.Hash(sample); err == nil && size > sampleSize {
		_, err = text.ReadAt(sample, size-sampleSize)
	}
	if taken.Tail = xxh3.Hash(sample); errors.Is(err, io.EOF) {
		err = errReplaced
	}
	return taken, err
}

// verify returns errReplaced unless text has this fingerprint.
func (f fingerprint) verify(text io.ReaderAt) error {
	now, err := takeFingerprint(text, f.Size)
	if err == nil && now != f {
		return errReplaced
	}
	return err
}

// verified reads a file that may be truncated and refilled at any moment. It checks the fingerprint
// after each read, so it never returns the new text at an offset of the old.
type verified struct {
	text io.ReaderAt
	seen *fingerprint
}

func (v verified) ReadAt(p []byte, offset int64) (int, error) {
	n, err := v.text.ReadAt(p, offset)
	if err := v.seen.verify(v.text); err != nil {
		return 0, err
	}
	return n, err
}
