package pipeline

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/goccy/go-json"

	"github.com/alogd/alogd/internal/durable"
)

const (
	notesFile    = "notes.json"
	notesVersion = 1
	// noteInterval is how often rates are sampled, and the notes saved if they have changed.
	noteInterval = time.Second
	rateSamples  = 10
)

// notes keep the part of the ledger that no position gives. Nothing depends on them, so unreadable ones begin afresh.
type notes struct {
	Version int             `json:"version"`
	Inputs  map[string]note `json:"inputs"`
	Outputs map[string]note `json:"outputs"`
}

type note struct {
	Address string           `json:"address,omitempty"`
	Removed bool             `json:"removed,omitempty"`
	Refused map[string]int64 `json:"refused,omitempty"`
	Repeats int64            `json:"repeats,omitempty"`
	// These are for a visitor. The next run has its own.
	UntrustedProxy *UntrustedProxy `json:"untrusted_proxy,omitempty"`
	SpoolLimit     int64           `json:"spool_limit,omitempty"`
	DeadLimit      int64           `json:"dead_limit,omitempty"`
	Health
}

func readNotes(dir string) (saved notes) {
	encoded, _ := os.ReadFile(filepath.Join(dir, notesFile))
	if json.Unmarshal(encoded, &saved) != nil || saved.Version != notesVersion {
		return notes{}
	}
	return saved
}

func (p *Pipeline) loadNotes() {
	saved := readNotes(p.dir)
	for _, in := range p.inputs {
		in.earlier = saved.Inputs[in.Name]
		in.Address, in.health.state = in.earlier.Address, in.earlier.Health
		maps.Copy(in.refusals, in.earlier.Refused)
	}
	for _, out := range p.outputs {
		out.earlier = saved.Outputs[out.Name]
		out.Address, out.health.state = out.earlier.Address, out.earlier.Health
	}
}

func (p *Pipeline) saveNotes(ledger Ledger) {
	now := notes{notesVersion, map[string]note{}, map[string]note{}}
	for _, in := range ledger.Inputs {
		in.Failing = false // the next start finds out for itself
		now.Inputs[in.Name] = note{Address: in.Address, Removed: !in.Configured, Refused: in.Refused, UntrustedProxy: in.UntrustedProxy, Health: in.Health}
	}
	for _, out := range ledger.Outputs {
		out.Failing = false
		now.Outputs[out.Name] = note{
			Address: out.Address, Removed: !out.Configured, Repeats: out.Repeats,
			SpoolLimit: out.SpoolLimit, DeadLimit: out.DeadLimit, Health: out.Health,
		}
	}
	encoded, err := json.Marshal(now)
	if err == nil && !bytes.Equal(encoded, p.savedNotes) && durable.WriteFile(filepath.Join(p.dir, notesFile), encoded) == nil {
		p.savedNotes = encoded
	}
}

// keepNotes samples the rates and saves the notes until ctx ends, and once more then.
func (p *Pipeline) keepNotes(ctx context.Context) {
	for last := false; ; {
		ledger := p.counts()
		for i, in := range p.inputs {
			in.rate.sample(time.Now(), ledger.Inputs[i].Accepted)
			if in.pushed {
				p.traffic.sample(time.Now(), ledger.Inputs[i].Routed)
			}
		}
		for i, out := range p.outputs {
			out.rate.sample(time.Now(), ledger.Outputs[i].Delivered)
		}
		if p.saveNotes(ledger); last {
			return
		}
		select {
		case <-time.After(noteInterval):
		case <-ctx.Done():
			last = true
		}
	}
}

// meter turns samples of a count into its rate over the last few.
type meter struct {
	mu      sync.Mutex
	samples []sample
}

type sample struct {
	at    time.Time
	count int64
}

func (m *meter) sample(at time.Time, count int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.samples = append(m.samples[max(0, len(m.samples)-rateSamples):], sample{at, count})
}

func (m *meter) perSecond() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.samples) < 2 {
		return 0
	}
	first, last := m.samples[0], m.samples[len(m.samples)-1]
	return float64(max(0, last.count-first.count)) / max(last.at.Sub(first.at), noteInterval).Seconds()
}
