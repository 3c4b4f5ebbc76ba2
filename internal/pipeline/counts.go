package pipeline

import (
	"sync"
	"time"

	"github.com/alogd/alogd/internal/tally"
)

// The numbers in an input's counts file. The last three describe its latest append.
const (
	routedCount = iota
	filteredCount
	latestRouted
	// latestFrom and latestTo are the records in all spools together, before it and after.
	latestFrom
	latestTo
	inputCounts
)

// inputTally counts a batch just before it is appended, and saves where the append should end. A kill is far
// likelier during the append than beside it, and the next start can then tell how much of it was done.
type inputTally struct {
	*tally.File
	latest [inputCounts]int64 // under the fanout's lock
}

func (t *inputTally) announce(routed, filtered, from, to int64) {
	t.Add(routed, filtered, routed-t.latest[latestRouted], from-t.latest[latestFrom], to-t.latest[latestTo])
	t.latest = [...]int64{routed, filtered, routed, from, to}
}

// withdraw takes back the announcement of an append that failed.
func (t *inputTally) withdraw() {
	t.Add(-t.latest[routedCount], -t.latest[filteredCount], -t.latest[latestRouted], -t.latest[latestFrom], -t.latest[latestTo])
	t.latest = [inputCounts]int64{}
}

// settle takes back, at the start, what was announced and did not reach the spools. No sender was told that it had.
func (t *inputTally) settle(spooled int64) {
	saved := t.Numbers()
	if saved[latestFrom] <= spooled && spooled < saved[latestTo] {
		saved[routedCount] -= min(saved[latestRouted], saved[latestTo]-spooled)
	}
	t.Set(0, saved[routedCount], saved[filteredCount], 0, 0, 0)
}

// The numbers in an output's counts file.
const (
	// bypassedCount is of the finished events that skipped the spool.
	bypassedCount = iota
	// divertedCount is of those that finished without being delivered: set aside, or moved to another output.
	divertedCount
	outputCounts
)

// airborne holds the flights that skip the spool, while they are on their way.
type airborne struct {
	mu      sync.Mutex
	flights map[*flight]time.Time
}

func (a *airborne) add(f *flight) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(f.events) > 0 {
		a.flights[f] = time.Now()
	}
}

// land counts the flight as finished in the same step, so that no ledger has it twice or not at all.
func (a *airborne) land(f *flight, counts *tally.File) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.flights, f)
	counts.Add(int64(len(f.events)), int64(len(f.dead)))
}

func (a *airborne) snapshot(counts *tally.File) (numbers []int64, events int64, since time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for f, left := range a.flights {
		events, since = events+int64(len(f.events)), earliest(since, left)
	}
	return counts.Numbers(), events, since
}

// earliest takes the zero time for none.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
