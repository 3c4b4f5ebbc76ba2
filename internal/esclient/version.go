package esclient

import (
	"context"
	"fmt"
	"net/http"
)

// Version names the product behind a URL and its release.
type Version struct {
	OpenSearch   bool
	Major, Minor int
}

// AtLeast reports whether the release is major.minor or later.
func (v Version) AtLeast(major, minor int) bool {
	return v.Major > major || (v.Major == major && v.Minor >= minor)
}

// Version asks one node what it is.
func (c *Client) Version(ctx context.Context) (Version, error) {
	var reply struct {
		Version struct {
			Number       string `json:"number"`
			Distribution string `json:"distribution"`
		} `json:"version"`
	}
	if err := c.Do(ctx, http.MethodGet, "/", nil, &reply); err != nil {
		return Version{}, err
	}
	version := Version{OpenSearch: reply.Version.Distribution == "opensearch"}
	if _, err := fmt.Sscanf(reply.Version.Number, "%d.%d", &version.Major, &version.Minor); err != nil {
		return Version{}, fmt.Errorf("the server gives its version as %.40q: check that the URL names Elasticsearch or OpenSearch", reply.Version.Number)
	}
	return version, nil
}
