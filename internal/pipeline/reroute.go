package pipeline

import (
	"context"
	"errors"

	"github.com/alogd/alogd/event"
)

// releaseUnmatched marks every unmatched event for another turn through the routes, and returns how many
// that moves. With no outputs, as when a command opens the folder of a stopped process, the next Run moves them.
// The caller holds p.replaying.
func (p *Pipeline) releaseUnmatched(ctx context.Context) (moved int64, err error) {
	for _, in := range p.inputs {
		stats := in.unmatched.Stats()
		in.released.Set(0, stats.Appended)
		if p.visiting || len(p.fanout.outputs) == 0 {
			moved += stats.Pending()
			continue
		}
		err = errors.Join(err, in.reroute(ctx))
		moved += max(0, stats.Pending()-in.unmatched.Stats().Pending())
	}
	return moved, err
}

// rerouteReleased finishes the replays that were asked for before this Run.
func (p *Pipeline) rerouteReleased(ctx context.Context) (err error) {
	p.replaying.Lock()
	defer p.replaying.Unlock()
	for _, in := range p.inputs {
		err = errors.Join(err, in.reroute(ctx))
	}
	return err
}

// reroute routes the released events. Those that are still unmatched go to the end of the same spool,
// which may be full, so limits are not heeded.
func (in *input) reroute(ctx context.Context) error {
	remaining := in.released.Numbers()[0] - in.unmatched.Stats().Committed
	if remaining <= 0 {
		return nil
	}
	in.unmatched.Rewind()
	p := pump{
		from:     &backlog{spool: in.unmatched, remaining: remaining, letters: true},
		to:       writerFunc(func(_ context.Context, batch event.Batch) error { return in.dispatcher.write(batch, false) }),
		batching: spoolBatching(), unreadable: in.unreadable, reading: &in.spoolHealth, writing: &in.spoolHealth,
	}
	return errors.Join(p.run(phases{ctx, ctx, ctx}), ctx.Err())
}
