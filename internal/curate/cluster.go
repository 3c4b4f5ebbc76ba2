package curate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/alogd/alogd/internal/esclient"
)

// quickTimeout bounds every request but a merge, for which the client's own time-out may be hours.
const quickTimeout = 2 * time.Minute

// cluster changes indices by exact name only: some servers would let a wildcard delete everything.
type cluster struct{ client *esclient.Client }

type index struct {
	Name   string `json:"index"`
	Status string `json:"status"`
}

const statusOpen, statusClosed, statusDeleted = "open", "close", "deleted"

func (c cluster) do(ctx context.Context, method, path string, body, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, quickTimeout)
	defer cancel()
	return c.client.Do(ctx, method, path, body, reply)
}

// list finds closed indices too, but no hidden ones. Asking by prefix suits a user whose privileges end there.
func (c cluster) list(ctx context.Context, prefixes []string) (indices []*index, err error) {
	var wildcards []string
	for _, prefix := range prefixes {
		wildcards = append(wildcards, url.PathEscape(prefix)+"*")
	}
	path := "/_cat/indices/" + strings.Join(wildcards, ",") + "?format=json&h=index,status&s=index&expand_wildcards=open,closed"
	err = c.do(ctx, http.MethodGet, path, nil, &indices)
	return indices, err
}

// take takes a step if the index still needs it, and notes the index's new status for the steps that follow.
func (c cluster) take(ctx context.Context, step Step, target *index, dryRun bool) (taken bool, err error) {
	if target.Status == statusDeleted {
		return false, nil
	}
	path := "/" + url.PathEscape(step.Index)
	switch step.rule.Action {
	case Delete:
		taken, target.Status = true, statusDeleted
		if !dryRun {
			err = c.change(ctx, http.MethodDelete, path, nil)
		}
	case Close:
		taken, target.Status = target.Status == statusOpen, statusClosed
		if taken && !dryRun {
			err = c.close(ctx, path)
		}
	case Optimize:
		if target.Status == statusOpen {
			taken, err = c.optimize(ctx, path, step.rule.segments, dryRun)
		}
	case Allocate:
		taken, err = c.allocate(ctx, step, path, dryRun)
	}
	// Another process with the same policy got there first.
	if refusal := esclient.AsError(err).Type; refusal == "index_not_found_exception" || refusal == "index_closed_exception" {
		return false, nil
	}
	return taken && err == nil, err
}

var errUnconfirmed = errors.New("the cluster did not confirm it: look at its health, and run this again")

func (c cluster) change(ctx context.Context, method, path string, body any) error {
	var reply struct {
		Acknowledged bool `json:"acknowledged"`
	}
	err := c.do(ctx, method, path, body, &reply)
	if err == nil && !reply.Acknowledged {
		return errUnconfirmed
	}
	return err
}

// close asks twice if need be: a close that overlaps another process's is not confirmed.
func (c cluster) close(ctx context.Context, path string) error {
	err := c.change(ctx, http.MethodPost, path+"/_close", nil)
	if errors.Is(err, errUnconfirmed) {
		return c.change(ctx, http.MethodPost, path+"/_close", nil)
	}
	return err
}

func (c cluster) optimize(ctx context.Context, path string, segments int, dryRun bool) (needed bool, err error) {
	most, err := c.mostSegments(ctx, path)
	if needed = most > segments; !needed || dryRun {
		return needed, err
	}
	var reply struct {
		Shards struct {
			Failed int `json:"failed"`
		} `json:"_shards"`
	}
	if err := c.client.Do(ctx, http.MethodPost, fmt.Sprintf("%s/_forcemerge?max_num_segments=%d", path, segments), nil, &reply); err != nil {
		return true, err
	}
	// Until a refresh, searches hold on to the old segments and their disk space.
	if err := c.do(ctx, http.MethodPost, path+"/_refresh", nil, nil); err != nil || reply.Shards.Failed == 0 {
		return true, err
	}
	return true, fmt.Errorf("%d shards were not merged: the cluster's log says why", reply.Shards.Failed)
}

// mostSegments returns the number of segments in the shard that has the most.
func (c cluster) mostSegments(ctx context.Context, path string) (most int, err error) {
	var reply struct {
		Indices map[string]struct {
			Shards map[string][]struct {
				Committed int `json:"num_committed_segments"`
				Searched  int `json:"num_search_segments"`
			} `json:"shards"`
		} `json:"indices"`
	}
	err = c.do(ctx, http.MethodGet, path+"/_segments?filter_path=indices.*.shards.*.num_*", nil, &reply)
	for _, index := range reply.Indices {
		for _, copies := range index.Shards {
			for _, shard := range copies {
				most = max(most, shard.Committed, shard.Searched)
			}
		}
	}
	return most, err
}

// allocate only asks for the move. The cluster makes it in its own time, and the index stays searchable.
func (c cluster) allocate(ctx context.Context, step Step, path string, dryRun bool) (needed bool, err error) {
	var reply map[string]struct {
		Settings map[string]string `json:"settings"`
	}
	const placement = "index.number_of_*,index.auto_expand_replicas,index.routing.allocation.*"
	if err := c.do(ctx, http.MethodGet, path+"/_settings/"+placement+"?flat_settings=true", nil, &reply); err != nil {
		return false, err
	}
	settings, setting := reply[step.Index].Settings, esclient.RequireSetting+step.rule.attribute
	if settings == nil || settings[setting] == step.rule.value {
		return false, nil
	}
	settings[setting] = step.rule.value
	if err := c.client.CheckPlacement(ctx, settings); err != nil || dryRun {
		return true, err
	}
	return true, c.change(ctx, http.MethodPut, path+"/_settings", map[string]string{setting: step.rule.value})
}
