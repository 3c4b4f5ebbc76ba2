package pipeline

import (
	"context"
	"sync"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/spare"
	"github.com/alogd/alogd/source"
)

// dispatcher routes an input's events into the spools, and counts them. It is safe for concurrent use.
// A batch that is tried again is routed again, so new routes can lead it past a full spool.
type dispatcher struct {
	mu sync.Mutex
	sorter
	parcel parcel
	// unsorted holds the shares while the sorter is idle.
	unsorted []share
}

// append returns once the operating system holds the batch. It keeps no reference that it reads again.
func (d *dispatcher) append(receipts []receipt, batch event.Batch, heedLimits bool) ([]receipt, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var shares []share
	var letters event.Batch
	routed, filtered := len(batch), 0
	if d.idle() {
		d.unsorted = d.fanout.everywhere(d.unsorted[:0], batch)
		shares = d.unsorted
	} else {
		d.sort(&d.parcel, batch)
		shares, letters, routed, filtered = d.parcel.shares, d.parcel.unmatched().events, d.parcel.routed, d.parcel.filtered
	}
	receipts, err := d.fanout.append(receipts, consignment{shares, &d.input.counts, int64(routed), int64(filtered)}, heedLimits)
	if err != nil {
		return receipts, err
	}
	if len(letters) > 0 {
		d.input.health.setAside(letters)
	}
	return receipts, nil
}

// write returns once the batch is on disk.
func (d *dispatcher) write(batch event.Batch, heedLimits bool) error {
	receipts, err := d.append(nil, batch, heedLimits)
	if err != nil {
		return err
	}
	return syncAll(receipts)
}

// Write makes a dispatcher the end of a pump.
func (d *dispatcher) Write(_ context.Context, batch event.Batch) error { return d.write(batch, true) }

// bypass reads an input on behalf of the only output, with no spool between them.
type bypass struct {
	sorter
	parcels *spare.List[parcel]
}

func newBypass(in *input, f *fanout) *bypass {
	return &bypass{sorter{input: in, fanout: f}, spare.New(func() *parcel { return new(parcel) })}
}

// Read returns the output's share. The unmatched events are set aside before the source is told to forget them.
func (b *bypass) Read(ctx context.Context, want source.Want) (source.Batch, error) {
	batch, err := b.input.Read(ctx, want)
	if len(batch.Events) == 0 || b.idle() {
		return batch, err
	}
	sorted, commit := b.parcels.Get(), batch.Commit
	b.sort(sorted, batch.Events)
	batch.Events, batch.Filtered = sorted.shares[0].events, batch.Filtered+sorted.filtered
	batch.Commit = func(ctx context.Context) error {
		if letters := sorted.unmatched(); len(letters.events) > 0 {
			if err := letters.to.Write(ctx, letters.events); err != nil {
				return err
			}
			b.input.health.setAside(letters.events)
			letters.events = letters.events[:0] // this may be called again
		}
		if commit != nil {
			if err := commit(ctx); err != nil {
				return err
			}
		}
		b.parcels.Put(sorted, sorted.builder.Len())
		return nil
	}
	return batch, err
}
