package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/internal/route"
	"github.com/alogd/alogd/source/generator"
)

func generateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Send made-up beacons, or one line many times, and report the rate",
		Example: "  alogd generate --count 100000 --span 168h\n" +
			`  alogd generate --count 1000000 --message '{"args":"t=pageview&ht=102"}' --routes routes.conf --to stdout: > /dev/null`,
		Args: cobra.NoArgs,
	}
	line := newCommandLine(cmd)
	line.addTo()
	g := newGeneration(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := line.load()
		if err = errors.Join(err, g.validate(cmd.Flags())); err != nil {
			return err
		}
		return withProcess(cmd.Context(), s, "generate", func(p *process) error {
			if err := g.addTo(p); err != nil {
				return err
			}
			before, start := p.pipeline.Ledger().Inputs[0], time.Now()
			if err := p.runToEnd(cmd.Context()); err != nil {
				return err
			}
			after, took := p.pipeline.Ledger().Inputs[0], time.Since(start)
			report := fmt.Sprintf("%d %s in %s, %.0f a second", g.count, english.PluralWord(g.count, "event", ""), took.Round(time.Millisecond), float64(g.count)/took.Seconds())
			if filtered, unmatched := after.Filtered-before.Filtered, after.Unmatched-before.Unmatched; filtered > 0 || unmatched > 0 {
				report += fmt.Sprintf("; %d filtered, %d unmatched", filtered, max(unmatched, 0))
			}
			fmt.Fprintln(cmd.ErrOrStderr(), report)
			return nil
		})
	}
	return cmd
}

// generation is what the flags of generate ask for.
type generation struct {
	count   int
	traffic generator.Traffic
	line    generator.Line
}

func newGeneration(flags *pflag.FlagSet) *generation {
	g := new(generation)
	flags.IntVar(&g.count, "count", 10_000, "how many events to send")
	flags.DurationVar(&g.traffic.Span, "span", time.Hour, "how far back the beacons' times reach")
	flags.Uint64Var(&g.traffic.Seed, "seed", 1, "the same seed gives the same beacons")
	flags.StringVar(&g.line.Text, "message", "", "a `LINE` to send in place of beacons")
	flags.StringVar(&g.line.Codec, "codec", "json", "how to read the message: json or plain")
	flags.StringVar(&g.line.Type, "type", "log", "the type of a message that has none")
	flags.StringVar(&g.line.Tag, "tag", "", "the message's `TAG`, which may end in a label (default its type)")
	return g
}

func (g *generation) validate(flags *pflag.FlagSet) (err error) {
	switch {
	case g.count < 0 || g.traffic.Span < 0 || g.traffic.Span > time.Since(time.Unix(0, 0)):
		err = errors.New("--count and --span must not be negative, and --span must not reach before 1970")
	case g.line.Text == "" && (flags.Changed("codec") || flags.Changed("type") || flags.Changed("tag")):
		err = errors.New("--codec, --type and --tag describe a line: give one with --message")
	case g.line.Text != "" && (flags.Changed("span") || flags.Changed("seed")):
		err = errors.New("--span and --seed describe beacons: leave them out with --message")
	case g.line.Type == "":
		err = errors.New("--type is empty: leave it out for the default")
	case g.line.Tag != "":
		_, _, err = route.ParseTag(g.line.Tag)
	}
	return err
}

func (g *generation) addTo(p *process) (err error) {
	g.traffic.Parser, g.line.MaxDepth = p.parser, p.settings.Limits.JSONDepth
	input := pipeline.Input{Name: "generator", Replayable: true}
	if g.line.Text == "" {
		input.Source = generator.NewTraffic(g.count, g.traffic)
	} else if input.Source, err = generator.NewLine(g.count, g.line); err != nil {
		return err
	}
	return p.pipeline.AddInput(input)
}
