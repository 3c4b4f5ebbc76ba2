package file

import (
	"time"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/internal/merge"
	"github.com/alogd/alogd/internal/units"
)

// Options describes one prospector: a set of files and how to read them. The keys are jfilebeat's.
type Options struct {
	// Paths are globs; ** crosses folders.
	Paths []string `yaml:"paths"`
	// ExcludeFiles, IncludeLines and ExcludeLines are regular expressions.
	ExcludeFiles []string `yaml:"exclude_files"`
	IncludeLines []string `yaml:"include_lines"`
	ExcludeLines []string `yaml:"exclude_lines"`
	// TailFiles skips what the files of a newly configured path already hold.
	TailFiles bool   `yaml:"tail_files"`
	Encoding  string `yaml:"encoding"`
	// Codec is plain, json or nginx.
	Codec  string            `yaml:"codec"`
	Type   string            `yaml:"type"`
	Fields map[string]string `yaml:"fields"`

	Multiline    *merge.Multiline    `yaml:"multiline"`
	Transactions *merge.Transactions `yaml:"transactionline"`

	// IdleTimeout is the pause between two looks at the files.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
	// BufferSize is the longest line that is kept whole.
	BufferSize units.Size `yaml:"buffer_size"`

	// Tag is the routing tag of the events, where the codec gives none.
	Tag string `yaml:"-"`
	// StateDir is a folder of the source's own, for its offsets.
	StateDir string `yaml:"-"`
	// Once reads the files to their present end, sends what is held, and ends with io.EOF.
	Once bool `yaml:"-"`
	// MaxDepth limits the nesting of JSON lines.
	MaxDepth int `yaml:"-"`
	// Beacons reads access lines for the nginx codec.
	Beacons *beacon.Parser `yaml:"-"`
}

// DefaultOptions returns jfilebeat's defaults.
func DefaultOptions() Options {
	return Options{TailFiles: true, Encoding: "utf-8", Codec: "plain", IdleTimeout: time.Second, BufferSize: units.MiB}
}
