// Package merge joins log lines into records: neighbours by multiline, then related records by transaction.
//
// It reads no clock and no file. The same calls always give the same records, so a caller can rebuild
// a Merger from a saved State and the lines that followed.
package merge

import (
	"fmt"
	"math"
)

// Record is a line, or several joined by newlines.
type Record struct {
	Text []byte `json:"text"`
	// Offset and Time are those of the first line. Time is in Unix milliseconds.
	Offset int64 `json:"offset"`
	Time   int64 `json:"time"`
	Flaws  Flaws `json:"flaws,omitempty"`
}

// Flaws says in what ways a record may be incomplete.
type Flaws uint8

// The flaws, in the order of their tags.
const (
	Truncated Flaws = 1 << iota
	MultilineLimit
	TransactionLimit
	TransactionTimeout
)

// AppendTags appends a tag for each flaw.
func (f Flaws) AppendTags(tags []string) []string {
	for bit, tag := range [...]string{"truncated", "multiline_limit", "transaction_limit", "transaction_timeout"} {
		if f&(1<<bit) != 0 {
			tags = append(tags, tag)
		}
	}
	return tags
}

func (r *Record) join(next Record) {
	r.Text = append(append(r.Text, '\n'), next.Text...)
	r.Flaws |= next.Flaws
}

// Never is the deadline of a Merger that holds nothing. As the time given to Expire, it ends everything.
const Never = math.MaxInt64

// Rules is the compiled settings. Its Mergers share it, and must be used from one goroutine.
type Rules struct {
	multiline    multilineRules
	transactions transactionRules
}

// Compile checks the settings; either may be nil. gaveUp hears of matches that took too long.
func Compile(multiline *Multiline, transactions *Transactions, gaveUp func(error)) (*Rules, error) {
	var rules Rules
	var err error
	if multiline != nil {
		if rules.multiline, err = multiline.compile(gaveUp); err != nil {
			return nil, fmt.Errorf("multiline.%w", err)
		}
	}
	if transactions != nil {
		if rules.transactions, err = transactions.compile(gaveUp); err != nil {
			return nil, fmt.Errorf("transactionline.%w", err)
		}
	}
	return &rules, nil
}

// Merger merges the lines of one file. A record's Text is valid only until emit returns.
type Merger struct {
	block block
	open  openTransactions
}

// State is all that a Merger holds.
type State struct {
	Block        *savedBlock        `json:"multiline,omitempty"`
	Transactions []savedTransaction `json:"transactions,omitempty"`
}

// NewMerger returns a Merger that goes on from state, which may have been saved under other settings.
func (r *Rules) NewMerger(state State) *Merger {
	m := &Merger{block: block{rules: &r.multiline}, open: openTransactions{rules: &r.transactions}}
	if state.Block != nil {
		m.block.savedBlock = state.Block.clone()
	}
	for _, saved := range state.Transactions {
		m.open.restore(saved)
	}
	return m
}

// Save returns a State that later calls leave unchanged.
func (m *Merger) Save() State {
	state := State{Transactions: m.open.save()}
	if m.block.Lines > 0 {
		saved := m.block.clone()
		state.Block = &saved
	}
	return state
}

// SetClock starts again the time-outs that began after now, as they seem to once the clock is set back.
func (m *Merger) SetClock(now int64) {
	m.block.Touched = min(m.block.Touched, now)
	for t := m.open.newest; t != nil && t.Opened > now; t = t.older {
		t.Opened = now
	}
}

// Add takes the next line, and emits the records that it completes. The line's Time goes back only after SetClock.
func (m *Merger) Add(line Record, emit func(Record)) {
	m.block.add(line, func(record Record) { m.open.add(record, line.Time, emit) })
}

// Expire ends one record whose time is up, and reports whether there was any.
func (m *Merger) Expire(now int64, emit func(Record)) bool {
	late := m.open.oldest != nil && m.open.deadline() <= now
	// A transaction does not time out while multiline is still holding its next record.
	if m.block.Lines > 0 && (m.block.deadline() <= now || late && m.open.oldest.wants(m.block.Text)) {
		opened := min(now, m.block.deadline())
		m.block.flush(func(record Record) { m.open.add(record, opened, emit) })
		return true
	}
	if late {
		m.open.close(m.open.oldest, TransactionTimeout, emit)
	}
	return late
}

// Deadline returns when Expire next has something to do.
func (m *Merger) Deadline() int64 { return min(m.block.deadline(), m.open.deadline()) }

// Size returns about how many bytes are held. It is 0 only when nothing is.
func (m *Merger) Size() int { return len(m.block.Text) + m.block.Lines + m.open.size }
