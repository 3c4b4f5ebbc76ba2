package filter

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// grep drops an event unless every regexp condition holds and no exclude condition does.
type grep struct{ conditions []condition }

type condition struct {
	field      string
	expression *regexp.Regexp
	exclude    bool
}

func (f *grep) Set(name string, values []string) error {
	if name != "regexp" && name != "exclude" {
		return unknownSetting(name, "regexp", "exclude")
	}
	if len(values) != 2 {
		return fmt.Errorf("write it as %s FIELD /EXPRESSION/, with quotes around an expression that holds a space", name)
	}
	text := values[1]
	if len(text) > 1 && strings.HasPrefix(text, "/") && strings.HasSuffix(text, "/") {
		text = text[1 : len(text)-1]
	} else if inside, ok := strings.CutSuffix(text, "/i"); ok && strings.HasPrefix(inside, "/") {
		text = "(?i)" + inside[1:]
	}
	expression, err := regexp.Compile(text)
	f.conditions = append(f.conditions, condition{values[0], expression, name == "exclude"})
	return err
}

func (f *grep) Complete() error {
	if len(f.conditions) == 0 {
		return errors.New("grep has no condition: add a regexp or exclude line")
	}
	return nil
}

func (f *grep) apply(r *record) error {
	for _, c := range f.conditions {
		if c.holds(r) == c.exclude {
			return ErrDropped
		}
	}
	return nil
}

// holds reports whether the field, or any item of a list, matches. A missing field never does.
func (c condition) holds(r *record) bool {
	for item := range r.get(c.field).Items() {
		if c.expression.Match(r.textOf(item)) {
			return true
		}
	}
	return false
}
