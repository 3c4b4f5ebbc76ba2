package route

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Load reads and checks a routes file. Errors name the file and line.
func Load(path string) (*Table, error) {
	p := parser{table: &Table{labels: map[string][]*rule{RootLabel: nil}}}
	if err := p.file(path, scope{label: RootLabel}, func(err error) error { return fmt.Errorf("read the routes: %w", err) }); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(p.table.rules, func(r *rule) bool { return r.filter == nil }) {
		return nil, fmt.Errorf("%s has no <match>, so no event would go anywhere: add one", path)
	}
	if err := p.table.check(); err != nil {
		return nil, err
	}
	return p.table, nil
}

type parser struct {
	table *Table
	// reading holds the files that are being read, the outermost first.
	reading []fs.FileInfo
}

// scope is the label that rules are added to.
type scope struct {
	label string
	// bracketed is set between <label> and </label>, where no other section may begin.
	bracketed bool
}

// file reads a file's rules into the scope. blame says who asked for the file, if it cannot be read.
func (p *parser) file(path string, in scope, blame func(error) error) error {
	info, err := os.Stat(path)
	if err != nil {
		return blame(err)
	}
	if slices.ContainsFunc(p.reading, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }) {
		return blame(fmt.Errorf("include cycle: %s is already being read", path))
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return blame(err)
	}
	lines, err := splitLines(path, content)
	if err != nil {
		return err
	}
	p.reading = append(p.reading, info)
	defer func() { p.reading = p.reading[:len(p.reading)-1] }()
	return p.section(lines, in)
}

// section reads the lines of a file or of a bracketed label. "@name:" lasts until the next label or their end.
func (p *parser) section(lines []line, outer scope) (err error) {
	for in := outer; len(lines) > 0 && err == nil; {
		var first line
		var body []line
		if first, body, lines, err = cutBlock(lines); err != nil {
			return err
		}
		switch isLabel := strings.HasPrefix(first.name, "@"); {
		case first.directive && (first.name == "match" || first.name == "filter"):
			err = p.addRules(first, body, in)
		case first.directive:
			var inner scope
			if inner, err = p.openLabel(first, outer); err == nil {
				in, err = outer, p.section(body, inner)
			}
		case first.name == "include" || first.name == "@include":
			err = p.include(first, in)
		case isLabel && strings.HasSuffix(first.name, ":"):
			in, err = p.openLabel(first, outer)
		default:
			err = first.errorf("%q stands outside a rule: expected <match>, <filter>, a label or include", first.name)
		}
	}
	return err
}

// cutBlock splits off one line, and if that opens a block, the lines up to its closing one.
func cutBlock(lines []line) (first line, body, rest []line, err error) {
	first, rest = lines[0], lines[1:]
	switch {
	case !first.directive:
		return first, nil, rest, nil
	case first.name[0] == '/':
		return first, nil, nil, first.errorf("%s closes nothing", first)
	case first.name == "source":
		return first, nil, nil, first.errorf("inputs are not set in the routes: put them under inputs in the configuration")
	case !slices.Contains([]string{"match", "filter", "label"}, first.name) && first.name[0] != '@':
		return first, nil, nil, first.errorf("unknown directive <%s>: use match, filter or label", first.name)
	}
	end := slices.IndexFunc(rest, func(l line) bool { return l.closes(first) })
	if end < 0 {
		return first, nil, nil, first.errorf("%s is not closed: add </%s>", first, first.name)
	}
	return first, rest[:end], rest[end+1:], nil
}

// openLabel defines the label of <label @name>, <@name> or @name:.
func (p *parser) openLabel(opening line, outer scope) (scope, error) {
	names := opening.values
	if !opening.directive {
		names = append([]string{strings.TrimSuffix(opening.name, ":")}, names...)
	} else if opening.name != "label" {
		names = append([]string{opening.name}, names...)
	}
	if len(names) != 1 {
		return scope{}, opening.errorf("a label section begins with one name, on a line of its own")
	}
	name, err := ParseLabel(names[0])
	if err == nil && outer.bracketed {
		err = fmt.Errorf("labels do not nest: close %s before %s", outer.label, name)
	}
	if err != nil {
		return scope{}, opening.errorf("%w", err)
	}
	if !p.table.HasLabel(name) {
		p.table.labels[name] = nil
	}
	return scope{name, opening.directive}, nil
}

// include reads a file, or those that a glob names, in alphabetical order.
func (p *parser) include(l line, in scope) (err error) {
	blame := func(err error) error { return l.errorf("%w", err) }
	if len(l.values) != 1 {
		return blame(errors.New("include takes one path: put it in quotes if it holds a space"))
	}
	paths := []string{l.values[0]}
	if !filepath.IsAbs(paths[0]) {
		paths[0] = filepath.Join(filepath.Dir(l.file), paths[0])
	}
	if strings.ContainsAny(l.values[0], "*?[") {
		if paths, err = filepath.Glob(paths[0]); err != nil {
			return blame(err)
		}
	}
	for _, path := range paths {
		if err := p.file(path, in, blame); err != nil {
			return err
		}
	}
	return nil
}
