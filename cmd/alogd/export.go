package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/alogd/alogd/internal/backup"
	"github.com/alogd/alogd/internal/config"
	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/source"
)

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export {--to URL | OUTPUT...}",
		Short: "Send the embedded store's events to another output, while it runs or not",
		Long: "Send the embedded store's events to another output, oldest first, while it runs or not.\n\n" +
			"Events keep their ids, so Elasticsearch holds each once however often it is exported.",
		Example: "  alogd export --to http://127.0.0.1:9200\n" +
			"  alogd export --config alogd.yml search    to the configured output named search\n" +
			"  alogd export --since 2025-01-01 --until 2025-02-01 --to file:january.json",
	}
	line := newCommandLine(cmd)
	urls := cmd.Flags().StringArray("to", nil, "output `URL`; may be repeated")
	since := cmd.Flags().String("since", "", "leave out events before this `TIME`: a date in the configured zone, or RFC 3339")
	until := cmd.Flags().String("until", "", "leave out events from this `TIME` on")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		s, err := line.load()
		if err != nil {
			return err
		}
		from, to, err := parseRange(*since, *until, s.Timezone.Location)
		if err != nil {
			return err
		}
		destinations := *s
		if destinations.Outputs, err = exportOutputs(s.Outputs, names, *urls); err != nil {
			return err
		}
		store, err := readStore(cmd.Context(), s, slog.Default())
		if err != nil {
			return err
		}
		err = copyEvents(cmd.Context(), &destinations, "export", backup.NewHistory(store, from, to), cmd.ErrOrStderr())
		return errors.Join(err, store.Close())
	}
	return cmd
}

// exportOutputs returns the configured outputs that have those names, or else the outputs at those URLs.
func exportOutputs(configured []config.Endpoint, names, urls []string) (outputs []config.Endpoint, err error) {
	for _, name := range names {
		at := slices.IndexFunc(configured, func(e config.Endpoint) bool { return e.Name == name })
		if at < 0 { // it is not quoted, since it may be a URL with a password
			return nil, errors.New("the configuration has no output of that name: name one that --config has, or give a URL with --to")
		}
		outputs = append(outputs, configured[at])
	}
	if len(names) == 0 {
		err = replaceEndpoints(&outputs, "--to", urls)
	}
	switch {
	case err != nil:
		return nil, err
	case len(outputs) == 0:
		return nil, errors.New("there is nowhere to export to: name an output, such as --to http://127.0.0.1:9200")
	case slices.ContainsFunc(outputs, func(e config.Endpoint) bool { return !isNotStore(e) }):
		return nil, errors.New("store: is what is exported; to fill another data folder, use alogd backup and alogd restore")
	}
	return outputs, nil
}

func parseRange(since, until string, zone *time.Location) (from, to time.Time, err error) {
	parse := func(flag, text string) time.Time {
		for _, layout := range []string{time.RFC3339, time.DateOnly} {
			if parsed, parseErr := time.ParseInLocation(layout, text, zone); parseErr == nil || text == "" {
				return parsed
			}
		}
		err = errors.Join(err, fmt.Errorf("%s %q is no time: write it like 2025-01-31 or 2025-01-31T08:00:00Z", flag, text))
		return time.Time{}
	}
	if from, to = parse("--since", since), parse("--until", until); err == nil && until != "" && !from.Before(to) {
		err = fmt.Errorf("--since %s is not before --until %s, which is itself left out", since, until)
	}
	return from, to, err
}

// finiteSource ends early if it cannot go on, and then says why.
type finiteSource interface {
	source.Source
	Err() error
}

// borrowed is a source that its maker closes.
type borrowed struct{ source.Source }

func (borrowed) Close() error { return nil }

// copyEvents sends stored events to every output, and reports their fate. They have been through the routes already.
func copyEvents(ctx context.Context, s *settings, command string, events finiteSource, report io.Writer) error {
	s.Routes = ""
	return withProcess(ctx, s, command, func(p *process) error {
		if err := p.pipeline.AddInput(pipeline.Input{Name: command, Source: borrowed{events}, Replayable: true}); err != nil {
			return err
		}
		err := p.runAndReport(ctx, report)
		return errors.Join(events.Err(), err)
	})
}

// runAndReport is runToEnd, and then a line for each output. It fails if an output refused events.
func (p *process) runAndReport(ctx context.Context, report io.Writer) error {
	before, start := p.pipeline.Ledger(), time.Now()
	err := p.runToEnd(ctx)
	for i, is := range p.pipeline.Ledger().Outputs {
		if !slices.ContainsFunc(p.outputs, func(o pipeline.Output) bool { return o.Name == is.Name }) {
			continue
		}
		was := before.Outputs[i]
		repeats, refused := is.Repeats-was.Repeats, is.Dead-was.Dead
		fmt.Fprintf(report, "%s: %d sent, %d already there, %d refused in %s\n",
			is.Name, max(is.Delivered-was.Delivered-repeats, 0), repeats, refused, time.Since(start).Round(10*time.Millisecond))
		if refused > 0 {
			err = errors.Join(err, fmt.Errorf("%s refused %d events, which are kept as dead letters: alogd replay --reasons says why", is.Name, refused))
		}
	}
	return err
}
