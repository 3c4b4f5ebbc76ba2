package pipeline

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/spool"
)

// failureLifetime is how long a failed append makes us unready. A balancer then sends nothing that could clear it.
const failureLifetime = 5 * time.Second

// fanout appends to the spools on behalf of every input, so that room found is not taken by another.
type fanout struct {
	// outputs are the configured ones.
	outputs []*output
	// spools are those of every output, configured or not.
	spools []*spool.Spool
	// routes is nil while every event goes to every output.
	routes atomic.Pointer[routes]

	mu sync.Mutex
	// lacking is the last spool that had no room, for lacked bytes. Until that much fits, we are not ready.
	lacking *spool.Spool
	lacked  int64
	// failure is that of the last append.
	failure  error
	failedAt time.Time
}

// share is the part of a batch that goes to one spool.
type share struct {
	to     *spool.Spool
	events event.Batch
}

// consignment is an input's batch, routed, and what it adds to that input's counts.
type consignment struct {
	shares           []share
	counts           *inputTally
	routed, filtered int64
}

// receipt stands for a share that is appended, and may not be on disk yet.
type receipt struct {
	from *spool.Spool
	mark spool.Mark
}

// append hands each spool its share, or hands out none if one lacks room and limits are heeded.
func (f *fanout) append(receipts []receipt, c consignment, heedLimits bool) ([]receipt, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if heedLimits {
		if err := f.reserve(c.shares); err != nil {
			return receipts, err
		}
	}
	spooled, copies := f.spooled(), 0
	for _, s := range c.shares[:len(f.outputs)] {
		copies += len(s.events)
	}
	c.counts.announce(c.routed, c.filtered, spooled, spooled+int64(copies))
	for _, s := range c.shares {
		if len(s.events) == 0 {
			continue
		}
		mark, err := s.to.Append(s.events)
		if f.failure = err; err != nil {
			f.failedAt = time.Now()
			c.counts.withdraw()
			return receipts, err
		}
		receipts = append(receipts, receipt{s.to, mark})
	}
	return receipts, nil
}

// spooled returns how many records the outputs' spools have ever taken.
func (f *fanout) spooled() (total int64) {
	for _, s := range f.spools {
		total += s.Stats().Appended
	}
	return total
}

func (f *fanout) reserve(shares []share) error {
	for _, s := range shares {
		if len(s.events) == 0 {
			continue
		}
		size := spool.Size(s.events)
		if err := s.to.Room(size); err != nil {
			f.lacking, f.lacked = s.to, size
			return err
		}
		if s.to == f.lacking {
			f.lacking = nil
		}
	}
	return nil
}

func (f *fanout) ready() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, out := range f.outputs {
		if err := out.spool.Room(0); err != nil {
			return err
		}
	}
	if f.failure != nil && time.Since(f.failedAt) < failureLifetime {
		return f.failure
	}
	if f.lacking == nil {
		return nil
	}
	return f.lacking.Room(f.lacked)
}

func syncAll(receipts []receipt) (err error) {
	for _, r := range receipts {
		err = errors.Join(err, r.from.Sync(r.mark))
	}
	return err
}
