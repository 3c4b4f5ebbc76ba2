package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/alogd/alogd/internal/backup"
	"github.com/alogd/alogd/internal/durable"
)

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Load a backup into the embedded store, or into any output",
		Long: "Load a backup into the embedded store, while it runs or not, or into the outputs named with --to.\n\n" +
			"The whole file is verified first. Events that are already there stay, and are not stored twice.",
		Args: needsFile("name one that alogd backup wrote"),
	}
	line := newCommandLine(cmd)
	cmd.Flags().StringArrayVar(&line.to, "to", nil, "output `URL`, in place of the embedded store; may be repeated")
	verifyOnly := cmd.Flags().Bool("verify", false, "check the file, and load nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, named := cmd.Context(), len(line.to) > 0
		s, err := line.load()
		if err != nil {
			return err
		}
		if args[0] == "-" {
			return errors.New("a backup is read twice, first to verify it, so it cannot come from standard input: save it to a file")
		}
		count, err := backup.Verify(ctx, args[0])
		if err != nil {
			return err
		}
		if fmt.Fprintf(cmd.ErrOrStderr(), "%s is whole, and holds %d events\n", args[0], count); *verifyOnly {
			return nil
		}
		if !named { // the other configured outputs have had these events
			if s.Outputs = slices.DeleteFunc(s.Outputs, isNotStore); len(s.Outputs) == 0 {
				return errors.New("the configuration has no store: output to restore into: name one with --to")
			}
		}
		events, err := backup.Open(args[0])
		if err != nil {
			return err
		}
		defer events.Close()
		if err := restoreKey(s, events.Key, cmd.ErrOrStderr()); err != nil {
			return err
		}
		return copyEvents(ctx, s, "restore", events, cmd.ErrOrStderr())
	}
	return cmd
}

// restoreKey gives the backup's key to a data folder that has none.
func restoreKey(s *settings, key string, notes io.Writer) error {
	saved, err := savedKey(s.Data)
	switch {
	case err != nil || key == "" || key == saved || s.Key != "":
		return err
	case saved != "":
		fmt.Fprintf(notes, "%s keeps its own key, so a visitor who comes both before and after the backup on one day counts twice\n", s.Data)
		return nil
	}
	if err := durable.MkdirAll(s.Data, 0o700); err != nil {
		return err
	}
	return durable.WriteFile(keyFile(s.Data), []byte(key+"\n"))
}
