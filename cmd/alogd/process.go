package main

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/internal/control"
	"github.com/alogd/alogd/internal/datadir"
	"github.com/alogd/alogd/internal/pipeline"
)

// process is what every command that moves events is made of. It is wired in the order open, add inputs, run.
type process struct {
	settings *settings
	log      *slog.Logger
	folder   *datadir.Folder
	parser   *beacon.Parser
	pipeline *pipeline.Pipeline
	outputs  []pipeline.Output
	store    *heldStore // nil unless the process holds the data folder itself

	// servers run beside the pipeline, and stop before it does.
	servers []func(context.Context) error
	// reloads are called on SIGHUP and SIGUSR1.
	reloads        []func()
	reloadRequests reloadRequests
	closers        []func() error
}

// withProcess holds a folder, opens its pipeline with the configured outputs, calls use, and closes everything.
// Each command but serve works in a subfolder of the data folder, so that they can run side by side.
func withProcess(ctx context.Context, s *settings, subfolder string, use func(*process) error) error {
	if runtime.GOMAXPROCS(0) == 1 {
		runtime.GOMAXPROCS(2) // else beacons and the next batch wait while the last one is being synced
	}
	log, closeLog, err := s.Logging.open()
	if err != nil {
		return err
	}
	p := &process{settings: s, log: log, reloadRequests: catchReloadRequests(), closers: []func() error{closeLog}}
	if err = p.open(ctx, subfolder); err == nil {
		err = use(p)
	}
	for _, closer := range slices.Backward(p.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (p *process) open(ctx context.Context, subfolder string) (err error) {
	s := p.settings
	if p.folder, err = control.Take(ctx, filepath.Join(s.Data, subfolder)); err != nil {
		return err
	}
	p.closers = append(p.closers, p.folder.Close)
	key := []byte(s.Key)
	if s.Key == "" {
		if key, err = datadir.Key(s.Data); err != nil {
			return err
		}
	}
	if p.parser, err = s.newParser(key); err != nil {
		return err
	}
	if p.pipeline, err = pipeline.Open(p.folder.Path, s.Spool, p.log); err != nil {
		return err
	}
	p.closers = append(p.closers, p.pipeline.Close)
	openStore := guestStore(ctx, s.Data, p.log)
	if subfolder == "" {
		p.store = &heldStore{data: s.Data, log: p.log}
		p.closers, openStore = append(p.closers, p.store.Close), p.store.forOutput
	}
	for _, endpoint := range s.Outputs {
		output, err := newOutput(endpoint, s, openStore, p.log)
		if err != nil {
			return err
		}
		if err := p.pipeline.AddOutput(output); err != nil {
			return endpoint.Errorf("%w", err)
		}
		p.outputs = append(p.outputs, output)
	}
	return p.addRoutes()
}

// addInputs adds the configured inputs. With once, file inputs end at the end of their files.
func (p *process) addInputs(once bool) error {
	plans, err := planInputs(p.settings)
	if err != nil {
		return err
	}
	for _, plan := range plans {
		place := inputPlace{folder: p.pipeline.InputFolder(plan.name), parser: p.parser, once: once, log: p.log.With("input", plan.name)}
		if place.refused, err = p.pipeline.RefusalCounter(plan.name); err != nil {
			return err
		}
		opened, err := plan.open(place)
		if err != nil {
			return err
		}
		input := pipeline.Input{Name: plan.name, Address: plan.address, Source: opened, Replayable: plan.replayable, Label: plan.label}
		if err := p.pipeline.AddInput(input); err != nil {
			return err
		}
	}
	return nil
}

// run returns when ctx ends or the inputs do. The servers stop first, so that all they accepted is drained.
func (p *process) run(ctx context.Context) error {
	services := control.Services{Pipeline: p.pipeline}
	if p.store != nil {
		services.Store = p.store.forGuest
	}
	stopControl, err := control.Serve(ctx, p.folder, services, p.log)
	if err != nil {
		p.log.Warn("status, replay and import cannot reach this process", "error", err)
	} else {
		defer stopControl()
	}
	defer p.reloadRequests.serve(p.reloads)()

	serveCtx, stopServers := context.WithCancel(ctx)
	defer stopServers()
	pipelineCtx, stopPipeline := context.WithCancel(context.WithoutCancel(ctx))
	defer stopPipeline()
	var both errgroup.Group
	both.Go(func() error {
		defer stopPipeline()
		servers, serveCtx := errgroup.WithContext(serveCtx)
		for _, serve := range p.servers {
			servers.Go(func() error { return serve(serveCtx) })
		}
		<-serveCtx.Done()
		return servers.Wait()
	})
	both.Go(func() error {
		defer stopServers()
		return p.pipeline.Run(pipelineCtx)
	})
	return both.Wait()
}

// runToEnd is run for a command whose inputs are finite. Being stopped before their end is an error.
func (p *process) runToEnd(ctx context.Context) error {
	if err := p.run(ctx); err != nil || ctx.Err() == nil {
		return err
	}
	return errors.New("interrupted: run it again to finish")
}
