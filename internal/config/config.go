// Package config reads alogd's YAML strictly: a mistake is reported with its line and a likely fix.
package config

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"time"
	_ "time/tzdata" // containers and Windows have no zone database

	"go.yaml.in/yaml/v3"
)

// Load fills the struct that target points to from a file. Settings that the file leaves out keep their value.
func Load(path string, target any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("read the configuration: %w", err)
	}
	o := origin(path)
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil {
		return o.syntaxError(err)
	}
	if len(document.Content) == 0 {
		return nil
	}
	if err := o.expandVariables(&document); err != nil {
		return err
	}
	return o.decode(document.Content[0], reflect.ValueOf(target).Elem(), "")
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
