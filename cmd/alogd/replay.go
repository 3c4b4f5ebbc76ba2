package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/alogd/alogd/internal/config"
	"github.com/alogd/alogd/internal/pipeline"
)

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [OUTPUT | input:INPUT]",
		Short: "Show dead letters or send them again, or send the backlog of an output that was removed",
		Example: "  alogd replay --reasons           count the dead letters by reason\n" +
			"  alogd replay --list http         print those of the output named http\n" +
			"  alogd replay                     send each output's dead letters to it again\n" +
			"  alogd replay redis --into kafka  send what the output named redis left behind to kafka\n" +
			"  alogd replay --discard input:kafka",
		Args: cobra.MaximumNArgs(1),
	}
	line := newCommandLine(cmd)
	line.addTo()
	cmd.Flags().Lookup("to").Usage = "the output `URL` that an import or export was given, to send its dead letters at once"
	cmd.Flags().Lookup("routes").Usage = "routes `FILE` for the unmatched events of an import"
	list := cmd.Flags().Bool("list", false, "print the dead letters as JSON lines, and send nothing")
	reasons := cmd.Flags().Bool("reasons", false, "count the dead letters by reason, and send nothing")
	discard := cmd.Flags().Bool("discard", false, "delete the dead letters of the named output or input, for good")
	into := cmd.Flags().String("into", "", "name of the `OUTPUT` to send to, in place of the one that the events were meant for")
	cmd.MarkFlagsMutuallyExclusive("list", "reasons", "discard", "into")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := line.load()
		if err != nil {
			return err
		}
		r := replay{settings: s, into: *into, out: cmd.OutOrStdout(), notes: cmd.ErrOrStderr()}
		name := append(args, "")[0]
		if input, isInput := strings.CutPrefix(name, "input:"); isInput && input != "" {
			r.owner.Input = input
		} else {
			r.owner.Output = name
		}
		switch ctx := cmd.Context(); {
		case *list:
			return r.eachFolder(ctx, func(f usedFolder) error { return f.ListDeadLetters(ctx, r.owner, r.out) })
		case *reasons:
			return r.printReasons(ctx)
		case name == "" && (*discard || *into != ""):
			return errors.New("--discard and --into need a name, as in alogd replay OUTPUT --into OTHER: alogd status lists them")
		case *discard:
			return r.discard(ctx)
		case r.owner.Input != "":
			return errors.New("an input's dead letters are no events, and cannot be sent; alogd replay with no name routes unmatched events again")
		default:
			return r.resend(ctx)
		}
	}
	return cmd
}

type replay struct {
	settings   *settings
	owner      pipeline.Owner
	into       string
	out, notes io.Writer
}

// eachFolder visits the folders that know every name given.
func (r replay) eachFolder(ctx context.Context, visit func(usedFolder) error) error {
	found := false
	err := eachUsedFolder(ctx, r.settings, func(f usedFolder) error {
		if !f.ledger.Has(r.owner) || !f.ledger.Has(pipeline.Owner{Output: r.into}) {
			return nil
		}
		found = true
		return visit(f)
	})
	switch {
	case err != nil || found:
		return err
	case r.into != "":
		return fmt.Errorf("no process in %s has had both %s and output %s: alogd status lists them; start alogd once with a new output", r.settings.Data, r.owner, r.into)
	}
	return fmt.Errorf("no process in %s has %s: alogd status lists them", r.settings.Data, r.owner)
}

func (r replay) printReasons(ctx context.Context) error {
	none := true
	err := r.eachFolder(ctx, func(f usedFolder) error {
		reasons, err := f.Reasons(ctx, r.owner)
		for _, reason := range reasons {
			none = false
			fmt.Fprintf(r.out, "%8d  %s, %s: %s\n", reason.Count, f.command, reason.Owner, oneLine(reason.Example))
		}
		return err
	})
	if err == nil && none {
		fmt.Fprintln(r.notes, "there are no dead letters")
	}
	return err
}

func (r replay) discard(ctx context.Context) error {
	return r.eachFolder(ctx, func(f usedFolder) error {
		count, err := f.Discard(ctx, r.owner)
		if err == nil {
			fmt.Fprintf(r.notes, "%s: %d dead letters of %s discarded\n", f.command, count, r.owner)
		}
		return err
	})
}

func (r replay) resend(ctx context.Context) error {
	var ended []usedFolder
	err := r.eachFolder(ctx, func(f usedFolder) (err error) {
		moved, err := f.Replay(ctx, r.owner.Output, r.into)
		if err != nil {
			return fmt.Errorf("%s: %w", f.command, err)
		}
		if f.ledger, err = f.Ledger(ctx); err != nil {
			return err
		}
		when := ""
		switch {
		case !f.running && slices.Contains(finiteCommands(), f.command):
			ended = append(ended, f)
		case !f.running && moved > 0:
			when = ", and are sent when it next runs"
		}
		fmt.Fprintf(r.notes, "%s: %d events are pending again%s\n", f.command, moved, when)
		for _, o := range f.ledger.Outputs {
			if o.Name == r.owner.Output && o.Name != cmp.Or(r.into, o.Name) && o.Pending > 0 {
				fmt.Fprintf(r.notes, "%s: %d pending events stay with %s, until alogd has been started without that output\n", f.command, o.Pending, o.Name)
			}
		}
		return nil
	})
	for _, f := range ended {
		err = errors.Join(err, r.deliver(ctx, f))
	}
	return err
}

// deliver finishes the replay in the folder of a command that may never run again.
func (r replay) deliver(ctx context.Context, f usedFolder) error {
	s := *r.settings
	unmatched := r.owner == pipeline.Owner{} && slices.ContainsFunc(f.ledger.Inputs, func(in pipeline.InputLedger) bool { return in.Unmatched > 0 })
	if !unmatched || s.Routes == "" {
		if unmatched {
			fmt.Fprintf(r.notes, "%s: its unmatched events wait for routes: run alogd replay with --config or --routes\n", f.command)
		}
		if s.Routes, s.Outputs = "", r.outputsWaitedFor(f); len(s.Outputs) == 0 {
			return nil
		}
	}
	return withProcess(ctx, &s, f.command, func(p *process) error {
		p.pipeline.Visit()
		return p.runAndReport(ctx, r.notes)
	})
}

// outputsWaitedFor finds the outputs that have events pending among those of this command line, since a folder
// keeps no password. The address must be the same too, or the default output might get another's events.
func (r replay) outputsWaitedFor(f usedFolder) (outputs []config.Endpoint) {
	for _, o := range f.ledger.Outputs {
		if o.Pending == 0 || !o.Configured || o.Name != cmp.Or(r.into, r.owner.Output, o.Name) {
			continue
		}
		same := func(e config.Endpoint) bool { return e.Name == o.Name && e.Address() == o.Address }
		if at := slices.IndexFunc(r.settings.Outputs, same); at >= 0 {
			outputs = append(outputs, r.settings.Outputs[at])
		} else {
			fmt.Fprintf(r.notes, "%s: %d events wait for %s: run alogd replay with the --to or --config that %[1]s had\n", f.command, o.Pending, o.Address)
		}
	}
	return outputs
}
