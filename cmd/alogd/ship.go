package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func shipCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ship --config FILE",
		Short: "Tail log files and send their lines on",
		Args:  cobra.NoArgs,
	}
	line := newCommandLine(cmd)
	line.addFrom()
	line.addTo()
	line.addAdmin("")
	once := cmd.Flags().Bool("once", false, "read the files to their end, deliver everything and exit")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := line.load()
		if err != nil {
			return err
		}
		if len(s.Inputs) == 0 {
			return errors.New("there is nothing to read: name files in --config, or with --from file:PATH")
		}
		return withProcess(cmd.Context(), s, "ship", func(p *process) error { return p.runInputs(cmd.Context(), *once) })
	}
	return cmd
}
