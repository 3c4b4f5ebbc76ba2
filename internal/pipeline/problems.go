package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alogd/alogd/internal/units"
)

// The kinds of problem.
const (
	Full      = "full"
	Failing   = "failing"
	Behind    = "behind"
	Lagging   = "lag"
	Filling   = "filling"
	MixedKeys = "mixed_keys"
	Untrusted = "untrusted_proxy"
	Dead      = "dead"
	Unmatched = "unmatched"
	Removed   = "removed"
)

// ProblemKinds returns every kind, worst first.
func ProblemKinds() []string {
	return []string{Full, Failing, Behind, Lagging, Filling, MixedKeys, Untrusted, Dead, Unmatched, Removed}
}

const (
	// behindAfter is how long an event may wait before the data counts as behind.
	behindAfter = 30 * time.Second
	// minLag is what a busy broker holds at any moment.
	minLag       = 1000
	fillingShare = 0.8
)

// Problem is something in the ledger that needs a person.
type Problem struct {
	Kind    string `json:"kind"`
	Input   string `json:"input,omitempty"`
	Output  string `json:"output,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// circumstances are what a diagnosis needs beside the counts.
type circumstances struct {
	// unready is why new events are refused, if they are.
	unready error
	stopped bool
	// missingSince is when the first beacon came that the dashboard lacks.
	missingSince time.Time
}

// diagnose fills in Problems and Behind.
func (l *Ledger) diagnose(around circumstances) {
	l.Problems = []Problem{}
	if around.unready != nil {
		l.Problems = append(l.Problems, Problem{
			Kind: Full, Message: "New events are refused: " + around.unready.Error(),
			Fix: "Bring the failing output back, free some disk, or raise the limit. Nothing that was accepted is lost.",
		})
	}
	for _, in := range l.Inputs {
		l.Problems = append(l.Problems, in.problems(around.unready != nil)...)
	}
	for _, out := range l.Outputs {
		l.Problems = append(l.Problems, out.problems(around.stopped)...)
	}
	if !around.missingSince.IsZero() {
		l.Problems = append(l.Problems, Problem{
			Kind: Behind, Message: fmt.Sprintf("The dashboard lacks the beacons of the last %s.", time.Since(around.missingSince).Round(time.Second)),
			Fix: "Run alogd status where the indexer runs, and check that dashboard.from names the indices that it writes.",
		})
	}
	if len(l.Keys) > 1 {
		var ids []string
		for _, key := range l.Keys {
			ids = append(ids, key.ID)
		}
		l.Problems = append(l.Problems, Problem{
			Kind: MixedKeys, Message: fmt.Sprintf("Recent events carry %d different keys (%s), so one visitor may count as several.", len(ids), strings.Join(ids, ", ")),
			Fix: "Give every collector the same ALOGD_KEY. This goes away an hour after the last event with another key.",
		})
	}
	slices.SortStableFunc(l.Problems, func(a, b Problem) int { return rank(a.Kind) - rank(b.Kind) })
	l.Behind = l.BehindAt("")
}

func rank(kind string) int { return slices.Index(ProblemKinds(), kind) }

// BehindAt reports whether a problem keeps events out of the named output, or out of any if the name is empty.
func (l *Ledger) BehindAt(output string) bool {
	return slices.ContainsFunc(l.Problems, func(p Problem) bool {
		return rank(p.Kind) <= rank(Lagging) && (output == "" || p.Output == "" || p.Output == output)
	})
}

func (in InputLedger) problems(full bool) (list []Problem) {
	add := func(kind, fix, format string, args ...any) {
		list = append(list, Problem{Kind: kind, Input: in.Name, Message: fmt.Sprintf(format, args...), Fix: fix})
	}
	if in.Failing && !full {
		add(Failing, "Run alogd check with the same configuration. Reading goes on by itself once the cause is gone.", "Input %s is failing: %s", in.Name, in.LastError)
	}
	if in.Lag != nil && float64(*in.Lag) > max(minLag, in.Rate*behindAfter.Seconds()) {
		add(Lagging, "If no output is failing, raise its workers or add an indexer, before the broker's retention deletes them.",
			"The broker holds %d events that input %s has yet to read.", *in.Lag, in.Name)
	}
	if in.UntrustedProxy != nil {
		problem := in.UntrustedProxy.Problem()
		add(problem.Kind, problem.Fix, "%s", problem.Message)
	}
	if in.Dead > 0 {
		add(Dead, fmt.Sprintf("See alogd replay --list input:%s, fix their sender, then clear them with alogd replay --discard input:%[1]s.", in.Name),
			"Input %s set aside %d records that were no events.", in.Name, in.Dead)
	}
	if in.Unmatched > 0 {
		add(Unmatched, "Fix the routes, send SIGHUP, then run alogd replay.", "Input %s set aside %d events that no route matched.", in.Name, in.Unmatched)
	}
	return list
}

func (out OutputLedger) problems(stopped bool) (list []Problem) {
	add := func(kind, fix, format string, args ...any) {
		list = append(list, Problem{Kind: kind, Output: out.Name, Message: fmt.Sprintf(format, args...), Fix: fix})
	}
	switch waited := time.Duration(out.PendingSeconds) * time.Second; {
	case !out.Configured && out.Pending+out.Dead > 0:
		add(Removed, fmt.Sprintf("Put it back, or send them elsewhere with alogd replay %s --into OUTPUT.", out.Name),
			"Output %s is no longer configured, and has %d events waiting.", out.Name, out.Pending+out.Dead)
		return list
	case out.Failing:
		add(Failing, "Run alogd check with the same configuration. Its events wait, and are sent once the cause is gone.", "Output %s is failing: %s", out.Name, out.LastError)
	case stopped && out.Pending > 0:
		add(Behind, "Run the same command again, and it sends them.", "Output %s has %d events waiting, and nothing is running.", out.Name, out.Pending)
	case waited >= behindAfter:
		add(Behind, "If the wait keeps growing, raise its workers or flush_size, or give the destination more capacity.",
			"Output %s has %d events waiting, the oldest for %s.", out.Name, out.Pending, waited)
	}
	if float64(out.SpoolBytes) >= fillingShare*float64(out.SpoolLimit) {
		add(Filling, "Raise spool.max_size, unless the output will catch up soon. When it is full, new events are refused.",
			"The spool of %s holds %s of %s.", out.Name, units.Size(out.SpoolBytes), units.Size(out.SpoolLimit))
	}
	if float64(out.DeadBytes) >= fillingShare*float64(out.DeadLimit) {
		add(Filling, "Replay or discard them, or raise spool.dead_letter_size. When they are full, the output stops.",
			"The dead letters of %s take %s of %s.", out.Name, units.Size(out.DeadBytes), units.Size(out.DeadLimit))
	}
	if out.Dead > 0 {
		add(Dead, fmt.Sprintf("See alogd replay --reasons %s, fix the cause, then run alogd replay %[1]s.", out.Name), "Output %s has %d dead letters.", out.Name, out.Dead)
	}
	return list
}
