package pipeline

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/alogd/alogd/internal/spool"
	"github.com/alogd/alogd/internal/tally"
	"github.com/alogd/alogd/sink"
)

const outputsFolder = "outputs"

// Output is a destination. Its name keys its spool, so the backlog follows the name and not the address.
type Output struct {
	Name string
	// Address is shown in the ledger, and must hold no secret.
	Address  string
	Sink     sink.Sink
	Batching sink.Batching
}

type output struct {
	Output
	spool *spool.Spool
	// refused holds the letters that can be replayed, and damaged those for records lost on disk.
	refused, damaged *spool.Spool
	counts           *tally.File
	bypassing        airborne
	// delivered is the most that a ledger has shown. The counts and the spool's cursor move one after the other.
	delivered atomic.Int64
	pulse     pulse
	rate      meter
	// earlier is from the last run.
	earlier note
	// health is the sink's, and spoolHealth that of reading the spool.
	health, spoolHealth health
}

// AddOutput adds a destination. The pipeline closes its sink.
func (p *Pipeline) AddOutput(config Output) error {
	out, err := p.output(config.Name)
	if err == nil && out.Sink != nil {
		err = fmt.Errorf("two outputs are named %q: give one another name", config.Name)
	}
	if err != nil {
		return errors.Join(err, config.Sink.Close())
	}
	out.Output = config
	p.fanout.outputs = append(p.fanout.outputs, out)
	return nil
}

func (p *Pipeline) findOutput(name string) *output {
	for _, out := range p.outputs {
		if out.Name == name {
			return out
		}
	}
	return nil
}

// output returns the named output, opening or making its files at first use.
func (p *Pipeline) output(name string) (out *output, err error) {
	if out = p.findOutput(name); out != nil {
		return out, nil
	}
	dir, log := filepath.Join(p.dir, outputsFolder, name), p.log.With("output", name)
	out = &output{Output: Output{Name: name}, health: health{log: log}, spoolHealth: health{log: log}}
	out.bypassing.flights = map[*flight]time.Time{}
	limits := spool.Limits{Size: p.options.MaxSize, Setting: "spool.max_size", MinFree: p.options.MinFreeDisk}
	if out.spool, err = spool.Open(filepath.Join(dir, "spool"), limits); err != nil {
		return nil, err
	}
	if out.refused, err = p.openLetters(filepath.Join(dir, "dead")); err != nil {
		return nil, err
	}
	if out.damaged, err = p.openLetters(filepath.Join(dir, "damaged")); err != nil {
		return nil, err
	}
	if out.counts, err = tally.Open(filepath.Join(dir, "counts"), outputCounts); err != nil {
		return nil, err
	}
	p.outputs, p.fanout.spools = append(p.outputs, out), append(p.fanout.spools, out.spool)
	return out, nil
}

// drain delivers from the spool until it is sealed and empty.
func (out *output) drain(ctx phases) error {
	p := pump{
		from: out.spool, to: out.Sink, batching: out.Batching,
		refused: out.refused, unreadable: out.damaged,
		reading: &out.spoolHealth, writing: &out.health,
		done: func(f *flight) {
			out.pulse.watch(f.events)
			if diverted := len(f.dead) + len(f.unreadable); diverted > 0 {
				out.counts.Add(0, int64(diverted))
			}
		},
	}
	return p.run(ctx)
}

func (out *output) close() error {
	var err error
	if out.Sink != nil {
		err = out.Sink.Close()
	}
	return errors.Join(err, out.spool.Close(), out.refused.Close(), out.damaged.Close(), out.counts.Close())
}
