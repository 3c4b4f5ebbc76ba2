package route

import (
	"fmt"
	"regexp"
	"strings"
)

// The labels that have a meaning of their own.
const (
	// RootLabel names the rules outside any label section. Events there have an empty label.
	RootLabel = "@ROOT"
	// ErrorLabel receives the events that a filter failed on.
	ErrorLabel = "@ERROR"
)

// maxNameSize is the longest tag or label that every output can carry.
const maxNameSize = 1024

var labelName = regexp.MustCompile(`^@[\pL\pN_][\pL\pN_.-]*$`)

// ParseLabel checks a label's name and returns it with its @, which the text may leave out.
func ParseLabel(text string) (string, error) {
	name := "@" + strings.TrimPrefix(text, "@")
	if !labelName.MatchString(name) || len(name) > maxNameSize {
		return "", fmt.Errorf("%.64q is no label: use letters, digits, dots, dashes and underscores, and no wildcard", text)
	}
	return name, nil
}

// Label is a label's name as a setting. It is empty, or begins with its @.
type Label string

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Label) UnmarshalText(text []byte) error {
	name, err := ParseLabel(string(text))
	*l = Label(name)
	return err
}

// SplitTag parts system.error@count_1h into a tag and a label. Most tags have none.
func SplitTag(text string) (tag, label string) {
	if at := strings.IndexByte(text, '@'); at >= 0 {
		return text[:at], text[at:]
	}
	return text, ""
}

// ParseTag is SplitTag for a tag that a person wrote, and checks both parts.
func ParseTag(text string) (tag, label string, err error) {
	tag, label = SplitTag(text)
	if tag == "" || len(tag) > maxNameSize || strings.ContainsAny(tag, "*{}, \t") {
		return "", "", fmt.Errorf("%.64q is no tag: write words joined by dots, such as app.error", text)
	}
	if label != "" {
		label, err = ParseLabel(label)
	}
	return tag, label, err
}
