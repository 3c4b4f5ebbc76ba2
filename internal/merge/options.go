package merge

import (
	"time"

	"github.com/alogd/alogd/internal/units"
)

// Multiline joins neighbouring lines. A setting left at zero takes its default.
type Multiline struct {
	Pattern string `yaml:"pattern"`
	// Negate, true by default, makes the lines that do not match Pattern the continuation lines.
	Negate *bool `yaml:"negate"`
	// Match is "after" when continuation lines follow the line they belong to, and "before" when they lead it.
	Match string `yaml:"match"`
	// Timeout is the silence after which a record counts as whole.
	Timeout  time.Duration `yaml:"timeout"`
	MaxLines int           `yaml:"max_lines"`
	MaxBytes units.Size    `yaml:"max_bytes"`
}

// Transactions joins records that share a captured value. A setting left at zero takes its default.
type Transactions struct {
	// Patterns are chains of rules, such as `^(?<id>\w+) begin -> ^${id} -> .. -> ^${id} end`.
	Patterns []string `yaml:"patterns"`
	// EndFlag is "include" or "exclude": whether the record that ends a transaction is part of it.
	EndFlag string `yaml:"end_flag"`
	// Timeout is how long a transaction may stay open.
	Timeout  time.Duration `yaml:"timeout"`
	MaxLines int           `yaml:"max_lines"`
	// MaxMemory bounds all the open transactions of one file.
	MaxMemory units.Size `yaml:"max_memory"`
}

const (
	defaultMultilineTimeout   = 10 * time.Second
	defaultTransactionTimeout = 20 * time.Second
	defaultMaxLines           = 500
	defaultMaxBytes           = 4 * units.MiB
	defaultMaxMemory          = 64 * units.MiB
)
