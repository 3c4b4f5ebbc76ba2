//go:build !cgo

package store

import (
	"errors"
	"log/slog"

	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/sink"
)

// Store cannot be made in a build without cgo.
type Store struct {
	sink.Sink
	sink.Deduplicator
	query.Backend
}

// New says what this build lacks.
func New(string, Options, *slog.Logger) (*Store, error) {
	return nil, errors.New("this alogd was built without cgo, so it has no embedded store: " +
		"build it with CGO_ENABLED=1 and a C compiler, or name another output with --to")
}
