//go:build cgo

package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/store/duck"
	"github.com/alogd/alogd/sink"
)

const sweepInterval = time.Hour

// Expiring is a Store that deletes the events older than its retention.
type Expiring struct {
	*Store
	retention Retention
	stop      context.CancelFunc
	sweeping  sync.WaitGroup
}

// Expire takes over a store. It sweeps it at once and then every hour, until it is closed.
func Expire(s *Store, retention Retention) *Expiring {
	ctx, stop := context.WithCancel(context.Background())
	e := &Expiring{Store: s, retention: retention, stop: stop}
	e.sweeping.Go(func() {
		for ctx.Err() == nil {
			if err := e.sweep(ctx, e.cutoff()); err != nil && ctx.Err() == nil {
				s.log.Warn("applying the retention failed; will try again in an hour", "error", err)
			}
			select {
			case <-time.After(sweepInterval):
			case <-ctx.Done():
			}
		}
	})
	return e
}

func (e *Expiring) cutoff() time.Time { return time.Now().Add(-time.Duration(e.retention)) }

// Write refuses events that have already expired. Stored, they would count as delivered and vanish within the hour.
func (e *Expiring) Write(ctx context.Context, batch event.Batch) error {
	cutoff := e.cutoff()
	tooOld := fmt.Errorf("the event is older than the store's retention of %v: raise retention and replay it, or replay it into another output", e.retention)
	var outcome sink.BatchError
	kept, positions := make(event.Batch, 0, len(batch)), make([]int, 0, len(batch))
	for position, candidate := range batch {
		if candidate.Time().Before(cutoff) {
			outcome.Refused = append(outcome.Refused, sink.Failure{Position: position, Err: tooOld})
		} else {
			kept, positions = append(kept, candidate), append(positions, position)
		}
	}
	err := e.Store.Write(ctx, kept)
	if partial, ok := errors.AsType[*sink.BatchError](err); ok {
		for _, failure := range partial.Refused { // the store asks for no retry of single events
			outcome.Refused = append(outcome.Refused, sink.Failure{Position: positions[failure.Position], Err: failure.Err})
		}
	} else if err != nil {
		return err
	}
	return outcome.OrNil()
}

// Close ends a sweep in progress, and closes the store.
func (e *Expiring) Close() error {
	e.stop()
	e.sweeping.Wait()
	return e.Store.Close()
}

// sweep deletes the events before cutoff, and gives their space back.
func (s *Store) sweep(ctx context.Context, cutoff time.Time) error {
	var deleted int64
	err := s.transact(ctx, s.writing, func(conn *duck.Conn) error {
		for _, table := range allTables() {
			sql := fmt.Sprintf("DELETE FROM %s WHERE time < %d", table, cutoff.UnixMilli())
			if err := conn.Query(ctx, sql, func(row duck.Row) {
				if table != piecesTable {
					deleted += row.Int(0)
				}
			}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return s.explain("delete expired events", err)
	}
	if deleted > 0 {
		s.log.Info("deleted expired events", "count", deleted, "before", cutoff.UTC().Format(time.RFC3339))
	}
	return s.explain("give the space of expired events back", s.compact(ctx))
}

func allTables() []string { return []string{pageviewsTable, actionsTable, othersTable, piecesTable} }
