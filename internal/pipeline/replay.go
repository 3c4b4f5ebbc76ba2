package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/spool"
	"github.com/alogd/alogd/source"
)

// Replay moves the dead letters of the output named from back to pending, in the output named into.
// If from has left the configuration, its spool moves too. It returns how many events it moved.
//
// An empty from stands for every output's own dead letters, and an empty into for from itself.
// With both empty, the unmatched events of every input are routed again too.
func (p *Pipeline) Replay(ctx context.Context, from, into string) (moved int64, err error) {
	p.replaying.Lock()
	defer p.replaying.Unlock()
	for _, name := range []string{from, into} {
		if name != "" && p.findOutput(name) == nil {
			return 0, fmt.Errorf("no output is named %q: alogd status lists them", name)
		}
	}
	if from == "" && into == "" {
		moved, err = p.releaseUnmatched(ctx)
	}
	for _, out := range p.outputs {
		if from != "" && out.Name != from {
			continue
		}
		target := out
		if into != "" {
			target = p.findOutput(into)
		}
		if !p.configured(target.Sink != nil, target.earlier) {
			if from != "" || into != "" {
				return moved, fmt.Errorf("output %s is no longer configured: name one that is with --into", target.Name)
			}
			continue
		}
		letters := newBacklog(out.refused)
		letters.letters, letters.seen = true, map[event.ID]struct{}{}
		err = errors.Join(err, out.move(ctx, letters, target, &moved))
		if from != "" && !p.configured(out.Sink != nil, out.earlier) {
			err = errors.Join(err, out.move(ctx, newBacklog(out.spool), target, &moved))
		}
	}
	return moved, err
}

func (out *output) move(ctx context.Context, from *backlog, target *output, moved *int64) error {
	// A replay ignores the spool's size limit: full dead letters block the output, which keeps its spool full.
	appendAnyway := func(_ context.Context, batch event.Batch) error {
		mark, err := target.spool.Append(batch)
		if err != nil {
			return err
		}
		return target.spool.Sync(mark)
	}
	p := pump{
		from: from, to: writerFunc(appendAnyway), batching: spoolBatching(), unreadable: out.damaged,
		reading: &out.spoolHealth, writing: &target.spoolHealth,
		done: func(f *flight) {
			if *moved += int64(len(f.events)); from.letters {
				out.counts.Add(0, -int64(f.filtered)) // a second letter ends as a repeat of the first
			} else {
				out.counts.Add(0, int64(len(f.events)+len(f.unreadable)))
			}
		},
	}
	return errors.Join(p.run(phases{ctx, ctx, ctx}), ctx.Err())
}

// backlog reads what a spool held when the replay began, so that events refused again wait for the next one.
type backlog struct {
	spool     *spool.Spool
	remaining int64
	letters   bool
	// seen, if set, leaves out an event's second letter, which it gets if a kill comes before its batch is committed.
	seen map[event.ID]struct{}
}

func newBacklog(from *spool.Spool) *backlog {
	from.Rewind()
	return &backlog{spool: from, remaining: from.Stats().Pending()}
}

func (b *backlog) Read(ctx context.Context, want source.Want) (source.Batch, error) {
	if b.remaining <= 0 {
		return source.Batch{}, io.EOF
	}
	want.Events = int(min(int64(want.Events), b.remaining))
	batch, err := b.spool.Read(ctx, want)
	b.remaining -= int64(len(batch.Events) + len(batch.Unreadable))
	if b.letters {
		unwrap(batch.Events)
	}
	if b.seen != nil {
		batch.Events = slices.DeleteFunc(batch.Events, func(e event.Event) bool {
			_, repeated := b.seen[e.ID()]
			b.seen[e.ID()] = struct{}{}
			if repeated {
				batch.Filtered++
			}
			return repeated
		})
	}
	return batch, err
}
