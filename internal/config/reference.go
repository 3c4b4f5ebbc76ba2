package config

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// Reference is the name of one of the outputs, or else an endpoint of its own: a URL, or a mapping that has one under "url".
type Reference struct {
	// Endpoint has no URL if only a name was given, and no name either if the setting is absent.
	Endpoint
}

func (r *Reference) decodeNode(o origin, node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode && !strings.Contains(node.Value, ":") {
		r.Endpoint = Endpoint{Name: node.Value, origin: o, settings: node}
		return nil
	}
	renamed := *node
	renamed.Content = nil
	for i, part := range node.Content {
		if i%2 == 0 && strings.EqualFold(part.Value, "url") {
			part = &yaml.Node{Kind: yaml.ScalarNode, Line: part.Line, Value: "from"}
		}
		renamed.Content = append(renamed.Content, part)
	}
	return r.Endpoint.decodeNode(o, &renamed)
}
