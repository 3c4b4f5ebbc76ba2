// Package source is the contract for origins of events. Each sub-package implements it for one of them.
package source

import (
	"context"
	"time"

	"github.com/alogd/alogd/event"
)

// Source hands out events. What was not committed comes again after a restart.
// Making one does not need the origin to be up.
type Source interface {
	// Read returns the next events as soon as there are any, or an empty Batch after want.Wait.
	// It returns io.EOF, with or after its last batch, when a finite source has handed out everything.
	// An error that only wraps io.EOF is a failure like any other.
	// After any other error, which must lose nothing, it is called again following a pause.
	//
	// One goroutine calls Read, and it reads on while earlier batches await their commit.
	// ctx ends only at shutdown; batches already handed out may still be committed after that.
	Read(ctx context.Context, want Want) (Batch, error)
	// Close is called after the last Read and the last commit.
	Close() error
}

// Want bounds one Read.
type Want struct {
	// Events and Bytes are the room left in the caller's batch. A source may overshoot them by one
	// unit that it cannot split, such as one event or one sender's window.
	Events, Bytes int
	Wait          time.Duration
}

// Batch is what one Read found.
type Batch struct {
	// Events stay valid until Commit has succeeded; the source may then reuse their memory.
	Events event.Batch
	// Unreadable holds the records that could not be made into events. They become dead letters.
	Unreadable []Unreadable
	// Filtered counts the records that the source's own settings left out.
	Filtered int
	// Commit, if not nil, tells the origin that the batch is held durably elsewhere. Commits come from
	// one goroutine, in the order of the reads, beside Read. One that fails is called again.
	Commit func(ctx context.Context) error
}

// Unreadable is a record that is no event.
type Unreadable struct {
	// Where locates it for a person, such as "access.log:17".
	Where string
	// Text is the record itself. It is nil when the record stays where it is and may hold secrets.
	Text []byte
	Err  error
}
