// Package pipeline moves events from inputs to outputs without losing any.
//
// An input's events are appended to the spool of each output that the routes name, or of all without routes.
// Each output drains its own, so outputs are independent until one spool is full.
// Both halves are the same loop: see pump.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/alogd/alogd/internal/spool"
	"github.com/alogd/alogd/internal/units"
)

// Options are the settings under the spool key.
type Options struct {
	// MaxSize bounds each output's spool, and DeadLetterSize the dead letters of each input and output.
	MaxSize        units.Size `yaml:"max_size"`
	DeadLetterSize units.Size `yaml:"dead_letter_size"`
	MinFreeDisk    units.Size `yaml:"min_free_disk"`
	// DrainTimeout is how long a shutdown goes on delivering. The rest waits in the spool.
	DrainTimeout time.Duration `yaml:"drain_timeout"`
}

// DefaultOptions returns the default settings.
func DefaultOptions() Options {
	return Options{MaxSize: units.GiB, DeadLetterSize: units.GiB, MinFreeDisk: 128 * units.MiB, DrainTimeout: 5 * time.Second}
}

// Pipeline owns the spools, dead letters and counts under one folder.
// Add the inputs and outputs, call Run once, then Close.
type Pipeline struct {
	dir     string
	options Options
	log     *slog.Logger

	// inputs and outputs include those that are only on disk, having left the configuration.
	inputs            []*input
	outputs           []*output
	fanout            fanout
	endless, visiting bool

	stored     *probe[stored]
	traffic    traffic
	probing    probing
	savedNotes []byte

	replaying sync.Mutex
}

// Exists reports whether a pipeline has run in dir.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, outputsFolder))
	return err == nil
}

// Open opens what earlier runs left in dir. The caller holds the folder's lock.
func Open(dir string, options Options, log *slog.Logger) (*Pipeline, error) {
	p := &Pipeline{dir: dir, options: options, log: log}
	p.probing.ctx, p.probing.stop = context.WithCancel(context.Background())
	err := errors.Join(
		eachFolder(filepath.Join(dir, inputsFolder), func(name string) error { _, err := p.input(name); return err }),
		eachFolder(filepath.Join(dir, outputsFolder), func(name string) error { _, err := p.output(name); return err }),
	)
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	for _, in := range p.inputs {
		in.counts.settle(p.fanout.spooled())
		in.acceptedEarlier = in.ledger().Accepted
	}
	p.loadNotes()
	return p, nil
}

func eachFolder(dir string, visit func(name string) error) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, visit(entry.Name()))
		}
	}
	return err
}

func (p *Pipeline) openLetters(dir string) (*spool.Spool, error) {
	// Half the floor: a spool that has filled the disk must still be able to drain.
	return spool.Open(dir, spool.Limits{Size: p.options.DeadLetterSize, Setting: "spool.dead_letter_size", MinFree: p.options.MinFreeDisk / 2})
}

// KeepRunning makes Run go on after its inputs have ended.
func (p *Pipeline) KeepRunning() { p.endless = true }

// Visit is for a command that opens the folder of a stopped process, and adds some of its outputs or none.
// What is configured then stays as the last run had it, and unmatched events wait unless it sets routes.
func (p *Pipeline) Visit() { p.visiting = true }

// configured reports whether an input or output is part of the configuration, given whether it was added.
func (p *Pipeline) configured(added bool, earlier note) bool {
	return added || p.visiting && !earlier.Removed
}

// Run moves events until ctx ends, or until every input has ended and every spool is drained.
// Stop whatever feeds an Intake before ending ctx.
//
// When ctx ends, inputs stop first. Outputs then drain for DrainTimeout, or until they fail.
func (p *Pipeline) Run(ctx context.Context) error {
	p.warnOfOrphans()
	writeCtx, cutShort := context.WithCancel(context.WithoutCancel(ctx))
	defer cutShort()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(p.options.DrainTimeout, cutShort) })()

	var noting sync.WaitGroup
	defer noting.Wait()
	noteCtx, stopNoting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopNoting()
	noting.Go(func() { p.keepNotes(noteCtx) })

	var outputs, inputs errgroup.Group
	for _, out := range p.fanout.outputs {
		outputs.Go(func() error { return out.drain(phases{read: writeCtx, retry: ctx, write: writeCtx}) })
	}
	if !p.visiting || p.fanout.routes.Load() != nil {
		inputs.Go(func() error { return p.rerouteReleased(ctx) })
	}
	for _, in := range p.inputs {
		if in.Source != nil {
			inputs.Go(func() error { return p.inputPump(in).run(phases{read: ctx, retry: ctx, write: writeCtx}) })
		}
	}
	gaveUp := inputs.Wait()
	if p.endless {
		<-ctx.Done()
	}
	var err error
	for _, out := range p.fanout.outputs {
		err = errors.Join(err, out.spool.Seal())
	}
	if gaveUp = errors.Join(gaveUp, outputs.Wait()); gaveUp != nil {
		p.log.Warn("stopped with events undelivered; the next start sends them", "error", gaveUp)
	}
	return err
}

func (p *Pipeline) warnOfOrphans() {
	for _, out := range p.outputs {
		if pending := out.spool.Stats().Pending(); !p.configured(out.Sink != nil, out.earlier) && pending > 0 {
			p.log.Warn(fmt.Sprintf("an output that is no longer configured has events waiting; send them with alogd replay %s --into OUTPUT", out.Name),
				"output", out.Name, "pending", pending)
		}
	}
}

// Ready reports why new events would be refused now.
func (p *Pipeline) Ready() error { return p.fanout.ready() }

// Close closes every source, sink and file.
func (p *Pipeline) Close() error {
	p.probing.stop()
	p.probing.running.Wait()
	var err error
	for _, in := range p.inputs {
		err = errors.Join(err, in.close())
	}
	for _, out := range p.outputs {
		err = errors.Join(err, out.close())
	}
	return err
}
