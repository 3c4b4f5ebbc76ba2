package merge

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

type transactionRules struct {
	chains              []*chain
	excludeEnd          bool
	timeout             int64
	maxLines, maxMemory int
}

func (o *Transactions) compile(gaveUp func(error)) (transactionRules, error) {
	rules := transactionRules{
		excludeEnd: strings.EqualFold(o.EndFlag, "exclude"),
		timeout:    cmp.Or(o.Timeout, defaultTransactionTimeout).Milliseconds(),
		maxLines:   cmp.Or(o.MaxLines, defaultMaxLines),
		maxMemory:  int(cmp.Or(o.MaxMemory, defaultMaxMemory)),
	}
	switch {
	case len(o.Patterns) == 0:
		return rules, errors.New("patterns is empty: give at least one, written START -> END")
	case o.EndFlag != "" && !rules.excludeEnd && !strings.EqualFold(o.EndFlag, "include"):
		return rules, fmt.Errorf("end_flag is %q: use include or exclude", o.EndFlag)
	case o.Timeout < 0 || o.MaxLines < 0:
		return rules, errors.New("timeout and max_lines cannot be negative")
	}
	for i, pattern := range o.Patterns {
		c, err := compileChain(pattern, gaveUp)
		if err != nil {
			return rules, fmt.Errorf("patterns[%d]: %w", i, err)
		}
		rules.chains = append(rules.chains, c)
	}
	return rules, nil
}

// progress is how far a transaction has come.
type progress struct {
	Record
	// Step is the first rule of its chain that may take another record.
	Step    int   `json:"step"`
	Records int   `json:"records"`
	Opened  int64 `json:"opened"`
}

type transaction struct {
	progress
	chain  *chain // nil if its pattern has left the configuration; it can then only time out
	values []string
	// keys holds its key in the index of each rule within reach.
	keys          []string
	serial, visit uint64
	older, newer  *transaction
}

type savedTransaction struct {
	progress
	Pattern string   `json:"pattern"`
	Values  [][]byte `json:"values"`
}

const (
	// transactionOverhead is about what a transaction takes besides its text.
	transactionOverhead = 384
	// maxTransaction keeps one transaction from becoming an event that no destination accepts.
	maxTransaction = int(defaultMaxBytes)
)

// wants reports whether any rule within reach takes text.
func (t *transaction) wants(text []byte) bool {
	return slices.ContainsFunc(t.reachable(), func(r *rule) bool {
		_, ok := r.match(text, t.values)
		return ok
	})
}

func (t *transaction) reachable() []*rule {
	if t.chain == nil {
		return nil
	}
	from, to := t.chain.reach(t.Step)
	return t.chain.rules[from:to]
}

func (t *transaction) bind(r *rule, captures []string) {
	for i, value := range captures {
		t.values[slices.Index(t.chain.names, r.captured[i])] = value
	}
}

// openTransactions is the unfinished transactions of one file, in the order they began.
type openTransactions struct {
	rules          *transactionRules
	oldest, newest *transaction
	indexes        map[*rule]*index
	size           int
	serial, visit  uint64
}

// add offers a record to the open transactions, newest first, and then to the start rules.
func (o *openTransactions) add(record Record, now int64, emit func(Record)) {
	if len(o.rules.chains) == 0 {
		emit(record)
		return
	}
	if found := o.find(record.Text); found.transaction == nil || !o.extend(found, record, emit) {
		o.begin(record, now, emit)
	}
	for o.size > o.rules.maxMemory {
		o.close(o.oldest, TransactionLimit, emit)
	}
}

func (o *openTransactions) find(text []byte) (best claim) {
	for _, c := range o.rules.chains {
		// Later rules go first, so that an end rule wins over the repeated rule before it.
		for _, r := range slices.Backward(c.rules[1:]) {
			if x := o.indexes[r]; x != nil {
				o.visit++
				x.search(text, &best, o.visit)
			}
		}
	}
	return best
}

