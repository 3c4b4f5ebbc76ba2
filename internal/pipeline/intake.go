package pipeline

import (
	"context"
	"runtime"
	"sync"

	"github.com/alogd/alogd/event"
)

// Intake is an input whose caller brings the events and answers the sender itself, as the collector does.
// It is safe for concurrent use.
type Intake struct {
	input *input

	mu       sync.Mutex
	open     *group
	spare    event.Batch
	receipts []receipt
}

// group is the events of the calls to Append that share one write.
type group struct {
	events  event.Batch
	written sync.WaitGroup
	err     error
}

// AddIntake adds an input that keeps Run going until its context ends.
func (p *Pipeline) AddIntake(name, address string) (*Intake, error) {
	in, err := p.input(name)
	if err != nil {
		return nil, err
	}
	in.pushed, in.Address = true, address
	p.KeepRunning()
	return &Intake{input: in}, nil
}

// SetLabel gives every event that label. Call it before the first event.
func (in *Intake) SetLabel(label string) { in.input.Label = label }

// Append returns once the operating system holds the batch for each of its outputs. It is synced within 100 ms.
//
// The first caller lets other runnable goroutines add their events, then writes for all of them.
// Under load that turns a system call per beacon into one per dozens, and when idle it delays nothing.
func (in *Intake) Append(batch event.Batch) error {
	in.mu.Lock()
	if g := in.open; g != nil {
		g.events = append(g.events, batch...)
		in.mu.Unlock()
		g.written.Wait()
		return g.err
	}
	g := &group{events: append(in.spare[:0], batch...)}
	g.written.Add(1)
	in.open, in.spare = g, nil
	in.mu.Unlock()

	runtime.Gosched()

	in.mu.Lock()
	in.receipts, g.err = in.input.dispatcher.append(in.receipts[:0], g.events, true)
	in.record(g.err)
	clear(g.events)
	in.open, in.spare = nil, g.events
	in.mu.Unlock()
	g.written.Done()
	return g.err
}

// Write returns once the batch is on disk for each of its outputs.
func (in *Intake) Write(ctx context.Context, batch event.Batch) error {
	err := in.input.dispatcher.Write(ctx, batch)
	in.record(err)
	return err
}

func (in *Intake) record(err error) {
	if err != nil {
		in.input.spoolHealth.failed(err)
		return
	}
	in.input.spoolHealth.succeeded()
}

// Refused counts a request that was turned away.
func (in *Intake) Refused(reason string) { in.input.countRefusal(reason) }
