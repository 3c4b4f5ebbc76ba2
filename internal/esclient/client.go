// Package esclient speaks HTTP and JSON to a cluster of Elasticsearch or OpenSearch nodes.
package esclient

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/alogd/alogd/internal/tlsconf"
)

const (
	// connectTimeout is short, so that a dead node leaves time for the others.
	connectTimeout = 5 * time.Second
	maxReply       = 256 << 20
)

// Options say how to reach a cluster.
type Options struct {
	// Nodes are further nodes, each a URL or a host:port that borrows the address's scheme and path.
	Nodes    []string `yaml:"nodes"`
	User     string   `yaml:"user"`
	Password string   `yaml:"password"`
	// APIKey is the encoded key, or its id:secret form.
	APIKey string           `yaml:"api_key"`
	TLS    *tlsconf.Options `yaml:"tls"`
	// Timeout bounds one request to one node.
	Timeout time.Duration `yaml:"timeout"`
}

// DefaultOptions returns the settings for a cluster without passwords.
func DefaultOptions() Options { return Options{Timeout: 90 * time.Second} }

// Client is safe for concurrent use.
type Client struct {
	http          *http.Client
	nodes         nodes
	authorization string
}

// New checks the settings without reaching the cluster. The address may list several hosts, with commas.
func New(address *url.URL, options Options) (*Client, error) {
	if options.Timeout <= 0 {
		return nil, fmt.Errorf("timeout is %v: it must be above zero", options.Timeout)
	}
	nodes, err := parseNodes(address, options.Nodes)
	if err != nil {
		return nil, err
	}
	if options.TLS != nil && !nodes.allEncrypted() {
		return nil, errors.New("tls is set, but a node's URL begins with http://: write https://")
	}
	authorization, err := authorization(address.User, options)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := options.TLS.Client()
	if err != nil {
		return nil, err
	}
	return &Client{nodes: nodes, authorization: authorization, http: &http.Client{
		Timeout: options.Timeout,
		// A redirect would turn a POST into a GET, whose 200 says nothing.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:     tlsConfig,
			TLSHandshakeTimeout: 2 * connectTimeout,
			MaxIdleConnsPerHost: 32,
			IdleConnTimeout:     50 * time.Second, // below the minute that load balancers commonly allow
			DisableCompression:  true,             // replies are small, and the node's CPU is the scarce one
		},
	}}, nil
}

func authorization(inURL *url.Userinfo, options Options) (string, error) {
	user, password := options.User, options.Password
	if user == "" {
		user = inURL.Username()
	}
	if password == "" {
		password, _ = inURL.Password()
	}
	key := strings.TrimSpace(options.APIKey)
	switch {
	case key != "" && user+password != "":
		return "", errors.New("both api_key and a user or password are set: keep one")
	case strings.Contains(key, ":"):
		return "ApiKey " + base64.StdEncoding.EncodeToString([]byte(key)), nil
	case key != "":
		return "ApiKey " + key, nil
	case user != "":
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password)), nil
	case password != "":
		return "", errors.New("password is set without a user")
	}
	return "", nil
}

// Lines is a body of newline-delimited JSON, as _bulk and _msearch take.
type Lines []byte

// Do sends a request and decodes the reply's JSON into reply, unless that is nil. The body is nil, Lines,
// or a value to encode. The path begins with a slash and may end in a query; escape names with url.PathEscape.
//
// Requests spread over the nodes. When one cannot be reached or answers 502, 503 or 504, the request goes
// to the next, so it must be safe to repeat. A reply outside 2xx is an *Error.
func (c *Client) Do(ctx context.Context, method, path string, body, reply any) error {
	content, contentType, err := encodeBody(body)
	if err != nil {
		return err
	}
	for _, node := range c.nodes.ordered() {
		var answer []byte
		answer, err = c.send(ctx, method, node.url+path, content, contentType)
		if err == nil && reply != nil {
			if err = json.Unmarshal(answer, reply); err != nil {
				err = fmt.Errorf("the reply is not Elasticsearch's JSON: %w", err)
			}
		}
		if err == nil {
			return nil
		}
		failed := ctx.Err() == nil && blamesNode(err)
		route, _, _ := strings.Cut(path, "?")
		err = fmt.Errorf("%s %s%s: %w", method, node.url, route, advise(err))
		if !failed {
			break
		}
		node.rest()
	}
	return err
}

func encodeBody(body any) (content []byte, contentType string, err error) {
	switch body := body.(type) {
	case nil:
		return nil, "", nil
	case Lines:
		return body, "application/x-ndjson", nil
	}
	content, err = json.Marshal(body)
	return content, "application/json", err
}

func (c *Client) send(ctx context.Context, method, target string, content []byte, contentType string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "alogd")
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	if c.authorization != "" {
		request.Header.Set("Authorization", c.authorization)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // always a *url.Error, which repeats the URL
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReply))
	if response.StatusCode/100 != 2 {
		return nil, parseError(response.StatusCode, answer)
	}
	if err != nil {
		return nil, fmt.Errorf("read the reply: %w", err)
	}
	return answer, nil
}

// Close closes the connections that are not in use.
func (c *Client) Close() { c.http.CloseIdleConnections() }
