package pipeline

import (
	"context"
	"runtime"
	"sync"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/spool"
)

// Intake is an input whose caller brings the events and answers the sender itself, as the collector does.
// It is safe for concurrent use.
type Intake struct {
	input  *input
	fanout *fanout

	mu    sync.Mutex
	open  *group
	spare event.Batch
	marks []spool.Mark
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
	return &Intake{input: in, fanout: &p.fanout}, nil
}

// Append returns once the operating system holds the batch for every output. It is synced within 100 ms.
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
	in.marks, g.err = in.fanout.append(in.marks[:0], g.events)
	in.record(g.events, g.err)
	clear(g.events)
	in.open, in.spare = nil, g.events
	in.mu.Unlock()
	g.written.Done()
	return g.err
}

// Write returns once the batch is on disk for every output.
func (in *Intake) Write(ctx context.Context, batch event.Batch) error {
	err := in.fanout.write(ctx, batch)
	in.record(batch, err)
	return err
}

func (in *Intake) record(batch event.Batch, err error) {
	if err != nil {
		in.input.spoolHealth.failed(err)
		return
	}
	in.input.spoolHealth.succeeded()
	in.input.counts.Add(int64(len(batch)))
}

// Refused counts a request that was turned away.
func (in *Intake) Refused(reason string) { in.input.countRefusal(reason) }
