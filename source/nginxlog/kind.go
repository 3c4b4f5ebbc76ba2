package nginxlog

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
)

const gzipMark = "\x1F\x8B"

// errWrongKind begins the error for a file of which nothing is imported.
var errWrongKind = errors.New("not an nginx access log")

// checkMark knows the containers that have to be unpacked first. Some hold lines that would pass a trial.
func checkMark(head []byte) error {
	for _, container := range [...]struct {
		at                 int
		mark, name, unpack string
	}{
		{0, gzipMark, "compressed twice with gzip", "gzip -dc"},
		{0, "\x28\xB5\x2F\xFD", "compressed with zstd", "zstd -dc"},
		{0, "\xFD7zXZ\x00", "compressed with xz", "xz -dc"},
		{0, "\x04\x22\x4D\x18", "compressed with lz4", "lz4 -dc"},
		{4, "1AY&SY", "compressed with bzip2", "bzip2 -dc"},
		{0, "7z\xBC\xAF\x27\x1C", "a 7z archive", "7z x -so"},
		{0, "PK\x03\x04", "a zip archive", "unzip -p"},
		{257, "ustar\x00", "a tar archive", "tar -xOf"},
		{257, "ustar  \x00", "a tar archive", "tar -xOf"},
	} {
		if len(head) > container.at && bytes.HasPrefix(head[container.at:], []byte(container.mark)) {
			return fmt.Errorf("%w: it is %s; try %s FILE | alogd import -", errWrongKind, container.name, container.unpack)
		}
	}
	return nil
}

// A file is of the wrong kind if there is no access line in this much of its start.
const (
	trialLines = 1000
	trialBytes = 8 << 20
)

// trial keeps a file of another kind from becoming one dead letter a line.
type trial struct {
	encoder      *beacon.Encoder
	builder      event.Builder
	held         []*chunk
	lines, bytes int
	cause        error
}

// offer holds the chunk, and reports whether it has an access line. An error ends the trial.
func (t *trial) offer(c *chunk) (passed bool, err error) {
	if len(c.lines) > 0 {
		t.held = append(t.held, c)
	}
	for _, l := range c.lines {
		text := c.text[l.start:l.end]
		_, err := t.encoder.BeginLine(&t.builder, text, l.place)
		// nginx escapes a CR, so one inside a line parts several lines, of which only the first would be read.
		if (err == nil || errors.Is(err, beacon.ErrSiteNotAllowed)) && !joinedByCR(text) {
			return true, nil
		}
		if t.cause == nil {
			t.cause = describe(l, text, err)
		}
		if t.lines, t.bytes = t.lines+1, t.bytes+len(text); t.lines == trialLines || t.bytes > trialBytes {
			return false, fmt.Errorf("%w, judging by its first %d lines: %w", errWrongKind, t.lines, t.cause)
		}
	}
	return false, nil
}

func joinedByCR(line []byte) bool { return bytes.ContainsRune(bytes.TrimSpace(line), '\r') }

// verdict is for a file that has ended. One without lines is an empty log.
func (t *trial) verdict() error {
	if t == nil || t.cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errWrongKind, t.cause)
}

var (
	errorLogLine = regexp.MustCompile(`^\d{4}/\d\d/\d\d \d\d:\d\d:\d\d \[[a-z]+\] `)
	tableLine    = regexp.MustCompile(`^[^{\[<]([^,;\t]*[,;\t]){2}`)
	wideLine     = regexp.MustCompile(`^([^\x00]\x00{1,3}){4}`)
	binaryLine   = regexp.MustCompile(`[\x00-\x08\x0E-\x1A]`)
)

// describe says what a file's first line looks like, without quoting it.
func describe(l line, text []byte, parseErr error) error {
	switch {
	case l.tooLong:
		return fmt.Errorf("line %d is longer than limits.line", l.number)
	case wideLine.Match(text):
		return errors.New("it looks like UTF-16 or UTF-32 without a byte order mark; convert it to UTF-8 with iconv")
	case binaryLine.Match(text):
		return errors.New("it holds binary data")
	case joinedByCR(text):
		return errors.New(`its lines end with CR alone; try tr '\r' '\n' < FILE | alogd import -`)
	case errorLogLine.Match(text):
		return errors.New("it looks like nginx's error log; alogd ship --once reads logs of any kind")
	case string(bytes.TrimSpace(text)) == "{" || bytes.HasPrefix(text, []byte("[{")) || string(bytes.TrimSpace(text)) == "[":
		return errors.New("it looks like a JSON document; write one object a line, as jq -c does")
	case errors.Is(parseErr, beacon.ErrNoAccessLine) && tableLine.Match(text) && !bytes.Contains(text, []byte(" HTTP/")):
		return errors.New("it looks like CSV; import reads nginx's JSON lines and the combined format")
	}
	return fmt.Errorf("line %d: %w", l.number, parseErr)
}
