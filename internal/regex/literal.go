package regex

import (
	"bytes"
	"regexp/syntax"
	"strings"
)

// plainText returns what a literal spells, or nil if tree is no literal or matches other bytes too.
func plainText(tree *syntax.Regexp) []byte {
	// U+FFFD also matches any byte that is not UTF-8.
	if text := string(tree.Rune); tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase == 0 && !strings.Contains(text, "\uFFFD") {
		return []byte(text)
	}
	return nil
}

func requiredLiteral(tree *syntax.Regexp) (longest []byte) {
	if tree.Op != syntax.OpConcat && tree.Op != syntax.OpCapture && tree.Op != syntax.OpPlus {
		return plainText(tree)
	}
	for _, part := range tree.Sub {
		if literal := requiredLiteral(part); len(literal) > len(longest) {
			longest = literal
		}
	}
	return longest
}

// words is an expression such as `error` or `T1.*end`. Most filters and rules are of this kind, and need no engine.
type words [][]byte

// wordsOf returns nil for any other expression.
func wordsOf(tree *syntax.Regexp) (all words) {
	parts, afterGap := []*syntax.Regexp{tree}, true
	if tree.Op == syntax.OpConcat {
		parts = tree.Sub
	}
	for _, part := range parts {
		switch word := plainText(part); {
		case part.Op == syntax.OpStar && part.Sub[0].Op == syntax.OpAnyCharNotNL:
			afterGap = true
		case word != nil && afterGap && !bytes.ContainsRune(word, '\n'):
			all, afterGap = append(all, word), false
		default:
			return nil
		}
	}
	return all
}

// match reports whether one line of text holds the words in order.
func (w words) match(text []byte) bool {
	for line := range bytes.Lines(text) {
		found := true
		for i := 0; found && i < len(w); i++ {
			_, line, found = bytes.Cut(line, w[i])
		}
		if found {
			return true
		}
	}
	return false
}
