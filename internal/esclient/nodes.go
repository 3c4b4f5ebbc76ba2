package esclient

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// restTime is how long a node that failed is tried only after the others.
const restTime = 30 * time.Second

type node struct {
	url       string // without credentials or a final slash
	restUntil atomic.Pointer[time.Time]
}

func (n *node) rest() {
	until := time.Now().Add(restTime)
	n.restUntil.Store(&until)
}

func (n *node) resting() bool {
	until := n.restUntil.Load()
	return until != nil && time.Now().Before(*until)
}

type nodes []*node

func parseNodes(address *url.URL, more []string) (nodes, error) {
	var parsed nodes
	for position, text := range append(strings.Split(address.Host, ","), more...) {
		if !strings.Contains(text, "://") {
			text = address.Scheme + "://" + text + address.EscapedPath()
		}
		base, err := parseNode(text)
		if err != nil {
			return nil, fmt.Errorf("node %d: %w", position+1, err) // not its text, which may hold a password
		}
		parsed = append(parsed, &node{url: base})
	}
	return parsed, nil
}

func parseNode(text string) (string, error) {
	parsed, err := url.Parse(text)
	switch {
	case err != nil || parsed.Hostname() == "" || (parsed.Scheme != "http" && parsed.Scheme != "https"):
		return "", errors.New("write it like http://host:9200 or https://host:9200")
	case parsed.User != nil || parsed.RawQuery != "":
		return "", errors.New("all nodes share one user, password and settings: give them once, outside nodes")
	}
	return parsed.Scheme + "://" + parsed.Host + strings.TrimRight(parsed.EscapedPath(), "/"), nil
}

func (n nodes) allEncrypted() bool {
	return !slices.ContainsFunc(n, func(n *node) bool { return strings.HasPrefix(n.url, "http://") })
}

// ordered returns every node, in the order to try them.
func (n nodes) ordered() []*node {
	var ready, resting []*node
	for _, node := range n {
		if node.resting() {
			resting = append(resting, node)
		} else {
			ready = append(ready, node)
		}
	}
	// In strict turns, a caller that alternates small and large requests would load every other node.
	rand.Shuffle(len(ready), func(i, j int) { ready[i], ready[j] = ready[j], ready[i] })
	return append(ready, resting...)
}
