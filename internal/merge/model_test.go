package merge

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// model merges in the most direct way: it pastes values into the rules and tries every open transaction.
type model struct {
	multiline    *Multiline
	transactions *Transactions
	block        []string
	blockSplit   bool
	touched      int64
	open         []*modelTransaction
	out          []string
}

type modelTransaction struct {
	rules   []string // those still ahead, with their ".."
	values  map[string]string
	records []string
	flaws   Flaws
	opened  int64
}

func (m *model) add(line string, now int64) {
	if m.multiline == nil {
		m.offer(line, 0, now)
		return
	}
	edge := regexp.MustCompile(m.multiline.Pattern).MatchString(line) == *m.multiline.Negate
	if edge && m.multiline.Match == "after" {
		m.flush(now)
	}
	if len(m.block) == m.multiline.MaxLines {
		m.blockSplit = true
		m.flush(now)
		m.blockSplit = true
	}
	m.block, m.touched = append(m.block, line), now
	if edge && m.multiline.Match == "before" {
		m.flush(now)
	}
}

func (m *model) flush(now int64) {
	var flaws Flaws
	if m.blockSplit {
		flaws = MultilineLimit
	}
	if m.block != nil {
		m.offer(strings.Join(m.block, "\n"), flaws, now)
	}
	m.block, m.blockSplit = nil, false
}

func (t *modelTransaction) matches(rule, record string) map[string]string {
	for name, value := range t.values {
		rule = strings.ReplaceAll(rule, "${"+name+"}", `\b`+regexp.QuoteMeta(value)+`\b`)
	}
	expression := regexp.MustCompile(rule)
	groups := expression.FindStringSubmatch(record)
	if groups == nil {
		return nil
	}
	captured := map[string]string{}
	for i, name := range expression.SubexpNames()[1:] {
		captured[name] = groups[i+1]
	}
	return captured
}

// taker returns the position of the furthest rule that may take the record, or -1.
func (t *modelTransaction) taker(record string) int {
	last := 0
	for last+2 < len(t.rules) && t.rules[last+1] == ".." {
		last += 2
	}
	for at := last; at >= 0; at -= 2 {
		if t.matches(t.rules[at], record) != nil {
			return at
		}
	}
	return -1
}

func (m *model) offer(record string, flaws Flaws, now int64) {
	for _, t := range slices.Backward(m.open) {
		at := t.taker(record)
		if at < 0 {
			continue
		}
		if at == len(t.rules)-1 && m.transactions.EndFlag == "exclude" {
			m.close(t, 0)
			break
		}
		m.take(t, at, record, flaws)
		return
	}
	for _, pattern := range m.transactions.Patterns {
		t := &modelTransaction{rules: strings.Split(pattern, " -> "), values: map[string]string{}, opened: now}
		if t.matches(t.rules[0], record) != nil {
			m.open = append(m.open, t)
			m.take(t, 0, record, flaws)
			return
		}
	}
	m.out = append(m.out, describe(Record{Text: []byte(record), Flaws: flaws}))
}

func (m *model) take(t *modelTransaction, at int, record string, flaws Flaws) {
	for name, value := range t.matches(t.rules[at], record) {
		t.values[name] = value
	}
	t.records, t.flaws = append(t.records, record), t.flaws|flaws
	if t.rules = t.rules[at:]; len(t.rules) == 1 || t.rules[1] != ".." {
		t.rules = t.rules[1:]
	}
	if len(t.rules) == 0 {
		m.close(t, 0)
	} else if len(t.records) == m.transactions.MaxLines {
		m.close(t, TransactionLimit)
	}
}

func (m *model) close(t *modelTransaction, flaws Flaws) {
	m.open = slices.DeleteFunc(m.open, func(other *modelTransaction) bool { return other == t })
	m.out = append(m.out, describe(Record{Text: []byte(strings.Join(t.records, "\n")), Flaws: t.flaws | flaws}))
}

func (m *model) expire(now int64) {
	if m.block != nil && m.touched+m.multiline.Timeout.Milliseconds() <= now {
		m.flush(m.touched + m.multiline.Timeout.Milliseconds())
	}
	for len(m.open) > 0 && m.open[0].opened+m.transactions.Timeout.Milliseconds() <= now {
		if m.block != nil && m.open[0].taker(strings.Join(m.block, "\n")) >= 0 {
			m.flush(now)
		} else {
			m.close(m.open[0], TransactionTimeout)
		}
	}
}

func drawModel(t *rapid.T) *model {
	m := &model{transactions: &Transactions{
		Patterns: rapid.SliceOfNDistinct(rapid.SampledFrom([]string{
			`^(?<t>\S+) begin -> ${t} -> .. -> ${t}.*end`,
			`^(?<t>\S+) begin -> ^${t} x -> ^${t} end`,
			`(?<t>T\d+) x -> ${t} x -> .. -> ${t} y -> .. -> end`,
			`^(?<t>\S+) begin (?<u>\S+) -> ${t} \w+ ${u} -> .. -> ${t} end|end ${u}`,
			`^(?<t>\S+) y -> ${t} x (?<u>\S+) -> ${u} -> .. -> ^${u} end`,
			`begin -> x -> .. -> y`,
		}), 1, 3, rapid.ID).Draw(t, "patterns"),
		EndFlag:  rapid.SampledFrom([]string{"include", "exclude"}).Draw(t, "end_flag"),
		MaxLines: rapid.SampledFrom([]int{1, 3, 500, 500}).Draw(t, "max_lines"),
		Timeout:  20 * time.Millisecond,
	}}
	if rapid.Bool().Draw(t, "multiline") {
		m.multiline = &Multiline{
			Pattern:  `^T`,
			Negate:   new(rapid.Bool().Draw(t, "negate")),
			Match:    rapid.SampledFrom([]string{"after", "before"}).Draw(t, "match"),
			MaxLines: 3,
			Timeout:  rapid.SampledFrom([]time.Duration{5 * time.Millisecond, 50 * time.Millisecond}).Draw(t, "timeout"),
		}
	}
	return m
}

func TestMergerAgreesWithTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := drawModel(t)
		rules, err := Compile(m.multiline, m.transactions, nil)
		require.NoError(t, err)
		var got []string
		merger, emit := rules.NewMerger(State{}), func(r Record) { got = append(got, describe(r)) }
		value := rapid.SampledFrom([]string{"T1", "T12", "T2", "XT1", "a.(b", "1"})
		var now int64
		wait := func(pause int64) {
			now += pause
			for merger.Deadline() <= now {
				require.True(t, merger.Expire(now, emit))
			}
			m.expire(now)
		}
		for range rapid.IntRange(1, 120).Draw(t, "steps") {
			switch rapid.IntRange(0, 11).Draw(t, "step") {
			case 10:
				wait(rapid.Int64Range(1, 15).Draw(t, "pause"))
			case 11:
				saved, err := json.Marshal(merger.Save())
				var state State
				require.NoError(t, err)
				require.NoError(t, json.Unmarshal(saved, &state))
				merger = rules.NewMerger(state)
			default:
				word := rapid.SampledFrom([]string{"begin", "x", "y", "end"}).Draw(t, "word")
				line := fmt.Sprint(value.Draw(t, "first"), " ", word, " ", value.Draw(t, "second"))
				merger.Add(Record{Text: []byte(line), Time: now}, emit)
				m.add(line, now)
			}
		}
		wait(1000)
		require.Equal(t, m.out, got)
		require.Zero(t, merger.Size())
	})
}
