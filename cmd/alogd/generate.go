package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/source/generator"
)

func generateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Send made-up beacons, and report the rate",
		Args:  cobra.NoArgs,
	}
	line := newCommandLine(cmd)
	line.addTo()
	var options generator.Options
	cmd.Flags().IntVar(&options.Count, "count", 10_000, "how many events to send")
	cmd.Flags().DurationVar(&options.Span, "span", time.Hour, "how far back their times reach")
	cmd.Flags().Uint64Var(&options.Seed, "seed", 1, "the same seed gives the same traffic")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := line.load()
		if err != nil {
			return err
		}
		return withProcess(cmd.Context(), s, "generate", func(p *process) error {
			options.Parser = p.parser
			if err := p.pipeline.AddInput(pipeline.Input{Name: "generator", Source: generator.New(options), Replayable: true}); err != nil {
				return err
			}
			start := time.Now()
			if err := p.runToEnd(cmd.Context()); err != nil {
				return err
			}
			took := time.Since(start)
			fmt.Fprintf(cmd.ErrOrStderr(), "%d events in %s, %.0f a second\n", options.Count, took.Round(time.Millisecond), float64(options.Count)/took.Seconds())
			return nil
		})
	}
	return cmd
}