// extend gives a record to the transaction that claimed it, and reports whether that one kept it.
func (o *openTransactions) extend(found claim, record Record, emit func(Record)) bool {
	t, r := found.transaction, found.rule
	ends := r.step == len(t.chain.rules)-1 && !r.repeats
	if ends && o.rules.excludeEnd {
		o.close(t, 0, emit)
		return false
	}
	t.join(record)
	t.Records++
	o.size += 1 + len(record.Text)
	step := r.step
	if !r.repeats {
		step++
	}
	switch {
	case ends:
		o.close(t, 0, emit)
	case t.Records >= o.rules.maxLines || len(t.Text) >= maxTransaction:
		o.close(t, TransactionLimit, emit)
	case step != t.Step || found.captures != nil:
		o.unfile(t)
		t.Step = step
		t.bind(r, found.captures)
		o.file(t)
	}
	return true
}

func (o *openTransactions) begin(record Record, now int64, emit func(Record)) {
	for _, c := range o.rules.chains {
		captures, ok := c.rules[0].match(record.Text, nil)
		if !ok {
			continue
		}
		record.Text = bytes.Clone(record.Text)
		t := &transaction{progress: progress{Record: record, Step: 1, Records: 1, Opened: now}, chain: c, values: make([]string, len(c.names))}
		t.bind(c.rules[0], captures)
		if o.insert(t); o.rules.maxLines == 1 {
			o.close(t, TransactionLimit, emit)
		}
		return
	}
	emit(record)
}

func (o *openTransactions) insert(t *transaction) {
	o.serial++
	t.serial, t.older = o.serial, o.newest
	if o.newest == nil {
		o.oldest = t
	} else {
		o.newest.newer = t
	}
	o.newest = t
	o.size += transactionOverhead + len(t.Text)
	o.file(t)
}

func (o *openTransactions) close(t *transaction, flaws Flaws, emit func(Record)) {
	o.unfile(t)
	if t.older == nil {
		o.oldest = t.newer
	} else {
		t.older.newer = t.newer
	}
	if t.newer == nil {
		o.newest = t.older
	} else {
		t.newer.older = t.older
	}
	o.size -= transactionOverhead + len(t.Text)
	t.Flaws |= flaws
	emit(t.Record)
}

func (o *openTransactions) file(t *transaction) {
	if o.indexes == nil {
		o.indexes = map[*rule]*index{}
	}
	for _, r := range t.reachable() {
		if o.indexes[r] == nil {
			o.indexes[r] = newIndex(r)
		}
		t.keys = append(t.keys, o.indexes[r].add(t))
	}
}

func (o *openTransactions) unfile(t *transaction) {
	for i, r := range t.reachable() {
		o.indexes[r].remove(t, t.keys[i])
	}
	t.keys = t.keys[:0]
}

func (o *openTransactions) deadline() int64 {
	if o.oldest == nil {
		return Never
	}
	return o.oldest.Opened + o.rules.timeout
}

// save shares the texts with the open transactions, which only ever append to them.
func (o *openTransactions) save() (all []savedTransaction) {
	for t := o.oldest; t != nil; t = t.newer {
		saved := savedTransaction{progress: t.progress}
		if t.chain != nil {
			saved.Pattern = t.chain.pattern
			for _, value := range t.values {
				saved.Values = append(saved.Values, []byte(value))
			}
		}
		all = append(all, saved)
	}
	return all
}

func (o *openTransactions) restore(saved savedTransaction) {
	t := &transaction{progress: saved.progress}
	t.Text = slices.Clip(t.Text)
	for _, value := range saved.Values {
		t.values = append(t.values, string(value))
	}
	for _, c := range o.rules.chains {
		if c.pattern == saved.Pattern && len(t.values) == len(c.names) && t.Step > 0 && t.Step < len(c.rules) {
			t.chain = c
			break
		}
	}
	o.insert(t)
}
