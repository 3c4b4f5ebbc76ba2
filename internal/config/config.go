// Package config reads alogd's YAML strictly: a mistake is reported with its line and a likely fix.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // containers and Windows have no zone database
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read parses a file and expands its variables.
func Read(path string) (Section, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return Section{}, fmt.Errorf("read the configuration: %w", err)
	}
	file := Section{origin: origin(path)}
	// Bytes that are not UTF-8 become U+FFFD here, so that they are harmless in comments.
	decoder := yaml.NewDecoder(transform.NewReader(bytes.NewReader(content), unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return file, nil
		case err != nil:
			return Section{}, file.origin.syntaxError(err)
		case document.Content[0].ShortTag() == "!!null":
			continue
		case file.node != nil:
			return Section{}, file.origin.errorf(&document, `a second document begins here: remove the "---"`)
		}
		file.node = document.Content[0]
		if err := errors.Join(file.origin.checkNodes(file.node, nil), file.origin.expandVariables(file.node)); err != nil {
			return Section{}, err
		}
	}
}

// checkNodes refuses what the YAML library lets through: garbled text, and an alias that would be followed for ever.
func (o origin) checkNodes(node *yaml.Node, parents []*yaml.Node) (err error) {
	switch {
	case strings.ContainsRune(node.Value, utf8.RuneError):
		return o.errorf(node, "this text is not UTF-8: save the file as UTF-8")
	case slices.Contains(parents, node.Alias):
		return o.errorf(node, "*%s stands inside &%s itself", node.Value, node.Value)
	}
	for _, child := range node.Content {
		err = errors.Join(err, o.checkNodes(child, append(parents, node)))
	}
	return err
}

var syntaxMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

func (o origin) syntaxError(err error) error {
	const advice = `indent with spaces, and quote a value that ends in ":", holds ": " or begins with one of % * @ { [`
	parts := syntaxMessage.FindStringSubmatch(err.Error())
	if parts == nil {
		return fmt.Errorf("%s: %w", o, err)
	}
	if parts[1] == "" {
		parts[1] = "1" // the library leaves out the first line's number
	}
	return fmt.Errorf("%s:%s: %s: %s", o, parts[1], parts[2], advice)
}

// Zone is a time zone, written as its IANA name.
type Zone struct{ *time.Location }

// UnmarshalText looks the zone up.
func (z *Zone) UnmarshalText(name []byte) (err error) {
	if z.Location, err = time.LoadLocation(string(name)); err != nil {
		return errors.New(`"` + string(name) + `" is no time zone: write it like UTC or Asia/Shanghai`)
	}
	return nil
}
