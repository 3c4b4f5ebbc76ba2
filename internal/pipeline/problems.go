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

// causes words each problem. The dashboard translates them by these names, with the same {values}.
var causes = map[string]struct{ kind, message, fix string }{
	"refusing": {
		Full, "New events are refused: {error}",
		"Bring the failing output back, free some disk, or raise the limit. Nothing that was accepted is lost.",
	},
	"input_failing": {
		Failing, "Input {name} is failing: {error}",
		"Run alogd check with the same configuration. Reading goes on by itself once the cause is gone.",
	},
	"output_failing": {
		Failing, "Output {name} is failing: {error}",
		"Run alogd check with the same configuration. Its events wait, and are sent once the cause is gone.",
	},
	"output_stopped": {
		Behind, "Output {name} has {count} events waiting, and nothing is running.",
		"Run the same command again, and it sends them.",
	},
	"output_slow": {
		Behind, "Output {name} has {count} events waiting, the oldest for {age}.",
		"If the wait keeps growing, raise its workers or flush_size, or give the destination more capacity.",
	},
	"dashboard_lacking": {
		Behind, "The dashboard lacks the beacons of the last {age}.",
		"Run alogd status where the indexer runs, and check that dashboard.from names the indices that it writes.",
	},
	"broker_backlog": {
		Lagging, "The broker holds {count} events that input {name} has yet to read.",
		"If no output is failing, raise its workers or add an indexer, before the broker's retention deletes them.",
	},
	"spool_filling": {
		Filling, "The spool of {name} holds {size} of {limit}.",
		"Raise spool.max_size, unless the output will catch up soon. When it is full, new events are refused.",
	},
	"dead_letters_filling": {
		Filling, "The dead letters of {name} take {size} of {limit}.",
		"Replay or discard them, or raise spool.dead_letter_size. When they are full, the output stops.",
	},
	"several_keys": {
		MixedKeys, "Recent events carry {count} different keys ({keys}), so one visitor may count as several.",
		"Give every collector the same ALOGD_KEY. This goes away an hour after the last event with another key.",
	},
	"proxy_not_trusted": {
		Untrusted, "{count} beacons came through a proxy that is not trusted, so they have its address and its visitors are mixed up.",
		"If {address} is your proxy, add it to trusted_proxies.",
	},
	"input_dead_letters": {
		Dead, "Input {name} set aside {count} records that were no events.",
		"See alogd replay --list input:{name}, fix their sender, then clear them with alogd replay --discard input:{name}.",
	},
	"output_dead_letters": {
		Dead, "Output {name} has {count} dead letters.",
		"See alogd replay --reasons {name}, fix the cause, then run alogd replay {name}.",
	},
	"no_route": {
		Unmatched, "Input {name} set aside {count} events that no route matched.",
		"Fix the routes, send SIGHUP, then run alogd replay.",
	},
	"output_removed": {
		Removed, "Output {name} is no longer configured, and has {count} events waiting.",
		"Put it back, or send them elsewhere with alogd replay {name} --into OUTPUT.",
	},
}

// Problem is something in the ledger that needs a person.
type Problem struct {
	Kind    string `json:"kind"`
	Input   string `json:"input,omitempty"`
	Output  string `json:"output,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
	// Cause and Values are enough to say Message and Fix in another language.
	Cause  string            `json:"cause"`
	Values map[string]string `json:"values"`
}

type facts map[string]any

func newProblem(cause string, known facts) Problem {
	values := map[string]string{}
	var pairs []string
	for name, value := range known {
		values[name] = fmt.Sprint(value)
		pairs = append(pairs, "{"+name+"}", values[name])
	}
	words, fill := causes[cause], strings.NewReplacer(pairs...).Replace
	return Problem{Kind: words.kind, Message: fill(words.message), Fix: fill(words.fix), Cause: cause, Values: values}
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
		l.Problems = append(l.Problems, newProblem("refusing", facts{"error": around.unready}))
	}
	for _, in := range l.Inputs {
		l.Problems = append(l.Problems, in.problems(around.unready != nil)...)
	}
	for _, out := range l.Outputs {
		l.Problems = append(l.Problems, out.problems(around.stopped)...)
	}
	if !around.missingSince.IsZero() {
		l.Problems = append(l.Problems, newProblem("dashboard_lacking", facts{"age": time.Since(around.missingSince).Round(time.Second)}))
	}
	if len(l.Keys) > 1 {
		var ids []string
		for _, key := range l.Keys {
			ids = append(ids, key.ID)
		}
		l.Problems = append(l.Problems, newProblem("several_keys", facts{"count": len(ids), "keys": strings.Join(ids, ", ")}))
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
	add := func(cause string, known facts) {
		known["name"] = in.Name
		list = append(list, newProblem(cause, known))
	}
	if in.Failing && !full {
		add("input_failing", facts{"error": in.LastError})
	}
	if in.Lag != nil && float64(*in.Lag) > max(minLag, in.Rate*behindAfter.Seconds()) {
		add("broker_backlog", facts{"count": *in.Lag})
	}
	if in.UntrustedProxy != nil {
		list = append(list, in.UntrustedProxy.Problem())
	}
	if in.Dead > 0 {
		add("input_dead_letters", facts{"count": in.Dead})
	}
	if in.Unmatched > 0 {
		add("no_route", facts{"count": in.Unmatched})
	}
	for i := range list {
		list[i].Input = in.Name
	}
	return list
}

func (out OutputLedger) problems(stopped bool) (list []Problem) {
	add := func(cause string, known facts) {
		known["name"] = out.Name
		problem := newProblem(cause, known)
		problem.Output = out.Name
		list = append(list, problem)
	}
	switch waited := time.Duration(out.PendingSeconds) * time.Second; {
	case !out.Configured && out.Pending+out.Dead > 0:
		add("output_removed", facts{"count": out.Pending + out.Dead})
		return list
	case out.Failing:
		add("output_failing", facts{"error": out.LastError})
	case stopped && out.Pending > 0:
		add("output_stopped", facts{"count": out.Pending})
	case waited >= behindAfter:
		add("output_slow", facts{"count": out.Pending, "age": waited})
	}
	if float64(out.SpoolBytes) >= fillingShare*float64(out.SpoolLimit) {
		add("spool_filling", facts{"size": units.Size(out.SpoolBytes), "limit": units.Size(out.SpoolLimit)})
	}
	if float64(out.DeadBytes) >= fillingShare*float64(out.DeadLimit) {
		add("dead_letters_filling", facts{"size": units.Size(out.DeadBytes), "limit": units.Size(out.DeadLimit)})
	}
	if out.Dead > 0 {
		add("output_dead_letters", facts{"count": out.Dead})
	}
	return list
}
