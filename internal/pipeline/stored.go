package pipeline

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// keyWindow is how far back the dashboard's events are searched for keys.
	keyWindow = time.Hour
	// storedWithin is how long a beacon may take to become searchable: the wait that counts as behind, and a refresh.
	storedWithin = behindAfter + time.Minute
	// markGap is the time between marks, and how much earlier than its mark a proxy may have dated a beacon.
	markGap = 10 * time.Second
)

// KeyUse is one key_id in the recent events.
type KeyUse struct {
	ID       string    `json:"id"`
	Events   int64     `json:"events"`
	LastSeen time.Time `json:"last_seen"`
}

// stored is what the dashboard's backend holds of the recent events.
type stored struct {
	keys []KeyUse
	// missingSince is when we took the first beacon that should be there and is not.
	missingSince time.Time
}

// WatchKeys tells the ledger how to find the keys of the dashboard's events, from every collector. Call it before Run.
// If another process fills that backend, this ledger cannot show it stuck, so it looks for our beacons there.
func (p *Pipeline) WatchKeys(filledElsewhere bool, ask func(ctx context.Context, since time.Time) ([]KeyUse, error)) {
	p.stored = &probe[stored]{ask: func(ctx context.Context) (found stored, err error) {
		now := time.Now()
		if found.keys, err = ask(ctx, now.Add(-keyWindow)); err != nil || !filledElsewhere {
			return found, err
		}
		newest := now.Add(-keyWindow)
		for _, key := range found.keys {
			if key.LastSeen.After(newest) {
				newest = key.LastSeen
			}
		}
		if mark := p.traffic.firstAfter(newest.Add(markGap)); !mark.IsZero() && now.Sub(mark) > storedWithin {
			found.missingSince = mark
		}
		return found, nil
	}}
}

// traffic marks the times at which beacons were routed, over the last keyWindow.
type traffic struct {
	mu      sync.Mutex
	marks   []time.Time
	routed  int64
	sampled bool
}

func (t *traffic) sample(now time.Time, routed int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sampled && routed > t.routed && (len(t.marks) == 0 || now.Sub(t.marks[len(t.marks)-1]) >= markGap) {
		t.marks = append(slices.DeleteFunc(t.marks, func(mark time.Time) bool { return now.Sub(mark) > keyWindow }), now)
	}
	t.routed, t.sampled = routed, true
}

// firstAfter returns the zero time if there is no later mark.
func (t *traffic) firstAfter(since time.Time) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	if at := slices.IndexFunc(t.marks, since.Before); at >= 0 {
		return t.marks[at]
	}
	return time.Time{}
}
