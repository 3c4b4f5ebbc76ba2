package pipeline

import (
	"maps"

	"github.com/alogd/alogd/sink"
)

// Ledger accounts for every event since the data folder was made.
type Ledger struct {
	Inputs  []InputLedger  `json:"inputs"`
	Outputs []OutputLedger `json:"outputs"`
}

// InputLedger counts events: Accepted = Routed + Filtered + Unmatched.
type InputLedger struct {
	Name    string `json:"name"`
	Address string `json:"address,omitempty"`
	// Configured is false for one that is known only from the data folder.
	Configured bool  `json:"configured"`
	Accepted   int64 `json:"accepted"`
	Routed     int64 `json:"routed"`
	Filtered   int64 `json:"filtered"`
	// Unmatched counts the events that are set aside because no rule took them. A replay routes them again.
	Unmatched int64 `json:"unmatched"`
	// Dead counts the records that were no events, and Refused the requests turned away since the start.
	Dead      int64            `json:"dead"`
	Refused   map[string]int64 `json:"refused"`
	Heartbeat *Heartbeat       `json:"heartbeat,omitempty"`
	Health
}

// OutputLedger counts copies: Received = Delivered + Pending + Dead.
type OutputLedger struct {
	Name       string `json:"name"`
	Address    string `json:"address,omitempty"`
	Configured bool   `json:"configured"`
	Received   int64  `json:"received"`
	Delivered  int64  `json:"delivered"`
	Pending    int64  `json:"pending"`
	Dead       int64  `json:"dead"`
	// Repeats counts, since the start, the delivered events that the destination already held.
	Repeats    int64      `json:"repeats"`
	SpoolBytes int64      `json:"spool_bytes"`
	DeadBytes  int64      `json:"dead_bytes"`
	Heartbeat  *Heartbeat `json:"heartbeat,omitempty"`
	Health
}

// Ledger returns the present counts.
func (p *Pipeline) Ledger() Ledger {
	ledger := Ledger{Inputs: []InputLedger{}, Outputs: []OutputLedger{}}
	for _, in := range p.inputs {
		ledger.Inputs = append(ledger.Inputs, in.ledger())
	}
	for _, out := range p.outputs {
		ledger.Outputs = append(ledger.Outputs, out.ledger())
	}
	return ledger
}

func (in *input) ledger() InputLedger {
	counts, unmatched := in.counts.Numbers(), in.unmatched.Stats().Pending()
	in.refusalsMu.Lock()
	defer in.refusalsMu.Unlock()
	return InputLedger{
		Name: in.Name, Address: in.Address, Configured: in.Source != nil || in.pushed,
		Accepted: counts[routedCount] + counts[filteredCount] + unmatched,
		Routed:   counts[routedCount], Filtered: counts[filteredCount], Unmatched: unmatched,
		Dead: in.unreadable.Stats().Pending(), Refused: maps.Clone(in.refusals), Heartbeat: in.pulse.last.Load(),
		Health: worse(in.health.snapshot(), in.spoolHealth.snapshot()),
	}
}

func (out *output) ledger() OutputLedger {
	spooled, bypassing := out.spool.Stats(), out.bypassing.Load()
	refused, damaged := out.refused.Stats(), out.damaged.Stats()
	// Whatever has left the spool, or has bypassed it, was either delivered or made a dead letter.
	finished := spooled.Committed + out.bypassed.Numbers()[0]
	ledger := OutputLedger{
		Name: out.Name, Address: out.Address, Configured: out.Sink != nil,
		Delivered:  max(0, finished-refused.Appended-damaged.Appended),
		Pending:    spooled.Pending() + bypassing,
		Dead:       refused.Pending() + damaged.Pending(),
		SpoolBytes: spooled.Bytes, DeadBytes: refused.Bytes + damaged.Bytes, Heartbeat: out.pulse.last.Load(),
		Health: worse(out.health.snapshot(), out.spoolHealth.snapshot()),
	}
	ledger.Received = ledger.Delivered + ledger.Pending + ledger.Dead
	ledger.Repeats = sink.Repeats(out.Sink)
	return ledger
}

// worse joins the health of the two ends of a pump.
func worse(a, b Health) Health {
	failures := a.Failures + b.Failures
	if (b.Failing && !a.Failing) || (a.Failing == b.Failing && b.LastErrorAt.After(a.LastErrorAt)) {
		a = b
	}
	a.Failures = failures
	return a
}
