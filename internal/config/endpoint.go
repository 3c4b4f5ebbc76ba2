package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Endpoint is an input or an output: a URL, and settings that only its backend knows.
type Endpoint struct {
	// Name keys its state in the data folder. The default is its Kind.
	Name string
	// URL has no query: that has become settings.
	URL *url.URL

	origin   origin
	settings *yaml.Node
}

// ParseEndpoint reads a URL given with a flag.
func ParseEndpoint(flag, text string) (Endpoint, error) {
	var e Endpoint
	err := e.decodeNode(origin(flag), &yaml.Node{Kind: yaml.ScalarNode, Value: text})
	return e, err
}

// Kind is the URL's scheme, less the s for TLS, so that turning TLS on keeps the backlog.
func (e Endpoint) Kind() string {
	switch e.URL.Scheme {
	case "https":
		return "http"
	case "rediss":
		return "redis"
	}
	return e.URL.Scheme
}

// Address is the URL without its secrets.
func (e Endpoint) Address() string {
	public := *e.URL
	public.User = nil
	return public.String()
}

// Decode fills the structs that targets point to from the endpoint's settings.
func (e Endpoint) Decode(targets ...any) error {
	return Section{e.origin, e.settings}.Decode(targets...)
}

// Errorf returns an error that points at the endpoint.
func (e Endpoint) Errorf(format string, args ...any) error {
	return e.origin.errorf(e.settings, format, args...)
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

// decodeNode takes a URL, or a mapping that has one under "to" or "from".
func (e *Endpoint) decodeNode(o origin, node *yaml.Node) error {
	e.origin, e.settings = o, &yaml.Node{Kind: yaml.MappingNode, Line: node.Line}
	address := node.Value
	take := func(key, value *yaml.Node) error {
		switch strings.ToLower(key.Value) {
		case "to", "from":
			return o.decode(value, reflect.ValueOf(&address).Elem(), key.Value)
		case "name":
			return o.decode(value, reflect.ValueOf(&e.Name).Elem(), key.Value)
		}
		e.settings.Content = append(e.settings.Content, key, value)
		return nil
	}
	if node.Kind != yaml.ScalarNode {
		if err := o.eachPair(node, "", take); err != nil {
			return err
		}
	}
	var query url.Values
	var err error
	if e.URL, query, err = parseURL(address); err != nil {
		return e.Errorf("%w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		value := &yaml.Node{Kind: yaml.SequenceNode, Line: node.Line}
		for _, text := range query[name] {
			value.Content = append(value.Content, textNode(text, node.Line))
		}
		if len(value.Content) == 1 {
			value = value.Content[0]
		}
		err = errors.Join(err, take(textNode(name, node.Line), value))
	}
	if e.Name == "" {
		e.Name = e.Kind()
	}
	if !validName.MatchString(e.Name) {
		return e.Errorf("name %q: use up to 64 letters, digits, dots, dashes and underscores", e.Name)
	}
	return err
}

const secretName = `(password|api_key|shared_key)=`

var (
	schemeName  = regexp.MustCompile(`^[a-z]+$`)
	placeholder = regexp.MustCompile(`%\{[^}]*\}`)
	// straySecret finds a secret that would become part of a path or of another setting, and so be printed.
	straySecret = regexp.MustCompile(`(?i)^[^?]*[&;#]` + secretName + `|\?.*[?;]` + secretName + `|` + secretName + `[^&]*&[^=&]+(&|$)`)
)

// parseURL never quotes the URL in an error, since it may hold a password.
func parseURL(text string) (*url.URL, url.Values, error) {
	if text == "" {
		return nil, nil, errors.New(`the URL is missing: an output needs "to", and an input "from"; quote one that ends in ":", as in to: "store:"`)
	}
	address, rawQuery, _ := strings.Cut(text, "?")
	// %{+YYYY} is no valid escape, and a + in a password is no space.
	rawQuery = strings.ReplaceAll(placeholder.ReplaceAllStringFunc(rawQuery, url.QueryEscape), "+", "%2B")
	query, queryErr := url.ParseQuery(rawQuery)
	scheme, rest, _ := strings.Cut(address, ":")
	scheme = strings.ToLower(scheme)
	parsed, err := parseWithHostList(address)
	switch {
	case !schemeName.MatchString(scheme):
		return nil, nil, errors.New("the URL has no scheme: write it like store:, file:events.json or redis://host:6379")
	case straySecret.MatchString(text):
		return nil, nil, fmt.Errorf("the %s URL is malformed: write its settings like ?a=1&b=2, and an & in a password as %%26", scheme)
	case queryErr == nil && (scheme == "file" || !strings.HasPrefix(rest, "//")):
		return &url.URL{Scheme: scheme, Opaque: rest}, query, nil
	case err != nil || queryErr != nil || strings.Contains(parsed.Path+parsed.Fragment, "@") || strings.Contains(strings.SplitN(rawQuery, "=", 2)[0], "@"):
		return nil, nil, fmt.Errorf(`the %s URL is malformed: check its host and port, and percent-encode / ? # and %% in a password or give it as "password"`, scheme)
	}
	return parsed, query, nil
}

var hostList = regexp.MustCompile(`^(\w+://(?:[^/]*@)?)([^/@]*,[^/@]*)(/.*)?$`)

// parseWithHostList also takes "a:9092,[::2]:9092,c" for the host, which url.Parse refuses.
func parseWithHostList(address string) (*url.URL, error) {
	parts := hostList.FindStringSubmatch(address)
	if parts == nil {
		return url.Parse(address)
	}
	parsed, err := url.Parse(parts[1] + "hosts" + parts[3])
	if err == nil {
		parsed.Host = parts[2]
	}
	return parsed, err
}
