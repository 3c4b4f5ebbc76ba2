package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/alogd/alogd/internal/config"
)

// configEdits applies the edits of a jfilebeat file, as jfilebeat does: tools that manage it only rewrite the file.
type configEdits struct {
	line *commandLine
	// tried is the content that was last applied or refused.
	tried []byte
}

// newConfigEdits is called before the file is loaded, so that no edit falls between the two.
func newConfigEdits(line *commandLine) *configEdits {
	content, _ := os.ReadFile(line.configPath) // loading reports any error
	return &configEdits{line: line, tried: content}
}

// ship runs the shipper until ctx ends, and starts it afresh after each valid edit.
func (e *configEdits) ship(ctx context.Context, s *settings) error {
	for {
		var edited *settings
		runCtx, stop := context.WithCancel(ctx)
		err := withProcess(runCtx, s, shipName, func(p *process) error {
			p.servers = append(p.servers, func(ctx context.Context) error {
				defer stop()
				edited = e.await(ctx, p)
				return nil
			})
			err := p.runInputs(runCtx, false)
			if err != nil && edited != nil {
				p.log.Warn("what was not delivered will be read again", "error", err)
				return nil
			}
			return err
		})
		if stop(); err != nil || edited == nil || ctx.Err() != nil {
			return err
		}
		s = edited
	}
}

// await returns the next valid settings, or nil when ctx ends. The same content at two looks shows that the writing is over.
func (e *configEdits) await(ctx context.Context, p *process) *settings {
	for earlier, tick := e.tried, time.Tick(time.Second); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
		content, err := os.ReadFile(e.line.configPath)
		if err == nil && bytes.Equal(content, earlier) && !bytes.Equal(content, e.tried) {
			e.tried = content
			edited, err := e.load(ctx, p.settings)
			if err == nil {
				p.log.Info("applying the edited configuration", "path", e.line.configPath)
				return edited
			}
			p.log.Error("the edited configuration is not applied", "error", err)
		}
		earlier = content
	}
}

func (e *configEdits) load(ctx context.Context, running *settings) (*settings, error) {
	line := shipFlags(new(cobra.Command))
	line.flags, line.configPath, line.from, line.to = e.line.flags, e.line.configPath, e.line.from, e.line.to
	s, err := loadShipper(line)
	if err != nil {
		return nil, err
	}
	// A file that has lost its output section would otherwise divert every line to the embedded store.
	if !slices.EqualFunc(s.Outputs, running.Outputs, func(a, b config.Endpoint) bool { return a.Name == b.Name }) {
		return nil, errors.New("it adds or removes an output, which takes a restart")
	}
	scratch, err := os.MkdirTemp("", "alogd-check-")
	if err != nil {
		return nil, err
	}
	trial := checker{settings: s, offline: true, scratch: scratch, out: io.Discard, log: slog.New(slog.DiscardHandler)}
	return s, errors.Join(trial.checkAll(ctx), os.RemoveAll(scratch))
}
