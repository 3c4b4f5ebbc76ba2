package nginxlog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

const (
	blockSize = 256 << 10
	// markSize is enough to tell gzip and a byte order mark.
	markSize = 4
)

// content is a log's text, unpacked. It holds one block at a time, and lets a lines.Reader read that.
type content struct {
	raw    *countingReader
	text   io.Reader
	block  []byte
	offset int64 // of block in the text
}

func openContent(file io.Reader) (*content, error) {
	raw := &countingReader{Reader: file}
	buffered := bufio.NewReaderSize(raw, 64<<10)
	c := &content{raw: raw, text: buffered, block: make([]byte, 0, blockSize)}
	mark, err := buffered.Peek(markSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.HasPrefix(mark, []byte(gzipMark)) {
		if c.text, err = gzip.NewReader(buffered); err != nil {
			return nil, explainDamage(err)
		}
	}
	return c, nil
}

// advance replaces the block by the next one, which may hold text even if there is an error.
// It takes what one read gives, so that lines from a slow pipe are not kept waiting.
func (c *content) advance() (err error) {
	c.offset, c.block = c.end(), c.block[:0]
	for err == nil && (len(c.block) == 0 || c.end() < markSize) {
		var n int
		n, err = c.text.Read(c.block[len(c.block):cap(c.block)])
		c.block = c.block[:len(c.block)+n]
	}
	return err
}

func (c *content) end() int64 { return c.offset + int64(len(c.block)) }

// ReadAt serves only the present block, which is enough for a reader that goes forwards.
func (c *content) ReadAt(into []byte, offset int64) (int, error) {
	return bytes.NewReader(c.block).ReadAt(into, offset-c.offset)
}

// takeRawBytes returns how much of the file was read since the last call.
func (c *content) takeRawBytes() (count int64) {
	count, c.raw.count = c.raw.count, 0
	return count
}

type countingReader struct {
	io.Reader
	count int64
}

func (r *countingReader) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into)
	r.count += int64(n)
	return n, err
}

func explainDamage(err error) error {
	const advice = "import a whole copy; the lines already read will count as duplicates"
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the gzip data is cut off: %s", advice)
	case errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("the gzip data is damaged, or something else follows it: %s", advice)
	case errors.Is(err, gzip.ErrChecksum):
		return fmt.Errorf("the gzip data is damaged, so lines may be garbled: %s", advice)
	}
	return err
}
