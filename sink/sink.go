// Package sink is the contract for destinations. Each sub-package implements it for one of them.
package sink

import (
	"context"
	"fmt"
	"time"

	"github.com/alogd/alogd/event"
)

// Sink writes events to one destination. Making one does not need the destination to be up.
type Sink interface {
	// Write returns nil once the destination holds the whole batch durably. A *BatchError tells which
	// events failed; any other error means that the whole batch should be tried again.
	//
	// Write makes one attempt, bounded by a time-out of its own: the pipeline does the retrying. It keeps
	// no reference to the batch after it returns, and several calls may run at once.
	Write(ctx context.Context, batch event.Batch) error
	Close() error
}

// Deduplicator is a Sink whose destination recognises events that it already holds.
type Deduplicator interface {
	// Repeats returns how many events written through this sink were such repeats.
	Repeats() int64
}

// Repeats returns a sink's count of repeats, or 0 if its destination cannot tell.
func Repeats(s Sink) int64 {
	if deduplicator, ok := s.(Deduplicator); ok {
		return deduplicator.Repeats()
	}
	return 0
}

// Checker is a Sink or source that can test its destination without writing an event.
type Checker interface {
	// Check reaches the destination. Its error names the fix.
	Check(ctx context.Context) error
}

// Batching says what size of batch suits a destination.
type Batching struct {
	// Workers is how many batches may be on their way at once. Above one, events may overtake each other.
	Workers int
	// A batch leaves when it has Events events or Bytes bytes, or when its first event has waited for Linger.
	Events, Bytes int
	Linger        time.Duration
}

// Failure is the fate of one event that was not delivered.
type Failure struct {
	// Position is the event's index in the batch.
	Position int
	Err      error
}

// BatchError reports a batch that was delivered in part. The events it does not name were delivered.
type BatchError struct {
	// Retry holds good events that the destination could not take now.
	Retry []Failure
	// Refused holds events that the destination will never take as things stand. They become dead letters.
	Refused []Failure
}

// OrNil returns e, or nil if it names no event.
func (e *BatchError) OrNil() error {
	if len(e.Retry)+len(e.Refused) == 0 {
		return nil
	}
	return e
}

func (e *BatchError) Error() string {
	switch {
	case len(e.Retry) > 0:
		return fmt.Sprintf("%d events to retry, %d refused: %v", len(e.Retry), len(e.Refused), e.Retry[0].Err)
	case len(e.Refused) > 0:
		return fmt.Sprintf("%d events refused: %v", len(e.Refused), e.Refused[0].Err)
	}
	return "no event failed"
}
