package file

import (
	"fmt"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/internal/lines"
)

// tally is what the nginx codec knows of the lines before a position.
type tally struct {
	Place beacon.Place `json:"place,omitzero"`
	Lines int64        `json:"lines,omitempty"`
	// Skipped is set when reading began in the middle of the file, so that Lines is no line number.
	Skipped bool `json:"skipped,omitempty"`
}

// tallyOfSkipped stands in for a count of the lines before offset, given a reader at the file's start.
func tallyOfSkipped(reader *lines.Reader, offset int64) tally {
	var place beacon.Place
	for place.Offset == 0 {
		line, err := reader.Next(offset)
		if err != nil {
			return tally{Skipped: true}
		}
		place.Advance(line.Text)
	}
	return tally{Place: beacon.Place{FirstLine: place.FirstLine, Offset: offset}, Skipped: true}
}

// unfinished is a line that was sent without its line end. If it grows it is read again, and must not count twice.
type unfinished struct {
	Sent   bool  `json:"sent"`
	Offset int64 `json:"offset"`
	Before tally `json:"before"`
}

// rewind prepares the tally for the line at offset.
func (p *position) rewind(offset int64) {
	if !p.Unfinished.Sent {
		return
	}
	if p.Unfinished.Offset == offset {
		p.tally = p.Unfinished.Before
	}
	p.Unfinished = unfinished{}
}

// locate names the present line for a person.
func (t tally) locate(path string, offset int64) string {
	if t.Skipped {
		return fmt.Sprintf("%s, byte %d", path, offset)
	}
	return fmt.Sprintf("%s:%d", path, t.Lines+1)
}
