// Package backup copies the embedded store's events out, to a backup file or to a pipeline, and reads such a file back.
//
// A backup is JSON lines in Zstandard: a Header, the events oldest first, and a footer that counts them.
// It holds events and not the database's pages, so it outlives the store's format and fits any output.
package backup

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/goccy/go-json"
	"github.com/klauspost/compress/zstd"

	"github.com/alogd/alogd/internal/query"
)

const formatVersion = 1

// Header is the first line of a backup.
type Header struct {
	Format    int       `json:"alogd_backup"`
	CreatedAt time.Time `json:"created_at"`
	// Key is the data folder's, if it has one. With it, a visitor is the same before and after a restore.
	Key string `json:"key,omitempty"`
}

type footer struct {
	Events *int64 `json:"events"`
}

// Write writes a backup of every event in the archive, and returns how many there were.
func Write(ctx context.Context, w io.Writer, archive query.Archive, key string) (count int64, err error) {
	compressor, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return 0, err
	}
	defer func() { err = cmp.Or(err, compressor.Close()) }()
	if err := json.NewEncoder(compressor).Encode(Header{formatVersion, time.Now().UTC(), key}); err != nil {
		return 0, err
	}
	var lines []byte
	for pages := NewHistory(archive, time.Time{}, time.Time{}); !pages.ended; {
		events, err := pages.next(ctx)
		if err != nil {
			return count, err
		}
		lines = lines[:0]
		for _, e := range events {
			lines = append(append(lines, e.JSON...), '\n')
		}
		if _, err := compressor.Write(lines); err != nil {
			return count, err
		}
		count += int64(len(events))
	}
	return count, json.NewEncoder(compressor).Encode(footer{&count})
}
