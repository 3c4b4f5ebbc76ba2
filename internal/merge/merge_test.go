package merge

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// describe writes a record's lines with | between them, and then its tags.
func describe(r Record) string {
	return strings.Join(r.Flaws.AppendTags([]string{strings.ReplaceAll(string(r.Text), "\n", "|")}), " #")
}

// run merges lines, separated by commas, to the end.
func run(t *testing.T, multiline *Multiline, transactions *Transactions, lines string) string {
	rules, err := Compile(multiline, transactions, func(err error) { t.Error(err) })
	require.NoError(t, err)
	var records []string
	merger, emit := rules.NewMerger(State{}), func(r Record) { records = append(records, describe(r)) }
	for line := range strings.SplitSeq(lines, ",") {
		merger.Add(Record{Text: []byte(line)}, emit)
	}
	for merger.Size() > 0 {
		require.True(t, merger.Expire(Never, emit))
	}
	return strings.ReplaceAll(strings.Join(records, ","), "transaction_", "")
}

func TestMultiline(t *testing.T) {
	for _, c := range []struct {
		options Multiline
		want    string
	}{
		{Multiline{Pattern: "^b"}, "a,b,b|c|d,b"},
		{Multiline{Pattern: "^b", Match: "before"}, "a|b,b,c|d|b"},
		{Multiline{Pattern: "^b", Negate: new(false)}, "a|b|b,c,d|b"},
		{Multiline{Pattern: "^b", Negate: new(false), Match: "before"}, "a,b|b|c,d,b"},
		{Multiline{Pattern: "^b", MaxLines: 3}, "a,b,b|c|d,b"},
		{Multiline{Pattern: "^b", MaxLines: 2}, "a,b,b|c #multiline_limit,d #multiline_limit,b"},
		{Multiline{Pattern: "^b", MaxBytes: 4}, "a,b,b|c #multiline_limit,d #multiline_limit,b"},
	} {
		assert.Equal(t, c.want, run(t, &c.options, nil, "a,b,b,c,d,b"), "%+v", c.options)
	}
}

func TestTransactionRules(t *testing.T) {
	const thread = `^(?<t>\S+) begin -> ${t} -> .. -> ${t}.* end`
	for name, c := range map[string]struct{ pattern, lines, want string }{
		"a longer value":     {thread, "T1 begin,T12 x,PORT1 x,T1_ x,线程T1开始,T1 end", "T12 x,PORT1 x,T1_ x,T1 begin|线程T1开始|T1 end"},
		"end after start":    {thread, "T1 begin,T1 end,T1 x", "T1 begin|T1 end,T1 x"},
		"values are text":    {thread, "a.(b begin,ax(b end,a.(b end", "ax(b end,a.(b begin|a.(b end"},
		"a value not UTF-8":  {thread, "\xff begin,\xff end", "\xff begin|\xff end"},
		"newest first":       {thread, "A begin,B begin,A B end", "B begin|A B end,A begin #timeout"},
		"a frequent value":   {`(?<n>\d+) b -> ${n} e`, "1 b," + strings.Repeat("1 ", 20) + "e", "1 b|" + strings.Repeat("1 ", 20) + "e"},
		"the value twice":    {`(?<n>\d+) b -> ^\d+ ${n}$`, "1 b,1 2,1 1", "1 2,1 b|1 1"},
		"a spelt neighbour":  {`T(?<n>\d+) b -> T${n}x`, "T1 b,T12x,T1x", "T12x,T1 b|T1x"},
		"a class neighbour":  {`T(?<n>\d+) b -> [A-Z]${n} e`, "T1 b,T11 e,X1 e", "T11 e,T1 b|X1 e"},
		"a rule needed once": {`a -> b -> c`, "a,c,b,b,c", "c,b,a|b|c"},
		"two repeats":        {`a -> b -> .. -> c -> .. -> d`, "a,b,c,b,c,d", "b,a|b|c|c|d"},
		"a repeated start":   {`(?<n>\d) a -> .. -> ${n} z`, "1 a,2 a,1 a,1 z,2 z", "1 a|1 a|1 z,2 a|2 z"},
		"no end rule":        {`a -> b -> ..`, "a,b,c,b", "c,a|b|b #timeout"},
		"a later capture":    {`req (?<r>\d) -> ${r} job (?<j>\w) -> done ${j}`, "req 1,done x,1 job x,done x", "done x,req 1|1 job x|done x"},
		"either value":       {`(?<a>\w) (?<b>\w) go -> ${a} ok|${b} bad`, "x y go,x bad,y bad", "x bad,x y go|y bad"},
		"an optional value":  {`(?<a>\w) go -> ^(${a} )?stop`, "x go,y stop,stop", "y stop,x go|stop"},
		"look-around":        {`(?<=id=)(?<i>\d+) b -> (?<!x )${i}(?= e)`, "id=1 b,x 1 e,12 e,1 e", "x 1 e,12 e,id=1 b|1 e"},
		"a negative look":    {`(?<i>\d) b -> ^(?!${i})\d`, "1 b,1,2", "1,1 b|2"},
		"word boundaries":    {`(?<i>\w+) b -> \b${i}\b \be`, "k b,k e", "k b|k e"},
		"an arrow as text":   {`a->b -> \$\{c}`, "a->b,${c}", "a->b|${c}"},
		"case in a value":    {`(?i)(?<i>\w) b -> (?i)${i} e`, "k B,K e,k E", "K e,k B|k E"},
	} {
		assert.Equal(t, c.want, run(t, nil, &Transactions{Patterns: []string{c.pattern}}, c.lines), name)
	}
}

