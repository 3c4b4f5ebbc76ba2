package main

import (
	"errors"

	"github.com/spf13/cobra"
)

// shipName names the command's part of the data folder.
const shipName = "ship"

func shipCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ship --config FILE",
		Short: "Tail log files and send their lines on",
		Example: "  alogd ship --config filebeat.yml\n" +
			"  alogd ship --once --from 'file:/var/log/app/*.log' --to stdout:",
		Args: onlyFlags,
	}
	line := shipFlags(cmd)
	once := cmd.Flags().Bool("once", false, "read the files to their end, deliver everything and exit")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		edits := newConfigEdits(line)
		s, err := loadShipper(line)
		switch {
		case err != nil:
			return err
		case line.jfilebeat && !*once:
			return edits.ship(cmd.Context(), s)
		}
		return withProcess(cmd.Context(), s, shipName, func(p *process) error { return p.runInputs(cmd.Context(), *once) })
	}
	return cmd
}

func shipFlags(cmd *cobra.Command) *commandLine {
	line := newCommandLine(cmd)
	line.addFrom()
	line.addTo()
	line.addAdmin("")
	return line
}

func loadShipper(line *commandLine) (*settings, error) {
	s, err := line.load()
	if err == nil && len(s.Inputs) == 0 {
		err = errors.New("there is nothing to read: name files in --config, or with --from file:PATH")
	}
	return s, err
}
