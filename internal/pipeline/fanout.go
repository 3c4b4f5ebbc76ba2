package pipeline

import (
	"context"
	"errors"
	"sync"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/spool"
)

// fanout copies events into the spools of the configured outputs.
type fanout struct {
	outputs []*output

	mu sync.Mutex
	// lacked is the size of the last batch that found no room. Until that much fits, we are not ready.
	lacked int64
}

// append hands the batch to every spool, or to none if one lacks room.
// It appends to marks what sync needs.
func (f *fanout) append(marks []spool.Mark, batch event.Batch) ([]spool.Mark, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lacked = spool.Size(batch)
	if err := f.room(f.lacked); err != nil {
		return marks, err
	}
	f.lacked = 0
	for _, out := range f.outputs {
		mark, err := out.spool.Append(batch)
		if err != nil {
			return marks, err
		}
		marks = append(marks, mark)
	}
	return marks, nil
}

func (f *fanout) room(size int64) error {
	for _, out := range f.outputs {
		if err := out.spool.Room(size); err != nil {
			return err
		}
	}
	return nil
}

func (f *fanout) ready() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.room(f.lacked)
}

func (f *fanout) sync(marks []spool.Mark) error {
	var err error
	for i, mark := range marks {
		err = errors.Join(err, f.outputs[i].spool.Sync(mark))
	}
	return err
}

func (f *fanout) write(_ context.Context, batch event.Batch) error {
	marks, err := f.append(nil, batch)
	if err != nil {
		return err
	}
	return f.sync(marks)
}
