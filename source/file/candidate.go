package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/zeebo/xxh3"
)

// candidate is a file that no trail follows: a new one, a copy, or a known one under a new name.
// It remembers what has been read of it, and is dropped when its stat changes.
type candidate struct {
	// path is the name that a glob matched, if any did. real has no symbolic links.
	path, real string
	stat       stat
	// origins are the paths of which its name makes it a rotated generation.
	origins []string

	inspected    bool
	err          error
	head         []byte
	gzipped      bool
	fingerprints map[int64]fingerprint
	// whole covers all of its text, once that has been measured.
	whole *fingerprint
	// copyOf is the trail that already covers its text.
	copyOf *trail
}

func newCandidate(path, resolved string, found stat) *candidate {
	bySuffix, byInfix := origins(resolved)
	return &candidate{path: path, real: resolved, stat: found, origins: append(bySuffix, byInfix...)}
}

// rotatedFrom reports whether the candidate is named like a generation of the trail's log.
func (c *candidate) rotatedFrom(t *trail) bool {
	return slices.ContainsFunc(c.origins, func(origin string) bool {
		name := filepath.Base(origin)
		return name == filepath.Base(t.Home) || name == filepath.Base(t.Family)
	})
}

func (c *candidate) with(use func(*content) error) error {
	text, err := openContent(c.real, c.stat.node, c.gzipped)
	if err != nil {
		return err
	}
	defer text.close()
	return use(text)
}

// inspect reads the start of the text.
func (c *candidate) inspect() error {
	if c.inspected {
		return c.err
	}
	err := c.with(func(text *content) error {
		head := make([]byte, sampleSize)
		n, err := text.ReadAt(head, 0)
		if c.gzipped = bytes.HasPrefix(head[:n], []byte("\x1f\x8b")); c.gzipped {
			text.gzipped = true
			n, err = text.ReadAt(head, 0)
		}
		if c.head = head[:n]; errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	if err != nil {
		return err // a change of permissions may cure it, and does not show in the stat
	}
	c.inspected = true
	for _, magic := range [...]string{"\xfd7zXZ\x00", "\x28\xb5\x2f\xfd", "BZh91AY&SY", "PK\x03\x04", "\x04\x22\x4d\x18"} {
		if bytes.HasPrefix(c.head, []byte(magic)) {
			c.err = errors.New("it is compressed, and not with gzip: unpack it, or name it in exclude_files")
		}
	}
	if !c.gzipped && len(c.head) < 2 && filepath.Ext(c.real) == ".gz" {
		c.err = fmt.Errorf("it is still being compressed: %w", errReplaced)
	}
	return c.err
}

// measure returns the fingerprint of the whole text. For a gzipped file that takes a full pass.
func (c *candidate) measure() (fingerprint, error) {
	if err := c.inspect(); err != nil {
		return fingerprint{}, err
	}
	if !c.gzipped {
		return c.fingerprint(c.stat.Size)
	}
	if c.whole == nil {
		if c.err = c.with(c.inflateAll); c.err != nil {
			return fingerprint{}, c.err
		}
	}
	return *c.whole, nil
}

func (c *candidate) inflateAll(text *content) error {
	var size int64
	var tail []byte
	for chunk := make([]byte, 64<<10); ; {
		n, err := text.ReadAt(chunk, size)
		size += int64(n)
		tail = append(tail, chunk[max(n-sampleSize, 0):n]...)
		tail = tail[max(len(tail)-sampleSize, 0):]
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	c.whole = &fingerprint{}
	if size > 0 {
		c.whole = &fingerprint{Size: size, Head: xxh3.Hash(c.head), Tail: xxh3.Hash(tail)}
	}
	return nil
}

func (c *candidate) fingerprint(size int64) (taken fingerprint, err error) {
	if c.whole != nil && c.whole.Size == size {
		return *c.whole, nil
	}
	taken, known := c.fingerprints[size]
	if known {
		return taken, nil
	}
	err = c.with(func(text *content) error {
		taken, err = takeFingerprint(text, size)
		return err
	})
	if err == nil {
		if c.fingerprints == nil {
			c.fingerprints = map[int64]fingerprint{}
		}
		c.fingerprints[size] = taken
	}
	return taken, err
}

// sharesHead reports whether the text starts as the one with this fingerprint did. It is cheap.
func (c *candidate) sharesHead(seen fingerprint) bool {
	size := int(min(seen.Size, sampleSize))
	return c.inspect() == nil && len(c.head) >= size && (size == 0 || xxh3.Hash(c.head[:size]) == seen.Head)
}

// holds reports whether the text begins with all that had this fingerprint.
func (c *candidate) holds(seen fingerprint) bool {
	if !c.sharesHead(seen) {
		return false
	}
	if whole, err := c.measure(); err != nil || whole.Size < seen.Size {
		return false
	}
	taken, err := c.fingerprint(seen.Size)
	return err == nil && taken == seen
}
