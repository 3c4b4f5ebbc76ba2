package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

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
		Short: "Show what was accepted, delivered, pending and set aside, and what needs attention",
		Args:  onlyFlags,
	}
	line := newCommandLine(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print one JSON line for each command that has used the data folder")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := line.load()
		if err != nil {
			return err
		}
		return eachUsedFolder(cmd.Context(), s, func(folder usedFolder) error {
			status := folderStatus{folder.command, folder.running, folder.ledger}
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
	fmt.Fprintf(table, "%s (%s)\n\n  INPUT\tACCEPTED\tROUTED\tFILTERED\tUNMATCHED\tDEAD\tRATE\tLAG\tADDRESS\n", s.Command, state)
	for _, in := range s.Inputs {
		lag := "-"
		if in.Lag != nil {
			lag = fmt.Sprint(*in.Lag)
		}
		fmt.Fprintf(table, "  %s\t%d\t%d\t%d\t%d\t%d\t%s\t%s\t%s\n",
			in.Name, in.Accepted, in.Routed, in.Filtered, in.Unmatched, in.Dead, s.rate(in.Rate), lag, whereabouts(in.Address, in.Configured))
		for _, reason := range slices.Sorted(maps.Keys(in.Refused)) {
			notes = append(notes, fmt.Sprintf("Input %s refused %d: %s", in.Name, in.Refused[reason], reason))
		}
		notes = append(notes, stageNotes("Input "+in.Name, in.Heartbeat, in.Health)...)
	}
	fmt.Fprint(table, "\n  OUTPUT\tRECEIVED\tDELIVERED\tPENDING\tDEAD\tRATE\tSPOOL\tOLDEST\tADDRESS\n")
	for _, o := range s.Outputs {
		oldest := "-"
		if o.Pending > 0 {
			oldest = (time.Duration(o.PendingSeconds) * time.Second).String()
		}
		fmt.Fprintf(table, "  %s\t%d\t%d\t%d\t%d\t%s\t%s\t%s\t%s\n",
			o.Name, o.Received, o.Delivered, o.Pending, o.Dead, s.rate(o.Rate), units.Size(o.SpoolBytes), oldest, whereabouts(o.Address, o.Configured))
		if o.Repeats > 0 {
			notes = append(notes, fmt.Sprintf("Output %s already held %d of the delivered events.", o.Name, o.Repeats))
		}
		notes = append(notes, stageNotes("Output "+o.Name, o.Heartbeat, o.Health)...)
	}
	fmt.Fprintln(table)
	for _, problem := range s.Problems {
		notes = append(notes, "Problem: "+problem.Message, "    Fix: "+problem.Fix)
	}
	if len(s.Problems) == 0 {
		notes = append(notes, "Nothing needs attention.")
	}
	for _, note := range notes {
		fmt.Fprintln(table, " ", oneLine(note))
	}
	fmt.Fprintln(table)
	return table.Flush()
}

func (s folderStatus) rate(perSecond float64) string {
	switch {
	case !s.Running:
		return "-"
	case perSecond > 0 && perSecond < 10:
		return fmt.Sprintf("%.1f/s", perSecond)
	}
	return fmt.Sprintf("%.0f/s", perSecond)
}

func whereabouts(address string, configured bool) string {
	if !configured {
		return strings.TrimSpace(address + " (removed)")
	}
	return cmp.Or(address, "-")
}

func stageNotes(stage string, heartbeat *pipeline.Heartbeat, health pipeline.Health) (notes []string) {
	ago := func(t time.Time) time.Duration { return max(0, time.Since(t)).Round(time.Second) }
	if heartbeat != nil {
		notes = append(notes, fmt.Sprintf("%s: the last heartbeat took %.3fs to get here, and is %s old.", stage, heartbeat.Delay, ago(heartbeat.At)))
	}
	if health.LastError != "" && !health.Failing { // a failure that lasts is among the problems
		notes = append(notes, fmt.Sprintf("%s: last error, %s ago: %s", stage, ago(health.LastErrorAt), health.LastError))
	}
	return notes
}

// oneLine keeps an error that quotes a visitor's text from steering the terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
