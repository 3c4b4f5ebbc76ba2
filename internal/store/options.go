// Package store is the embedded store: a sink and a query backend on one DuckDB file.
// It is the only part of alogd that needs cgo.
package store

import (
	"time"

	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/sink"
)

// Options are the store's settings.
type Options struct {
	// Memory limits DuckDB's cache and working memory. A query that needs more spills to the store's folder.
	Memory units.Size `yaml:"memory"`
}

// DefaultOptions returns the settings that keep the whole process within about 1 GB.
func DefaultOptions() Options { return Options{Memory: 512 * units.MiB} }

// Batching returns the batches that suit the store. It writes one at a time, and large ones cost least.
func Batching() sink.Batching {
	return sink.Batching{Workers: 1, Events: 32_768, Bytes: int(24 * units.MiB), Linger: 250 * time.Millisecond}
}
