package esclient

import (
	"context"
	"fmt"
	"net/http"
)

// Version is a release of Elasticsearch or OpenSearch. The zero Version is an unknown one.
type Version struct{ Major, Minor int }

// OpenSearch tells the products apart by their numbers, which began again at 1 when it forked from 7.10.
func (v Version) OpenSearch() bool { return v.Major >= 1 && v.Major < 5 }

// AtLeast reports whether the release is major.minor or later.
func (v Version) AtLeast(major, minor int) bool {
	return v.Major > major || (v.Major == major && v.Minor >= minor)
}

// Version returns the release of the oldest node, which decides what a cluster can do during an upgrade.
func (c *Client) Version(ctx context.Context) (oldest Version, err error) {
	var reply struct {
		Nodes map[string]struct {
			Version string `json:"version"`
		} `json:"nodes"`
	}
	err = c.Do(ctx, http.MethodGet, "/_nodes?filter_path=nodes.*.version", nil, &reply)
	if AsError(err).Status == http.StatusNotFound {
		return Version{}, fmt.Errorf("%w; check that the URL names Elasticsearch or OpenSearch, and no index", err)
	}
	if err != nil {
		return Version{}, err
	}
	for _, node := range reply.Nodes {
		var version Version
		if _, err := fmt.Sscanf(node.Version, "%d.%d", &version.Major, &version.Minor); err != nil {
			return Version{}, fmt.Errorf("a node gives its version as %.40q: %w", node.Version, err)
		}
		if oldest == (Version{}) || !version.AtLeast(oldest.Major, oldest.Minor) {
			oldest = version
		}
	}
	return oldest, nil
}
