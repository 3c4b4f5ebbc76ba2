package pipeline

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/spare"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/source"
)

// idleWait is how long one Read may wait when no batch is begun.
const idleWait = time.Second

// writer is the half of a sink that a pump uses.
type writer interface {
	Write(ctx context.Context, batch event.Batch) error
}

// reader is the half of a source that a pump uses.
type reader interface {
	Read(ctx context.Context, want source.Want) (source.Batch, error)
}

// pump is the one loop: read, write, retry, set refused events aside, commit.
// Every input, output and replay is a pump with its own two ends.
type pump struct {
	from     reader
	to       writer
	batching sink.Batching
	// refused takes what the sink will never accept, and unreadable what the source could not read.
	refused, unreadable writer
	// reading and writing receive the failures of each end.
	reading, writing *health
	// took and done, if set, are told of each flight when it leaves and before it is committed.
	took, done func(*flight)
}

// phases are the steps of a shutdown, each begun when its context ends.
type phases struct {
	// read ends reading; retry gives up at the next failure; write cuts calls short.
	read, retry, write context.Context
}

// flight is one batch on its way, made of one or more reads.
type flight struct {
	events     event.Batch
	bytes      int
	unreadable []source.Unreadable
	filtered   int
	commits    []func(context.Context) error

	dead      event.Batch
	delivered chan error
}

func (f *flight) isEmpty() bool {
	return len(f.events)+len(f.unreadable)+f.filtered+len(f.commits) == 0
}

// reset keeps the flight's own memory, and lets go of the source's.
func (f *flight) reset() {
	clear(f.events)
	clear(f.commits)
	*f = flight{events: f.events[:0], commits: f.commits[:0], delivered: f.delivered}
}

// run returns nil when the source has ended or reading was stopped, and all that was read is committed.
// Otherwise it returns why it gave up; the source will hand out the rest again.
func (p *pump) run(ctx phases) error {
	workers := max(p.batching.Workers, 1)
	busy := make(chan struct{}, workers)
	// Flights finish in any order and are committed in this one. Its size bounds the memory in use.
	inOrder := make(chan *flight, workers)
	flights := spare.New(func() *flight { return &flight{delivered: make(chan error, 1)} })
	readCtx, stopReading := context.WithCancel(ctx.read)
	defer stopReading()

	var running sync.WaitGroup
	var failure error
	running.Go(func() {
		for f := range inOrder {
			if err := <-f.delivered; failure == nil {
				if failure = err; err == nil {
					failure = p.finish(ctx, f)
				}
			}
			if failure != nil {
				stopReading()
				continue
			}
			f.reset()
			flights.Put(f, 0)
		}
	})
	for more := true; more; {
		f := flights.Get()
		if more = p.gather(readCtx, f); f.isEmpty() {
			flights.Put(f, 0)
			continue
		}
		if p.took != nil {
			p.took(f)
		}
		busy <- struct{}{}
		inOrder <- f
		running.Go(func() {
			f.delivered <- p.deliver(ctx, f)
			<-busy
		})
	}
	close(inOrder)
	running.Wait()
	return failure
}

// gather reads until the batch is full or has waited long enough. It reports whether there may be more.
func (p *pump) gather(ctx context.Context, f *flight) (more bool) {
	var due time.Time
	var pause backoff
	for ctx.Err() == nil {
		want := source.Want{Events: p.batching.Events - len(f.events) - len(f.unreadable), Bytes: p.batching.Bytes - f.bytes, Wait: idleWait}
		if !f.isEmpty() {
			if want.Wait = time.Until(due); want.Wait <= 0 || want.Events <= 0 || want.Bytes <= 0 {
				return true
			}
		}
		batch, err := p.from.Read(ctx, want)
		if f.isEmpty() {
			due = time.Now().Add(p.batching.Linger)
		}
		f.add(batch)
		switch {
		case err == io.EOF: //nolint:errorlint // a broker that hangs up gives an error that wraps it
			return false
		case err == nil:
			p.reading.succeeded()
		case ctx.Err() == nil:
			if p.reading.failed(err); !f.isEmpty() {
				return true
			}
			pause.wait(ctx)
		}
	}
	return false
}

func (f *flight) add(batch source.Batch) {
	f.events = append(f.events, batch.Events...)
	f.bytes += batch.Events.Bytes()
	f.unreadable = append(f.unreadable, batch.Unreadable...)
	f.filtered += batch.Filtered
	if batch.Commit != nil {
		f.commits = append(f.commits, batch.Commit)
	}
}

// deliver writes until each event is either held by the sink or refused by it.
func (p *pump) deliver(ctx phases, f *flight) error {
	remaining := f.events
	if len(remaining) == 0 {
		return nil
	}
	return retry(ctx.retry, p.writing, func() error {
		err := p.to.Write(ctx.write, remaining)
		partial, ok := errors.AsType[*sink.BatchError](err)
		if !ok {
			return err
		}
		f.dead = appendRefusedLetters(f.dead, remaining, partial.Refused)
		if len(partial.Retry) == 0 {
			return nil
		}
		again := make(event.Batch, len(partial.Retry))
		for i, failure := range partial.Retry {
			again[i] = remaining[failure.Position]
		}
		remaining = again
		return partial.Retry[0].Err
	})
}

// finish makes the flight's dead letters durable, and only then lets the source forget it.
func (p *pump) finish(ctx phases, f *flight) error {
	if err := setAside(ctx, p.refused, f.dead, p.writing); err != nil {
		return err
	}
	if err := setAside(ctx, p.unreadable, unreadableLetters(f.unreadable), p.reading); err != nil {
		return err
	}
	if p.done != nil {
		p.done(f)
	}
	for _, commit := range f.commits {
		if err := retry(ctx.retry, p.reading, func() error { return commit(ctx.write) }); err != nil {
			return err
		}
	}
	return nil
}

func setAside(ctx phases, to writer, letters event.Batch, h *health) error {
	if len(letters) == 0 {
		return nil
	}
	h.setAside(letters)
	return retry(ctx.retry, h, func() error { return to.Write(ctx.write, letters) })
}
