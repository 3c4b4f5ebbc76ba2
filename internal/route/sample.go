package route

import (
	"encoding/binary"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode"
)

// maxSampleWork bounds the search to a fraction of a second. Patterns such as **.a.** can each double its states.
const maxSampleWork = 10_000_000

// sampleTags returns a shortest tag for each combination of the patterns that some tag matches. What holds for
// those tags therefore holds for all, unless the search was cut short.
//
// It runs the patterns' automata side by side, and tries every kind of character in each state that they can reach.
func sampleTags(patterns []*regexp.Regexp) (tags []string, complete bool) {
	m := newMachine(patterns)
	alphabet := m.alphabet()
	queue := []state{{last: -1, threads: m.starts}}
	seenStates, seenMatches := map[string]bool{}, map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if m.work > maxSampleWork {
			return tags, false
		}
		s := queue[0]
		if matches := key(m.advance(s, -1)); s.tag != "" && !seenMatches[matches] {
			seenMatches[matches], tags = true, append(tags, s.tag)
		}
		for _, c := range alphabet {
			threads := m.advance(s, c)
			id := key(threads)
			if syntax.IsWordChar(c) { // which \b looks back at
				id += "w"
			}
			if len(threads) > 0 && !seenStates[id] {
				seenStates[id], queue = true, append(queue, state{s.tag + string(c), c, threads})
			}
		}
	}
	return tags, true
}

// state is where the automata stand after reading a tag.
type state struct {
	tag     string
	last    rune
	threads []uint32
}

func key(threads []uint32) string {
	text, _ := binary.Append(nil, binary.LittleEndian, threads) // the type has a fixed size
	return string(text)
}

// machine is the programs of several expressions, one after another.
type machine struct {
	code   []syntax.Inst
	starts []uint32
	// visited holds, for each instruction, the round in which advance last passed it.
	visited     []int
	round, work int
}

func newMachine(patterns []*regexp.Regexp) *machine {
	m, seen := &machine{}, map[string]bool{}
	for _, pattern := range patterns {
		if seen[pattern.String()] {
			continue
		}
		seen[pattern.String()] = true
		tree, _ := syntax.Parse(pattern.String(), syntax.Perl) // it has compiled before
		program, _ := syntax.Compile(tree.Simplify())
		base := uint32(len(m.code))
		for _, inst := range program.Inst {
			if inst.Out += base; inst.Op == syntax.InstAlt || inst.Op == syntax.InstAltMatch {
				inst.Arg += base
			}
			m.code = append(m.code, inst)
		}
		m.starts = append(m.starts, base+uint32(program.Start))
	}
	m.visited = make([]int, len(m.code))
	return m
}

// alphabet returns a character of each range that the programs tell apart. Letters come first, to make readable tags.
func (m *machine) alphabet() []rune {
	edges := map[rune]bool{'x': true, '-': true}
	for _, inst := range m.code {
		for _, c := range inst.Rune {
			edges[c], edges[c+1], edges[unicode.SimpleFold(c)] = true, true, true
		}
	}
	if edges['@'] { // it begins a label, so no tag holds it
		edges['@'+1] = true
	}
	maps.DeleteFunc(edges, func(c rune, _ bool) bool { return c == '@' || c > unicode.MaxRune })
	sorted := slices.Sorted(maps.Keys(edges))
	letters, _ := slices.BinarySearch(sorted, 'a')
	return slices.Concat(sorted[letters:], sorted[:letters])
}

// advance returns the threads that are left after reading c. For the end, -1, it returns those that match.
func (m *machine) advance(s state, c rune) (next []uint32) {
	m.round++
	context := syntax.EmptyOpContext(s.last, c)
	for stack := slices.Clone(s.threads); len(stack) > 0; m.work++ {
		at := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; m.visited[at] == m.round {
			continue
		}
		m.visited[at] = m.round
		switch inst := &m.code[at]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				stack = append(stack, inst.Out)
			}
		case syntax.InstMatch:
			if c < 0 {
				next = append(next, at)
			}
		case syntax.InstFail:
		default:
			if c >= 0 && inst.MatchRune(c) {
				next = append(next, inst.Out)
			}
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}
