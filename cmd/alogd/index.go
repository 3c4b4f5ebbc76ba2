package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/alogd/alogd/web/admin"
)

func indexCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "index --from URL --to URL",
		Short:   "Move events from a broker to Elasticsearch, or to any output",
		Example: "  alogd index --from kafka://127.0.0.1:9092/beacons --to http://127.0.0.1:9200",
		Args:    onlyFlags,
	}
	line := newCommandLine(cmd)
	line.addFrom()
	line.addTo()
	line.addAdmin("")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := line.load()
		if err != nil {
			return err
		}
		if len(s.Inputs) == 0 {
			return errors.New("there is nothing to read: name a broker with --from, or inputs in --config")
		}
		return withProcess(cmd.Context(), s, "index", func(p *process) error { return p.runInputs(cmd.Context(), false) })
	}
	return cmd
}

// runInputs moves events from the configured inputs, with no collector.
func (p *process) runInputs(ctx context.Context, once bool) error {
	if err := p.addInputs(once); err != nil {
		return err
	}
	if err := p.addCuration(); err != nil {
		return err
	}
	if err := p.addAdmin(ctx, admin.Options{}); err != nil {
		return err
	}
	if once {
		return p.runToEnd(ctx)
	}
	p.log.Info("running", "data", p.folder.Path)
	return p.run(ctx)
}