func TestAnExcludedEndMayStartTheNextTransaction(t *testing.T) {
	options := &Transactions{Patterns: []string{`(?<t>\d) begin -> ${t} -> .. -> ${t} (begin|end)`}, EndFlag: "exclude"}
	assert.Equal(t, "1 begin|1 a,1 begin|1 b,1 end", run(t, nil, options, "1 begin,1 a,1 begin,1 b,1 end"))
}

func TestTransactionLimits(t *testing.T) {
	options := &Transactions{Patterns: []string{`(?<t>\d) b -> ${t} -> .. -> ${t} e`}, MaxLines: 3}
	assert.Equal(t, "x,x,x,1 b|1|1 e,2 b|2|2 #limit,2 e", run(t, nil, options, "1 b,x,x,x,1,1 e,2 b,2,2,2 e"))
	options.MaxMemory = 2*transactionOverhead + 20
	assert.Equal(t, "1 b #limit,3 b|3 e,2 b #timeout", run(t, nil, options, "1 b,2 b,3 b,3 e"))
}

func TestBadPatterns(t *testing.T) {
	for pattern, want := range map[string]string{
		`a->b`:                "with a space on each side",
		`.. -> a`:             "needs a rule before it",
		`a -> ${id}`:          "no earlier rule captures ${id}",
		`(?<i>a) -> (${i}`:    "`(${...}` is not a regular expression",
		`(?^\w+).*begin -> b`: "is not a regular expression",
	} {
		_, err := Compile(nil, &Transactions{Patterns: []string{"a -> b", pattern}}, nil)
		assert.ErrorContains(t, err, "transactionline.patterns[1]: ")
		assert.ErrorContains(t, err, want)
	}
}

func FuzzPatterns(f *testing.F) {
	f.Add(`^(?<t>T\d+) b -> ${t} -> .. -> (?:${t}|[^)])+(?<u>e)`, "T1 b\nT1\nT1 e")
	f.Add(`(?<a>(?<b>x)?) -> .. -> \Q${a}\E${b}{2}\b`, "x\nx\n")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		rules, err := Compile(nil, &Transactions{Patterns: []string{pattern}}, func(error) {})
		if err != nil {
			return
		}
		var out []string
		merger, emit := rules.NewMerger(State{}), func(r Record) { out = append(out, strings.Split(string(r.Text), "\n")...) }
		for line := range strings.SplitSeq(text, "\n") {
			merger.Add(Record{Text: []byte(line)}, emit)
		}
		for merger.Size() > 0 {
			merger.Expire(Never, emit)
		}
		require.ElementsMatch(t, strings.Split(text, "\n"), out)
	})
}

func BenchmarkOpenTransactions(b *testing.B) {
	for _, open := range []int{10, 10_000} {
		b.Run(fmt.Sprint(open), func(b *testing.B) {
			rules, err := Compile(nil, &Transactions{Timeout: time.Hour, Patterns: []string{
				`^\d+:\d+:\d+\|(?<thread>T\d+).*begin -> ${thread} -> .. -> ${thread}.*Server\s+response`,
			}}, nil)
			require.NoError(b, err)
			var lines [][]byte
			for _, word := range []string{"begin", "query", "reply", "Server response"} {
				for thread := range open {
					lines = append(lines, fmt.Appendf(nil, "0502:155243:481|T%d|L5|routeIn.cpp:289|%s %060d", thread, word, 0))
				}
			}
			merger := rules.NewMerger(State{})
			for i := 0; b.Loop(); i++ {
				merger.Add(Record{Text: lines[i%len(lines)]}, func(Record) {})
			}
		})
	}
}
