package pipeline

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/alogd/alogd/event"
)

const (
	firstPause = 50 * time.Millisecond
	lastPause  = 5 * time.Second
	// logInterval keeps a long outage from filling the log.
	logInterval = 30 * time.Second
)

// retry calls attempt until it succeeds. Once ctx has ended, the next failure is final.
func retry(ctx context.Context, h *health, attempt func() error) error {
	var pause backoff
	for {
		err := attempt()
		if err == nil {
			h.succeeded()
			return nil
		}
		h.failed(err)
		if !pause.wait(ctx) {
			return err
		}
	}
}

// backoff doubles its pause, with jitter so that many senders do not return in step.
type backoff struct{ pause time.Duration }

func (b *backoff) wait(ctx context.Context) bool {
	b.pause = min(max(2*b.pause, firstPause), lastPause)
	select {
	case <-time.After(b.pause/2 + rand.N(b.pause/2)):
		return true
	case <-ctx.Done():
		return false
	}
}

// Health says how one input or output is doing.
type Health struct {
	// Failing is set from a failed attempt until one succeeds.
	Failing     bool      `json:"failing"`
	Failures    int64     `json:"failures"`
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
}

// health records failures and logs them sparingly.
type health struct {
	log *slog.Logger

	mu                        sync.Mutex
	state                     Health
	loggedFailure, loggedDead time.Time
	announced                 bool
}

func (h *health) failed(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.state = Health{Failing: true, Failures: h.state.Failures + 1, LastError: err.Error(), LastErrorAt: time.Now()}
	if time.Since(h.loggedFailure) > logInterval {
		h.loggedFailure, h.announced = time.Now(), true
		h.log.Warn("failing; will try again", "error", err)
	}
}

func (h *health) succeeded() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.announced {
		h.log.Info("working again")
	}
	h.state.Failing, h.announced = false, false
}

func (h *health) setAside(letters event.Batch) {
	h.mu.Lock()
	defer h.mu.Unlock()
	reason := string(letters[0].Get(reasonField).Text(nil))
	if where := letters[0].Get(whereField); where != nil {
		reason = string(where.Text(nil)) + ": " + reason
	}
	h.state.LastError, h.state.LastErrorAt = reason, time.Now()
	if time.Since(h.loggedDead) > logInterval {
		h.loggedDead = time.Now()
		h.log.Warn("set aside as dead letters; see alogd replay --list", "count", len(letters), "first", reason)
	}
}

func (h *health) snapshot() Health {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.state
}
