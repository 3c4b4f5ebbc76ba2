// Package regex compiles the regular expressions of configurations that were written for Java.
//
// Go's engine, whose time is linear, runs every expression it can read. A backtracking engine runs
// the rest (look-around, back-references, possessive quantifiers) under a time limit.
package regex

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// MatchLimit is how long the backtracking engine may spend on one text.
const MatchLimit = 100 * time.Millisecond

// Regex is a compiled expression. It matches anywhere in a text unless it is anchored.
type Regex struct {
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp
	// literal is text that every match holds. Looking for it is far cheaper than running an engine.
	literal []byte
	words   words
	source  string
	gaveUp  func(error)
}

// Compile compiles an expression. A match that exceeds MatchLimit counts as none and is reported to gaveUp.
func Compile(expression string, gaveUp func(error)) (*Regex, error) {
	r := &Regex{source: expression, gaveUp: gaveUp}
	translated := translate(expression)
	var err error
	if r.linear, err = regexp.Compile(translated); err == nil {
		tree, _ := syntax.Parse(translated, syntax.Perl) // it has just compiled
		r.literal, r.words = requiredLiteral(tree), wordsOf(tree)
		return r, nil
	}
	if r.backtracking, err = regexp2.Compile(translated, regexp2.RE2); err != nil {
		return nil, fmt.Errorf("`%s` is not a regular expression: %w", expression, err)
	}
	r.backtracking.MatchTimeout = MatchLimit
	return r, nil
}

// Match reports whether text holds a match.
func (r *Regex) Match(text []byte) bool {
	if r.words != nil {
		return r.words.match(text)
	}
	if r.linear != nil {
		return bytes.Contains(text, r.literal) && r.linear.Match(text)
	}
	matched, err := r.backtracking.MatchString(string(text))
	r.report(err)
	return matched
}

// Capture returns what the named groups hold in the first match, or nil if there is no match.
func (r *Regex) Capture(text []byte, names []string) []string {
	if r.linear == nil {
		match, err := r.backtracking.FindStringMatch(string(text))
		if r.report(err); match == nil {
			return nil
		}
		values := make([]string, len(names))
		for i, name := range names {
			if group := match.GroupByName(name); group != nil {
				values[i] = group.String()
			}
		}
		return values
	}
	if !bytes.Contains(text, r.literal) {
		return nil
	}
	groups := r.linear.FindSubmatch(text)
	if groups == nil {
		return nil
	}
	values := make([]string, len(names))
	for i, name := range names {
		for at, groupName := range r.linear.SubexpNames() {
			if groupName == name && groups[at] != nil {
				values[i] = string(groups[at])
			}
		}
	}
	return values
}

func (r *Regex) report(err error) {
	if err != nil {
		r.gaveUp(fmt.Errorf("matching `%s`: %w", r.source, err))
	}
}

// Set matches what any of its expressions matches.
type Set []*Regex

// CompileSet compiles each expression as Compile does.
func CompileSet(expressions []string, gaveUp func(error)) (Set, error) {
	var set Set
	for _, expression := range expressions {
		r, err := Compile(expression, gaveUp)
		if err != nil {
			return nil, err
		}
		set = append(set, r)
	}
	return set, nil
}

// Match reports whether any expression matches.
func (s Set) Match(text []byte) bool {
	for _, r := range s {
		if r.Match(text) {
			return true
		}
	}
	return false
}
