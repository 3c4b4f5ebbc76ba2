package query

import (
	"fmt"
	"regexp"
	"strings"
)

// PageRule gathers pages under one name, such as /item/:id. A segment that begins
// with a colon stands for any one segment, and * for any text, slashes included.
type PageRule struct {
	pattern, expression string
	whole               *regexp.Regexp
}

// ParsePageRule reads a rule.
func ParsePageRule(pattern string) (PageRule, error) {
	if !strings.HasPrefix(pattern, "/") {
		return PageRule{}, fmt.Errorf("page rule %.80q must begin with a slash, like /item/:id or /docs/*", pattern)
	}
	segments := strings.Split(pattern, "/")
	for i, segment := range segments {
		if IsPlaceholder(segment) {
			segments[i] = "[^/]+"
			continue
		}
		var expression strings.Builder
		for _, c := range segment {
			switch {
			case c == '*':
				expression.WriteString("([^/]|/)*") // unlike a dot, this means the same in both syntaxes
			case strings.ContainsRune(`\.+?()|[]{}^$"#@&<>~`, c):
				expression.WriteString(`\` + string(c))
			default:
				expression.WriteRune(c)
			}
		}
		segments[i] = expression.String()
	}
	expression := strings.Join(segments, "/")
	whole, err := regexp.Compile("^" + expression + "$")
	if err != nil {
		return PageRule{}, fmt.Errorf("page rule %.80q: %.80w", pattern, err)
	}
	return PageRule{pattern: pattern, expression: expression, whole: whole}, nil
}

// IsPlaceholder reports whether a segment of a rule stands for any one segment.
func IsPlaceholder(segment string) bool { return len(segment) > 1 && segment[0] == ':' }

// UnmarshalText reads a rule from a setting.
func (r *PageRule) UnmarshalText(text []byte) (err error) {
	*r, err = ParsePageRule(string(text))
	return err
}

// String returns the rule as it was written, which is the name of its pages.
func (r PageRule) String() string { return r.pattern }

// Regexp returns an expression that matches the whole of the rule's pages, in both RE2's and Lucene's syntax.
func (r PageRule) Regexp() string { return r.expression }

// PageRules name a page after the first rule that matches it, and after itself if none does.
//
// Groups use that name. Is and IsNot accept either the name or the page itself. Contains looks at the page itself.
type PageRules []PageRule

// Name returns a page's name.
func (rules PageRules) Name(page string) string {
	for _, rule := range rules {
		if rule.whole.MatchString(page) {
			return rule.pattern
		}
	}
	return page
}
