package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/goccy/go-json"
	"github.com/spf13/cobra"

	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/internal/units"
)

// folderStatus is the ledger of one command's folder.
type folderStatus struct {
	Command string `json:"command"`
	Running bool   `json:"running"`
	pipeline.Ledger
}

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what was accepted, delivered, pending and set aside",
		Args:  cobra.NoArgs,
	}
	line := newCommandLine(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print one JSON line for each command that has used the data folder")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := line.load()
		if err != nil {
			return err
		}
		return eachUsedFolder(cmd.Context(), s, func(folder usedFolder) error {
			ledger, err := folder.Ledger(cmd.Context())
			if err != nil {
				return err
			}
			status := folderStatus{folder.command, folder.running, ledger}
			if *asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(status)
			}
			return status.print(cmd.OutOrStdout())
		})
	}
	return cmd
}

func (s folderStatus) print(out io.Writer) error {
	state := "not running"
	if s.Running {
		state = "running"
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	var notes []string
	fmt.Fprintf(table, "%s (%s)\n\n  INPUT\tACCEPTED\tROUTED\tFILTERED\tUNMATCHED\tDEAD\n", s.Command, state)
	for _, in := range s.Inputs {
		fmt.Fprintf(table, "  %s\t%d\t%d\t%d\t%d\t%d\n", in.Name, in.Accepted, in.Routed, in.Filtered, in.Unmatched, in.Dead)
		for _, reason := range slices.Sorted(maps.Keys(in.Refused)) {
			notes = append(notes, fmt.Sprintf("input %s refused %d: %s", in.Name, in.Refused[reason], reason))
		}
		if in.Failing {
			notes = append(notes, fmt.Sprintf("input %s is failing: %s", in.Name, in.LastError))
		}
	}
	fmt.Fprint(table, "\n  OUTPUT\tRECEIVED\tDELIVERED\tPENDING\tDEAD\tSPOOL\n")
	for _, o := range s.Outputs {
		fmt.Fprintf(table, "  %s\t%d\t%d\t%d\t%d\t%s\n", o.Name, o.Received, o.Delivered, o.Pending, o.Dead, units.Size(o.SpoolBytes))
		if o.Failing {
			notes = append(notes, fmt.Sprintf("output %s is failing: %s", o.Name, o.LastError))
		}
		if o.Dead > 0 {
			notes = append(notes, fmt.Sprintf("output %s has dead letters: see alogd replay --list, fix the cause, then run alogd replay", o.Name))
		}
		if s.Running && !o.Configured && o.Pending > 0 {
			notes = append(notes, fmt.Sprintf("output %s is no longer configured: send its events with alogd replay %s --into OUTPUT", o.Name, o.Name))
		}
	}
	fmt.Fprintln(table, strings.Join(append([]string{""}, notes...), "\n  "))
	return table.Flush()
}
