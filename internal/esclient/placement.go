package esclient

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
)

// The index settings that decide which nodes may hold a shard. RequireSetting is followed by a node attribute's name.
const (
	RequireSetting       = "index.routing.allocation.require."
	ShardsPerNodeSetting = "index.routing.allocation.total_shards_per_node"
)

// CheckPlacement returns an error if an index with these flat settings would have shards that no node may take.
// The cluster itself accepts such settings, and leaves the shards unassigned.
func (c *Client) CheckPlacement(ctx context.Context, settings map[string]string) error {
	required := map[string]string{}
	for name, value := range settings {
		// Names such as _ip and _tier are no attributes.
		if attribute, ok := strings.CutPrefix(name, RequireSetting); ok && value != "" && !strings.HasPrefix(attribute, "_") {
			required[attribute] = value
		}
	}
	perNode, _ := strconv.Atoi(settings[ShardsPerNodeSetting])
	if len(required) == 0 && perNode <= 0 {
		return nil
	}
	nodes, err := c.countDataNodes(ctx, required)
	if err != nil {
		return err
	}
	if nodes == 0 {
		var attributes []string
		for name, value := range required {
			attributes = append(attributes, "node.attr."+name+": "+value)
		}
		slices.Sort(attributes)
		return fmt.Errorf("no data node has %q: put that in the configuration of the nodes that are to hold the index", strings.Join(attributes, ", "))
	}
	primaries, _ := strconv.Atoi(settings["index.number_of_shards"])
	if shards := primaries * copies(settings, nodes); perNode > 0 && shards > perNode*nodes {
		return fmt.Errorf("total_shards_per_node is %d, which leaves %d of %d shards, replicas included, unassigned on %d eligible nodes: set it to at least %d",
			perNode, shards-perNode*nodes, shards, nodes, (shards+nodes-1)/nodes)
	}
	return nil
}

// copies returns how many copies of each shard the nodes would hold. A node takes one at most.
func copies(settings map[string]string, nodes int) int {
	replicas := settings["index.number_of_replicas"]
	if _, most, expands := strings.Cut(settings["index.auto_expand_replicas"], "-"); expands {
		replicas = most
	}
	if count, err := strconv.Atoi(replicas); err == nil {
		return min(1+count, nodes)
	}
	return nodes // "0-all"
}

func (c *Client) countDataNodes(ctx context.Context, required map[string]string) (count int, err error) {
	var reply struct {
		Nodes map[string]struct {
			Roles      []string          `json:"roles"`
			Attributes map[string]string `json:"attributes"`
		} `json:"nodes"`
	}
	err = c.Do(ctx, http.MethodGet, "/_nodes?filter_path=nodes.*.roles,nodes.*.attributes", nil, &reply)
	for _, node := range reply.Nodes {
		eligible := slices.ContainsFunc(node.Roles, func(role string) bool { return strings.HasPrefix(role, "data") })
		for name, wildcard := range required {
			matches, _ := path.Match(wildcard, node.Attributes[name])
			eligible = eligible && matches
		}
		if eligible {
			count++
		}
	}
	return count, err
}
