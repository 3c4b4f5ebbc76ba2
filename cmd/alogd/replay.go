package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/alogd/alogd/internal/pipeline"
)

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [OUTPUT]",
		Short: "Send dead letters again, or the backlog of an output that was removed",
		Example: "  alogd replay --list             show the dead letters and their reasons\n" +
			"  alogd replay                    send each output's dead letters to it again\n" +
			"  alogd replay redis --into kafka send what the output named redis left behind to kafka",
		Args: cobra.MaximumNArgs(1),
	}
	line := newCommandLine(cmd)
	list := cmd.Flags().Bool("list", false, "print the dead letters as JSON lines, and send nothing")
	into := cmd.Flags().String("into", "", "name of the `OUTPUT` to send to, in place of the one that the events were meant for")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := line.load()
		if err != nil {
			return err
		}
		ctx, from, found := cmd.Context(), append(args, "")[0], false
		if *list {
			return eachUsedFolder(ctx, s, func(folder usedFolder) error { return folder.ListDeadLetters(ctx, cmd.OutOrStdout()) })
		}
		err = eachUsedFolder(ctx, s, func(folder usedFolder) error {
			ledger, err := folder.Ledger(ctx)
			if err != nil || !hasOutput(ledger, from) || !hasOutput(ledger, *into) {
				return err
			}
			found = true
			moved, err := folder.Replay(ctx, from, *into)
			if err != nil {
				return err
			}
			when := "now"
			if !folder.running {
				when = "when it next runs"
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "%s: %d events are pending again, and are sent %s\n", folder.command, moved, when)
			return nil
		})
		if err == nil && !found {
			return fmt.Errorf("no process in %s has outputs of those names: alogd status lists them", s.Data)
		}
		return err
	}
	return cmd
}

// hasOutput takes an empty name for any output.
func hasOutput(ledger pipeline.Ledger, name string) bool {
	return name == "" || slices.ContainsFunc(ledger.Outputs, func(o pipeline.OutputLedger) bool { return o.Name == name })
}
