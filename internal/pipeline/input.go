package pipeline

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/spool"
	"github.com/alogd/alogd/internal/tally"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/source"
)

const inputsFolder = "inputs"

// Input is an origin of events.
type Input struct {
	Name string
	// Address is shown in the ledger, and must hold no secret.
	Address string
	Source  source.Source
	// Replayable is set if the origin keeps what is not committed, as a file or a broker does.
	// With one output, such an input needs no spool.
	Replayable bool
	// Label, if set, replaces the label of each event.
	Label string
}

type input struct {
	Input
	// pushed is set if an Intake feeds it, in place of a source.
	pushed     bool
	unreadable *spool.Spool
	counts     inputTally
	dispatcher dispatcher
	// unmatched holds the letters of the events that no rule took. Those before released are due for a replay.
	unmatched *spool.Spool
	released  *tally.File
	pulse     pulse
	rate      meter
	lag       *probe[int64]
	proxy     proxyWatch
	// earlier is from the last run, and acceptedEarlier what had been accepted by its end.
	earlier         note
	acceptedEarlier int64
	// health is the source's, and spoolHealth that of appending to the spools.
	health, spoolHealth health

	refusalsMu sync.Mutex
	refusals   map[string]int64
}

// AddInput adds an origin. The pipeline closes its source.
func (p *Pipeline) AddInput(config Input) error {
	in, err := p.input(config.Name)
	if err == nil && (in.Source != nil || in.pushed) {
		err = fmt.Errorf("two inputs are named %q: give one another name", config.Name)
	}
	if err != nil {
		return errors.Join(err, config.Source.Close())
	}
	if broker, ok := config.Source.(lagger); ok {
		in.lag = &probe[int64]{ask: broker.Lag}
	}
	in.Input = config
	return nil
}

// InputFolder returns a folder in which the named input's source may keep its state.
func (p *Pipeline) InputFolder(name string) string { return filepath.Join(p.dir, inputsFolder, name) }

// RefusalCounter returns a function that counts, by reason, what the named input turned away.
func (p *Pipeline) RefusalCounter(name string) (func(reason string), error) {
	in, err := p.input(name)
	if err != nil {
		return nil, err
	}
	return in.countRefusal, nil
}

func (in *input) countRefusal(reason string) {
	in.refusalsMu.Lock()
	defer in.refusalsMu.Unlock()
	in.refusals[reason]++
}

// input returns the named input, opening or making its files at first use.
func (p *Pipeline) input(name string) (in *input, err error) {
	for _, in := range p.inputs {
		if in.Name == name {
			return in, nil
		}
	}
	dir, log := p.InputFolder(name), p.log.With("input", name)
	in = &input{Input: Input{Name: name}, health: health{log: log}, spoolHealth: health{log: log}, refusals: map[string]int64{}}
	if in.unreadable, err = p.openLetters(filepath.Join(dir, "dead")); err != nil {
		return nil, err
	}
	if in.counts.File, err = tally.Open(filepath.Join(dir, "counts"), inputCounts); err != nil {
		return nil, err
	}
	if in.unmatched, err = p.openLetters(filepath.Join(dir, "unmatched")); err != nil {
		return nil, err
	}
	if in.released, err = tally.Open(filepath.Join(dir, "unmatched", "released"), 1); err != nil {
		return nil, err
	}
	in.dispatcher.sorter = sorter{input: in, fanout: &p.fanout}
	p.inputs = append(p.inputs, in)
	return in, nil
}

// Read reads the source, and watches for heartbeats.
func (in *input) Read(ctx context.Context, want source.Want) (source.Batch, error) {
	batch, err := in.Source.Read(ctx, want)
	in.pulse.watch(batch.Events)
	return batch, err
}

func (p *Pipeline) inputPump(in *input) *pump {
	if outputs := p.fanout.outputs; in.Replayable && len(outputs) == 1 {
		out := outputs[0]
		return &pump{
			from: newBypass(in, &p.fanout), to: out.Sink, batching: out.Batching,
			refused: out.refused, unreadable: in.unreadable,
			reading: &in.health, writing: &out.health,
			took: out.bypassing.add,
			done: func(f *flight) {
				in.counts.Add(int64(len(f.events)), int64(f.filtered))
				out.bypassing.land(f, out.counts)
				out.pulse.watch(f.events)
			},
		}
	}
	return &pump{
		from: in, to: &in.dispatcher, batching: spoolBatching(),
		unreadable: in.unreadable, reading: &in.health, writing: &in.spoolHealth,
		done: func(f *flight) { // the dispatcher has counted the events
			if f.filtered > 0 {
				in.counts.Add(0, int64(f.filtered))
			}
		},
	}
}

// spoolBatching has no linger, since senders wait for their acknowledgement.
func spoolBatching() sink.Batching { return sink.Batching{Workers: 1, Events: 8192, Bytes: 2 << 20} }

type writerFunc func(ctx context.Context, batch event.Batch) error

func (f writerFunc) Write(ctx context.Context, batch event.Batch) error { return f(ctx, batch) }

func (in *input) close() error {
	var err error
	if in.Source != nil {
		err = in.Source.Close()
	}
	return errors.Join(err, in.unreadable.Close(), in.counts.Close(), in.unmatched.Close(), in.released.Close())
}
