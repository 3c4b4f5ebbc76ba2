package backup

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/source"
)

// Reader is a finite source of a backup's events.
type Reader struct {
	Header
	file         *os.File
	decompressor *zstd.Decoder
	lines        *bufio.Reader
	count        int64
	// verifying also parses each event, since a file that was edited and compressed again has a good checksum.
	verifying bool
	failure   error
}

// Open reads the header of a backup file.
func Open(path string) (*Reader, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file: name one that alogd backup wrote", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	decompressor, err := zstd.NewReader(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r := &Reader{file: file, decompressor: decompressor, lines: bufio.NewReaderSize(decompressor, 256<<10)}
	switch line, err := r.lines.ReadSlice('\n'); {
	case err != nil || json.Unmarshal(line, &r.Header) != nil || r.Format < 1:
		return nil, errors.Join(fmt.Errorf("%s is not a backup, or its start is damaged: name a file that alogd backup wrote", path), r.Close())
	case r.Format > formatVersion:
		return nil, errors.Join(fmt.Errorf("%s has format %d, and this alogd reads up to format %d: run a newer alogd", path, r.Format, formatVersion), r.Close())
	}
	return r, nil
}

// Verify reads a backup to its end, where the checksum is, and returns how many events it holds.
func Verify(ctx context.Context, path string) (count int64, err error) {
	r, err := Open(path)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	r.verifying = true
	for err == nil && ctx.Err() == nil {
		_, err = r.Read(ctx, source.Want{Events: 4096, Bytes: 4 << 20})
	}
	return r.count, errors.Join(r.Err(), ctx.Err())
}

// Read implements source.Source. Damage ends it early, and is left to Err.
func (r *Reader) Read(_ context.Context, want source.Want) (batch source.Batch, err error) {
	for size := 0; len(batch.Events) < want.Events && size < want.Bytes; r.count++ {
		line, err := r.lines.ReadBytes('\n')
		if err != nil || !event.HasHeader(line) || r.verifying && !isJSON(line) {
			if err == nil {
				err = r.checkEnd(line)
			}
			if err != nil {
				r.failure = fmt.Errorf("%s is damaged or cut short after %d events (%w): use another copy", r.file.Name(), r.count, err)
			}
			return batch, io.EOF
		}
		batch.Events, size = append(batch.Events, event.Event{JSON: line[:len(line)-1]}), size+len(line)
	}
	return batch, nil
}

func isJSON(line []byte) bool { return utf8.Valid(line) && json.Valid(line) }

func (r *Reader) checkEnd(line []byte) error {
	var end footer
	if json.Unmarshal(line, &end) != nil || end.Events == nil {
		return errors.New("a line is no event")
	}
	if *end.Events != r.count {
		return fmt.Errorf("it should hold %d", *end.Events)
	}
	switch _, err := r.lines.ReadByte(); {
	case err == nil:
		return errors.New("more follows its last line")
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}

// Err returns the damage that ended the source.
func (r *Reader) Err() error { return r.failure }

// Close implements source.Source.
func (r *Reader) Close() error {
	r.decompressor.Close()
	return r.file.Close()
}
