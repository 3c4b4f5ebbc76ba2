package config

import (
	"errors"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var variable = regexp.MustCompile(`\$?\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)

// expandVariables replaces ${NAME} and ${NAME:-default} in values; $${NAME} stays as ${NAME}.
// It works on parsed values, so a password may hold any character without becoming YAML.
func (o origin) expandVariables(node *yaml.Node) (err error) {
	for i, child := range node.Content {
		isValue := node.Kind != yaml.MappingNode || i%2 == 1
		// There, ${name} is a value captured from a log line.
		inTransaction := node.Kind == yaml.MappingNode && strings.HasPrefix(strings.ToLower(node.Content[i&^1].Value), "transactionline")
		if isValue && !inTransaction {
			err = errors.Join(err, o.expandVariables(child))
		}
	}
	if node.Kind != yaml.ScalarNode {
		return err
	}
	node.Value = variable.ReplaceAllStringFunc(node.Value, func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		parts := variable.FindStringSubmatch(reference)
		value, set := os.LookupEnv(parts[1])
		if fallback, given := strings.CutPrefix(parts[2], ":-"); given && value == "" {
			return fallback
		}
		if !set {
			err = errors.Join(err, o.errorf(node, "the variable %s is not set: set it, or write ${%s:-default}", parts[1], parts[1]))
		}
		return value
	})
	return err
}
