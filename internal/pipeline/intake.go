package pipeline

import (
	"context"

	"github.com/alogd/alogd/event"
)

// Intake is an input whose caller brings the events and answers the sender itself, as the collector does.
// It is safe for concurrent use.
type Intake struct{ input *input }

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
func (in *Intake) Append(batch event.Batch) error {
	var unused [8]receipt // on the stack, so that a beacon allocates nothing
	_, err := in.input.dispatcher.append(unused[:0], batch, true)
	return in.record(err)
}

// Write returns once the batch is on disk for each of its outputs.
func (in *Intake) Write(ctx context.Context, batch event.Batch) error {
	return in.record(in.input.dispatcher.Write(ctx, batch))
}

func (in *Intake) record(err error) error {
	if err != nil {
		in.input.spoolHealth.failed(err)
	} else {
		in.input.spoolHealth.succeeded()
	}
	return err
}

// Refused counts a request that was turned away.
func (in *Intake) Refused(reason string) { in.input.countRefusal(reason) }

// UntrustedProxy counts a request whose forwarding headers were ignored, since its peer is not trusted.
func (in *Intake) UntrustedProxy(peer []byte) { in.input.proxy.count(peer) }
