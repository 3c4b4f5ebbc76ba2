package pipeline

import (
	"maps"
	"time"

	"github.com/alogd/alogd/sink"
)

// Ledger accounts for every event since the data folder was made.
type Ledger struct {
	Inputs  []InputLedger  `json:"inputs"`
	Outputs []OutputLedger `json:"outputs"`
	// Keys are those of the recent events, where they can be queried.
	Keys []KeyUse `json:"keys,omitempty"`
	// Behind is set while a problem keeps events out of the destinations.
	Behind   bool      `json:"behind"`
	Problems []Problem `json:"problems"`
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
	// Dead counts the records that were no events, and Refused the requests turned away.
	Dead    int64            `json:"dead"`
	Refused map[string]int64 `json:"refused"`
	// Rate is of Accepted, a second.
	Rate float64 `json:"rate"`
	// Lag counts the events that a broker still holds for this input.
	Lag            *int64          `json:"lag,omitempty"`
	UntrustedProxy *UntrustedProxy `json:"untrusted_proxy,omitempty"`
	Heartbeat      *Heartbeat      `json:"heartbeat,omitempty"`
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
	// Repeats counts the delivered events that the destination already held.
	Repeats int64 `json:"repeats"`
	// Rate is of Delivered, a second.
	Rate float64 `json:"rate"`
	// PendingSeconds is how long the oldest pending event has waited here.
	PendingSeconds float64    `json:"pending_seconds"`
	SpoolBytes     int64      `json:"spool_bytes"`
	SpoolLimit     int64      `json:"spool_limit"`
	DeadBytes      int64      `json:"dead_bytes"`
	DeadLimit      int64      `json:"dead_limit"`
	Heartbeat      *Heartbeat `json:"heartbeat,omitempty"`
	Health
}

// Ledger returns the present counts, and what needs attention. It waits for brokers and queries for a second at most.
func (p *Pipeline) Ledger() Ledger {
	p.refreshProbes()
	ledger := p.counts()
	around := circumstances{unready: p.Ready(), stopped: p.visiting && len(p.fanout.outputs) == 0}
	if found := p.stored.last(); found != nil {
		ledger.Keys, around.missingSince = found.keys, found.missingSince
	}
	ledger.diagnose(around)
	return ledger
}

func (p *Pipeline) counts() Ledger {
	ledger := Ledger{Inputs: []InputLedger{}, Outputs: []OutputLedger{}}
	for _, in := range p.inputs {
		entry := in.ledger()
		entry.Configured = p.configured(in.Source != nil || in.pushed, in.earlier)
		if in.pushed && entry.Failing { // nothing tries again for an intake, so its failure lasts only as long as the cause
			entry.Failing = p.Ready() != nil
		}
		if p.visiting {
			entry.UntrustedProxy = in.earlier.UntrustedProxy
		}
		ledger.Inputs = append(ledger.Inputs, entry)
	}
	for _, out := range p.outputs {
		entry := out.ledger()
		entry.Configured = p.configured(out.Sink != nil, out.earlier)
		entry.SpoolLimit, entry.DeadLimit = int64(p.options.MaxSize), int64(p.options.DeadLetterSize)
		if p.visiting && out.earlier.SpoolLimit > 0 { // the visitor may not have been given the configuration
			entry.SpoolLimit, entry.DeadLimit = out.earlier.SpoolLimit, out.earlier.DeadLimit
		}
		ledger.Outputs = append(ledger.Outputs, entry)
	}
	return ledger
}

func (in *input) ledger() InputLedger {
	counts, unmatched := in.counts.Numbers(), in.unmatched.Stats().Pending()
	accepted := counts[routedCount] + counts[filteredCount] + unmatched
	in.refusalsMu.Lock()
	defer in.refusalsMu.Unlock()
	return InputLedger{
		Name: in.Name, Address: in.Address,
		Accepted: accepted, Routed: counts[routedCount], Filtered: counts[filteredCount], Unmatched: unmatched,
		Dead: in.unreadable.Stats().Pending(), Refused: maps.Clone(in.refusals),
		Rate: in.rate.perSecond(), Lag: in.lag.last(), Heartbeat: in.pulse.last.Load(),
		UntrustedProxy: in.proxy.suspect(accepted - in.acceptedEarlier),
		Health:         worse(in.health.snapshot(), in.spoolHealth.snapshot()),
	}
}

func (out *output) ledger() OutputLedger {
	spooled := out.spool.Stats()
	counts, bypassing, since := out.bypassing.snapshot(out.counts)
	refused, damaged := out.refused.Stats(), out.damaged.Stats()
	ledger := OutputLedger{
		Name: out.Name, Address: out.Address,
		Delivered: max(out.delivered.Load(), spooled.Committed+counts[bypassedCount]-counts[divertedCount]),
		Pending:   spooled.Pending() + bypassing,
		Dead:      refused.Pending() + damaged.Pending(),
		Repeats:   out.earlier.Repeats + sink.Repeats(out.Sink),
		Rate:      out.rate.perSecond(), Heartbeat: out.pulse.last.Load(),
		SpoolBytes: spooled.Bytes, DeadBytes: refused.Bytes + damaged.Bytes,
		Health: worse(out.health.snapshot(), out.spoolHealth.snapshot()),
	}
	out.delivered.Store(ledger.Delivered)
	ledger.Received = ledger.Delivered + ledger.Pending + ledger.Dead
	if since = earliest(since, out.spool.Oldest()); !since.IsZero() {
		ledger.PendingSeconds = max(0, time.Since(since)).Round(time.Millisecond).Seconds()
	}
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
