package pipeline

import (
	"context"
	"sync"
	"time"
)

const (
	// probeWait is how long a ledger waits for fresh answers, and probeTimeout how long they may take.
	probeWait    = time.Second
	probeTimeout = 15 * time.Second
	// An answer is kept for probeThrift times as long as it took, within these bounds, so that asking stays cheap.
	probeThrift    = 20
	minProbeGap    = 2 * time.Second
	maxProbeGap    = time.Minute
	answerLifetime = 3 * maxProbeGap
)

// probe asks another system something, when a ledger is wanted and the last answer is old. A nil one knows nothing.
type probe[T any] struct {
	ask func(context.Context) (T, error)

	mu              sync.Mutex
	answer          *T
	answered, dueAt time.Time
	asking          bool
}

// probing owns the goroutines of the probes.
type probing struct {
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// refresh asks again if that is due. The channel that it then returns is closed when the answer is in.
func (p *probe[T]) refresh(owner *probing) (started []chan struct{}) {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.asking || time.Now().Before(p.dueAt) || owner.ctx.Err() != nil {
		return nil
	}
	p.asking = true
	done := make(chan struct{})
	owner.running.Go(func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(owner.ctx, probeTimeout)
		defer cancel()
		start := time.Now()
		answer, err := p.ask(ctx)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.asking, p.answer, p.answered, p.dueAt = false, nil, time.Now(), time.Now().Add(minProbeGap)
		if err == nil { // an outage shows in the health of the input or output
			p.answer, p.dueAt = &answer, time.Now().Add(min(max(probeThrift*time.Since(start), minProbeGap), maxProbeGap))
		}
	})
	return []chan struct{}{done}
}

// last returns nil if the answer is unknown.
func (p *probe[T]) last() *T {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.answered) > answerLifetime {
		return nil
	}
	return p.answer
}

// lagger is a source that can tell how many events its broker holds for it.
type lagger interface {
	Lag(ctx context.Context) (int64, error)
}

func (p *Pipeline) refreshProbes() {
	started := p.stored.refresh(&p.probing)
	for _, in := range p.inputs {
		started = append(started, in.lag.refresh(&p.probing)...)
	}
	deadline := time.After(probeWait)
	for _, done := range started {
		select {
		case <-done:
		case <-deadline:
			return
		}
	}
}
