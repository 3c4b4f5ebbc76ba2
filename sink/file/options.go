package file

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/alogd/alogd/sink"
)

// Options are the settings of a file output.
type Options struct {
	// Mode is given to new files, less the umask. New folders can be entered by those who can read the files.
	Mode Mode `yaml:"mode"`
	// Zone is the time zone of the dates in the path. Nil means UTC.
	Zone *time.Location `yaml:"-"`
}

// DefaultOptions keeps files private, since events hold addresses and whatever was logged.
func DefaultOptions() Options { return Options{Mode: 0o600} }

// Batching returns batches large enough that a sync costs little for each event, from one worker so that lines keep their order.
func Batching() sink.Batching {
	return sink.Batching{Workers: 1, Events: 10_000, Bytes: 2 << 20, Linger: 100 * time.Millisecond}
}

// Mode is a file's permissions, written in octal.
type Mode fs.FileMode

// UnmarshalText reads a mode such as 0640.
func (m *Mode) UnmarshalText(text []byte) error {
	bits, err := strconv.ParseUint(strings.TrimPrefix(string(text), "0o"), 8, 9)
	if err != nil || bits&0o600 != 0o600 {
		return fmt.Errorf("file mode %q: write octal permissions that let the owner read and write, such as 0640", text)
	}
	*m = Mode(bits)
	return nil
}

// pathOf takes the path from Opaque as it was typed, since %{ cannot pass through URL decoding.
func pathOf(address *url.URL) (string, error) {
	host, path := address.Host, address.Opaque
	if path == "" {
		path = address.Path
	} else if rest, hasHost := strings.CutPrefix(path, "//"); hasHost {
		host, _, _ = strings.Cut(rest, "/")
		path = rest[len(host):]
	}
	switch {
	case host != "" && host != "localhost":
		return "", fmt.Errorf("file output: %q stands where a host would; write file:%s%s for a relative path, or file:/%[2]s%[3]s", host, host, path)
	case path == "":
		return "", errors.New("file output: no path; write it like file:events.jsonl")
	case strings.HasSuffix(path, "/"):
		return "", fmt.Errorf("file output: %q is a folder; add a file name, as in file:%sevents.jsonl", path, path)
	case path[0] == '/' && filepath.VolumeName(path[1:]) != "":
		return path[1:], nil // file:///C:/events.jsonl
	}
	return path, nil
}
