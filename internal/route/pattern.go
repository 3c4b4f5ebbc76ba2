package route

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// compilePatterns returns the expression for the tags that any of the patterns matches.
func compilePatterns(patterns []string) (*regexp.Regexp, error) {
	expressions := make([]string, len(patterns))
	for i, pattern := range patterns {
		expression, err := translate(pattern)
		if err == nil {
			_, err = regexp.Compile(expression) // alone, so that a stray parenthesis cannot pair with ours
		}
		if err != nil && strings.Contains(pattern, "(?!") {
			err = errors.New("look-ahead is not supported: put a match for the tags to leave out above this one")
		}
		if err != nil {
			return nil, fmt.Errorf("pattern %s: %w", pattern, err)
		}
		expressions[i] = "(?:" + expression + ")"
	}
	return regexp.Compile(`(?s)\A(?:` + strings.Join(expressions, "|") + `)\z`)
}

// translate turns one of Fluentd's patterns into a regular expression for the whole tag.
func translate(pattern string) (string, error) {
	if pattern == "" {
		return "", errors.New("nothing stands before the label: write ** for every tag")
	}
	if pattern[0] == '/' {
		if len(pattern) < 3 || !strings.HasSuffix(pattern, "/") {
			return "", errors.New(`a regular expression ends with a slash, and writes a space as \s`)
		}
		return pattern[1 : len(pattern)-1], nil
	}
	var expression strings.Builder
	depth := 0
	for rest := pattern; rest != ""; {
		piece, size := wildcard(rest, depth > 0)
		switch c := rest[0]; {
		case size > 0:
		case c == '\\' && len(rest) > 1:
			piece, size = regexp.QuoteMeta(rest[1:2]), 2
		case c == '{':
			piece, depth = "(?:", depth+1
		case c == ',' && depth > 0:
			piece = "|"
		case c == '}' && depth > 0:
			piece, depth = ")", depth-1
		case c == ',' || c == '}':
			return "", fmt.Errorf("%c stands outside braces: part patterns with spaces", c)
		default:
			piece = regexp.QuoteMeta(rest[:1])
		}
		expression.WriteString(piece)
		rest = rest[max(size, 1):]
	}
	if depth > 0 {
		return "", errors.New("a brace is not closed: write {a,b} without spaces")
	}
	return expression.String(), nil
}

// wildcard translates the wildcard that text begins with. Next to a dot, ** may stand for no part at all.
func wildcard(text string, inBraces bool) (expression string, size int) {
	switch {
	case strings.HasPrefix(text, ".**."):
		return `(?:\..*)?\.`, 4
	case text == ".**" || (inBraces && (strings.HasPrefix(text, ".**,") || strings.HasPrefix(text, ".**}"))):
		return `(?:\..*)?`, 3
	case strings.HasPrefix(text, "**."):
		return `(?:.*\.|\A)`, 3
	case strings.HasPrefix(text, "**"):
		return `.*`, 2
	case text[0] == '*':
		return `[^.]*`, 1
	}
	return "", 0
}
