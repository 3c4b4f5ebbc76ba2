package merge

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/alogd/alogd/internal/regex"
)

type multilineRules struct {
	pattern            *regex.Regex // nil without multiline
	negate, before     bool
	timeout            int64
	maxLines, maxBytes int
}

func (o *Multiline) compile(gaveUp func(error)) (multilineRules, error) {
	rules := multilineRules{
		negate:   o.Negate == nil || *o.Negate,
		before:   strings.EqualFold(o.Match, "before"),
		timeout:  cmp.Or(o.Timeout, defaultMultilineTimeout).Milliseconds(),
		maxLines: cmp.Or(o.MaxLines, defaultMaxLines),
		maxBytes: int(cmp.Or(o.MaxBytes, defaultMaxBytes)),
	}
	switch {
	case o.Pattern == "":
		return rules, errors.New("pattern is missing: give an expression for a record's first or last line")
	case o.Match != "" && !rules.before && !strings.EqualFold(o.Match, "after"):
		return rules, fmt.Errorf("match is %q: use after or before", o.Match)
	case o.Timeout < 0 || o.MaxLines < 0:
		return rules, errors.New("timeout and max_lines cannot be negative")
	}
	var err error
	if rules.pattern, err = regex.Compile(o.Pattern, gaveUp); err != nil {
		return rules, fmt.Errorf("pattern: %w", err)
	}
	return rules, nil
}

// block is the multiline record that is being gathered.
type block struct {
	rules *multilineRules
	savedBlock
}

type savedBlock struct {
	Record
	Lines int `json:"lines"`
	// Touched is the time of the latest line.
	Touched int64 `json:"touched"`
}

func (s savedBlock) clone() savedBlock {
	s.Text = bytes.Clone(s.Text)
	return s
}

func (b *block) add(line Record, emit func(Record)) {
	rules := b.rules
	if rules.pattern == nil {
		b.flush(emit)
		emit(line)
		return
	}
	continuation := rules.pattern.Match(line.Text) != rules.negate
	if !continuation && !rules.before {
		b.flush(emit)
	}
	if b.Lines > 0 && (b.Lines >= rules.maxLines || len(b.Text)+1+len(line.Text) > rules.maxBytes) {
		b.Flaws |= MultilineLimit
		line.Flaws |= MultilineLimit
		b.flush(emit)
	}
	if b.Lines == 0 {
		line.Text = append(b.Text, line.Text...)
		b.Record = line
	} else {
		b.join(line)
	}
	b.Lines, b.Touched = b.Lines+1, line.Time
	if !continuation && rules.before {
		b.flush(emit)
	}
}

// keptBuffer is the most that an idle file keeps of the memory of its last record.
const keptBuffer = 8 << 10

func (b *block) flush(emit func(Record)) {
	if b.Lines == 0 {
		return
	}
	emit(b.Record)
	b.Text, b.Lines = b.Text[:0], 0
	if cap(b.Text) > keptBuffer {
		b.Text = nil
	}
}

func (b *block) deadline() int64 {
	if b.Lines == 0 {
		return Never
	}
	return b.Touched + b.rules.timeout
}
