package route

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alogd/alogd/internal/config"
	"github.com/alogd/alogd/internal/filter"
)

// addRules adds a <match> or <filter> to each label that its patterns name, or else to the scope's.
func (p *parser) addRules(opening line, body []line, in scope) (err error) {
	if at := slices.IndexFunc(body, func(l line) bool { return l.directive }); at >= 0 {
		return body[at].errorf("%s stands inside the <%s> of line %d: close that first", body[at], opening.name, opening.line)
	}
	template := rule{place: opening.place, heading: opening.String()}
	if opening.name == "filter" {
		template.filter, template.summary, err = parseFilter(opening, body)
	} else {
		template.action, err = p.parseAction(opening, body)
	}
	if err != nil {
		return err
	}
	patterns, err := patternsByLabel(opening.values, in.label)
	if err != nil {
		return opening.errorf("%w", err)
	}
	for _, label := range slices.Sorted(maps.Keys(patterns)) {
		r := template
		if r.tags, err = compilePatterns(patterns[label]); err != nil {
			return opening.errorf("%w", err)
		}
		r.label = label
		p.table.labels[label], p.table.rules = append(p.table.labels[label], &r), append(p.table.rules, &r)
	}
	return nil
}

// patternsByLabel takes the label off each pattern that ends in one. No pattern at all means every tag.
func patternsByLabel(words []string, enclosing string) (map[string][]string, error) {
	if len(words) == 0 {
		words = []string{"**"}
	}
	patterns := map[string][]string{}
	for _, pattern := range words {
		label := enclosing
		if at := strings.IndexByte(pattern, '@'); at >= 0 {
			var err error
			if label, err = ParseLabel(pattern[at:]); err != nil {
				return nil, fmt.Errorf("pattern %s: %w", pattern, err)
			}
			if enclosing != RootLabel && label != enclosing {
				return nil, fmt.Errorf("pattern %s stands in the section of %s: move it out, or take its label off", pattern, enclosing)
			}
			pattern = pattern[:at]
		}
		patterns[label] = append(patterns[label], pattern)
	}
	return patterns, nil
}

func isType(l line) bool { return l.name == "@type" || l.name == "type" }

func parseFilter(opening line, body []line) (made filter.Filter, kind string, err error) {
	at := slices.IndexFunc(body, isType)
	if at < 0 || len(body[at].values) != 1 {
		return nil, "", opening.errorf("the filter needs its type: add a line such as @type kv")
	}
	kind = strings.ToLower(body[at].values[0])
	if made, err = filter.New(kind); err != nil {
		return nil, "", body[at].errorf("%w", err)
	}
	for _, l := range slices.Concat(body[:at], body[at+1:]) {
		if isType(l) {
			return nil, "", l.errorf("a filter has one type: begin another <filter> here")
		}
		if err := made.Set(l.name, l.values); err != nil {
			return nil, "", l.errorf("%w", err)
		}
	}
	if err := made.Complete(); err != nil {
		return nil, "", opening.errorf("%w", err)
	}
	return made, kind, nil
}

func (p *parser) parseAction(opening line, body []line) (action, error) {
	if len(body) == 0 {
		return action{}, opening.errorf("the match does nothing: add to OUTPUT, relabel @LABEL, retag TAG or drop")
	}
	first := body[0]
	a, err := p.readAction(first)
	if err != nil {
		return action{}, first.errorf("%w", err)
	}
	if len(body) > 1 {
		return action{}, body[1].errorf("a match does one thing: name all outputs after one to, or write retag TAG@LABEL to change both")
	}
	a.written, a.summary = first.place, strings.Join(append([]string{first.name}, first.values...), " ")
	return a, nil
}

func (p *parser) readAction(l line) (a action, err error) {
	switch {
	case l.name == "to":
		for _, name := range strings.Fields(strings.ReplaceAll(strings.Join(l.values, " "), ",", " ")) {
			if output := p.table.output(name); !slices.Contains(a.outputs, output) {
				a.outputs = append(a.outputs, output)
			}
		}
		if a.outputs == nil {
			err = errors.New("to needs the name of an output")
		}
	case l.name == "relabel" && len(l.values) == 1:
		a.relabel, err = ParseLabel(l.values[0])
	case l.name == "retag" && len(l.values) == 1:
		a.retag, a.relabel, err = ParseTag(l.values[0])
	case l.name == "drop" && len(l.values) == 0:
	case l.name == "relabel" || l.name == "retag" || l.name == "drop":
		err = errors.New("write it as relabel @LABEL, retag TAG or drop")
	case isType(l):
		err = errors.New("outputs are not set in the routes: put them under outputs in the configuration, and write to NAME here")
	default:
		err = fmt.Errorf("unknown action %q: %s", l.name, config.Suggest(l.name, []string{"to", "relabel", "retag", "drop"}))
	}
	return a, err
}
