// Package file tails log files.
//
// A prospector scans for the files that its settings select and keeps a trail for each generation of
// each log (scan.go, recover.go, admit.go). It plans the reading as marks, which are saved first (plan.go).
// A batch then reads the marked stretches through the mergers into events (batch.go, encode.go), and its
// commit moves the trails' checkpoints (trail.go, state.go).
package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/alogd/alogd/internal/lines"
	"github.com/alogd/alogd/internal/spare"
	"github.com/alogd/alogd/source"
)

// commitPause is how often Read looks whether what it is waiting for has been committed.
const commitPause = 10 * time.Millisecond

// Source reads the files of one or more prospectors.
type Source struct {
	// mutex keeps commits out while Read is at work. Read does not hold it while it waits.
	mutex       sync.Mutex
	prospectors []*prospector
	state       *state
	handles     handles
	once        bool
	started     bool
	// unsynced is set while there may be marks that a power cut would lose.
	unsynced bool

	round round
	// reader is in the text reading, if that is not nil.
	reader  lines.Reader
	reading *content
	buffers *spare.List[buffers]
}

// NewGroup checks the options and loads the saved offsets. It changes nothing on disk; the first Read does.
//
// The prospectors share one offsets file, so that offsets stay with their files
// when prospectors are reordered, added or edited. StateDir and Once are taken from the first.
func NewGroup(group []Options, log *slog.Logger) (*Source, error) {
	if len(group) == 0 {
		return nil, errors.New("there is no prospector: name some paths to read")
	}
	if group[0].StateDir == "" {
		return nil, errors.New("the file source has no folder for its offsets")
	}
	s := &Source{once: group[0].Once, handles: newHandles(), buffers: spare.New(func() *buffers { return new(buffers) })}
	namesakes := map[string]int{}
	for i, options := range group {
		options.Once = s.once
		p, err := newProspector(options, log)
		if err != nil && len(group) > 1 {
			return nil, fmt.Errorf("prospector %d: %w", i+1, err)
		} else if err != nil {
			return nil, err
		}
		namesakes[p.name]++
		p.name += "." + strconv.Itoa(namesakes[p.name])
		s.prospectors = append(s.prospectors, p)
	}
	var err error
	if s.state, err = openState(group[0].StateDir, s.prospectors, log); err != nil {
		return nil, err
	}
	for _, p := range s.prospectors {
		p.state, p.handles = s.state, &s.handles
	}
	return s, nil
}

// Read implements source.Source.
func (s *Source) Read(ctx context.Context, want source.Want) (source.Batch, error) {
	for deadline := time.Now().Add(want.Wait); ; {
		found, again, err := s.step(time.Now(), want)
		if err != nil || found.Commit != nil {
			return found, err
		}
		if !time.Now().Before(deadline) {
			return source.Batch{}, nil
		}
		select {
		case <-ctx.Done():
			return source.Batch{}, ctx.Err()
		case <-time.After(min(time.Until(again), time.Until(deadline))):
		}
	}
}

// step scans, plans and reads as far as each is due. If it has no batch, it says when to call again.
func (s *Source) step(now time.Time, want source.Want) (_ source.Batch, again time.Time, _ error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.scan(now)
	if len(s.round.queue) == 0 {
		s.round = round{}
		for _, p := range s.prospectors {
			p.plan(now, &s.round)
		}
	}
	if s.unsynced = s.unsynced || !s.started || len(s.state.changes) > 0; s.unsynced {
		s.state.putScan(s.prospectors)
		if err := s.state.save(true); err != nil {
			return source.Batch{}, now, err
		}
		s.started, s.unsynced = true, false
	}
	if len(s.round.queue) > 0 {
		return s.fill(want), now, nil
	}
	if s.once && !s.round.waiting {
		return source.Batch{}, now, io.EOF
	}
	again = s.prospectors[0].nextScan
	for _, p := range s.prospectors {
		if p.nextScan.Before(again) {
			again = p.nextScan
		}
	}
	if s.round.waiting && again.After(now.Add(commitPause)) {
		again = now.Add(commitPause)
	}
	return source.Batch{}, again, nil
}

func (s *Source) scan(now time.Time) {
	const never = 100 * 365 * 24 * time.Hour
	for _, p := range s.prospectors {
		if now.Before(p.nextScan) {
			continue
		}
		p.look(now)
		if p.nextScan = now.Add(max(p.interval, min(scanShare*p.cost, linger))); s.once {
			p.nextScan = now.Add(never) // unless a file moves
		}
	}
}

// Close saves the read position of every file whose batches have all been committed.
func (s *Source) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, p := range s.prospectors {
		for _, t := range p.trails {
			if s.started && t.inFlight == 0 && (t.emitted != t.base || t.position != t.Checkpoint) {
				t.settle(s.state)
			}
			s.handles.release(t)
		}
	}
	if !s.started {
		return nil
	}
	s.state.putScan(s.prospectors)
	return errors.Join(s.state.save(true), s.state.journal.Close())
}
