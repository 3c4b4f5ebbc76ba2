package pipeline

import (
	"context"
	"errors"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/spool"
)

// Discard deletes the dead letters of the named input and of the named output, and returns how many there were.
// Either name may be empty. An input's unmatched events go too, and then count as filtered. Pending events stay.
func (p *Pipeline) Discard(ctx context.Context, inputName, outputName string) (count int64, err error) {
	p.replaying.Lock()
	defer p.replaying.Unlock()
	empty := func(letters *spool.Spool, h *health) int64 {
		nowhere := writerFunc(func(context.Context, event.Batch) error { return nil })
		before := letters.Stats().Committed
		emptying := pump{from: newBacklog(letters), to: nowhere, batching: spoolBatching(), unreadable: nowhere, reading: h, writing: h}
		err = errors.Join(err, emptying.run(phases{ctx, ctx, ctx}))
		return letters.Stats().Committed - before
	}
	for _, in := range p.inputs {
		if in.Name == inputName {
			unmatched := empty(in.unmatched, &in.spoolHealth)
			in.counts.Add(0, unmatched)
			count += unmatched + empty(in.unreadable, &in.spoolHealth)
		}
	}
	if out := p.findOutput(outputName); out != nil {
		count += empty(out.refused, &out.spoolHealth) + empty(out.damaged, &out.spoolHealth)
	}
	return count, errors.Join(err, ctx.Err())
}
