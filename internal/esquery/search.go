package esquery

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/goccy/go-json"

	"github.com/alogd/alogd/internal/esclient"
)

// maxRows is how many rows one search measures. Each may take 100 KB of a node's heap, for every shard.
const maxRows = 500

// bucket is the reply to any aggregation, or one of its buckets.
type bucket struct {
	Key     any      `json:"key"`
	Count   int64    `json:"doc_count"`
	Buckets []bucket `json:"buckets"`
	// AfterKey continues a composite aggregation.
	AfterKey json.RawMessage `json:"after_key"`
	// Inner is the aggregation under a filter.
	Inner *bucket `json:"inner"`
	measures
}

type hit struct {
	Source json.RawMessage `json:"_source"`
	Sort   []any           `json:"sort"`
}

type searchReply struct {
	Status   int             `json:"status"`
	Error    *esclient.Error `json:"error"`
	TimedOut bool            `json:"timed_out"`
	Shards   struct {
		Failures []struct {
			Reason esclient.Error `json:"reason"`
		} `json:"failures"`
	} `json:"_shards"`
	Hits struct {
		Total struct {
			Value int64 `json:"value"`
		} `json:"total"`
		Hits []hit `json:"hits"`
	} `json:"hits"`
	Aggregations map[string]bucket `json:"aggregations"`
}

// search fails rather than answer from some of the shards. It uses _msearch because
// that takes the indices in its body, and a year of them would not fit a URL.
func (q *inquiry) search(ctx context.Context, indices []string, body object) (searchReply, error) {
	if len(indices) == 0 {
		return searchReply{}, ctx.Err() // to name none is to name all
	}
	header, headerErr := json.Marshal(object{"index": indices, "ignore_unavailable": true, "allow_partial_search_results": false})
	request, err := json.Marshal(body)
	if err = errors.Join(headerErr, err); err != nil {
		return searchReply{}, err
	}
	var replies struct {
		Responses []searchReply `json:"responses"`
	}
	lines := esclient.Lines(slices.Concat(header, []byte("\n"), request, []byte("\n")))
	if err := q.client.Do(ctx, http.MethodPost, "/_msearch", lines, &replies); err != nil {
		return searchReply{}, err
	}
	if len(replies.Responses) != 1 {
		return searchReply{}, errors.New("the reply holds no search result")
	}
	switch reply := replies.Responses[0]; {
	case reply.Error != nil:
		reply.Error.Status = reply.Status
		return reply, reply.Error
	case len(reply.Shards.Failures) > 0:
		return reply, &esclient.Error{Status: http.StatusServiceUnavailable, Reason: "a shard failed", CausedBy: &reply.Shards.Failures[0].Reason}
	case reply.TimedOut:
		return reply, errors.New("the cluster's own time limit ended the search: choose a shorter range")
	default:
		return reply, nil
	}
}

// question is an aggregation over the selected events of some indices.
type question struct {
	indices     []string
	aggregation object
	// rows counts towards maxRows.
	rows int
	// answer gets a zero bucket if there are no such indices.
	answer func(bucket)
}

// ask puts the questions about the same indices in one search, which selects the events once for all of them.
func (q *inquiry) ask(ctx context.Context, questions ...question) error {
	for len(questions) > 0 {
		var asked, left []question
		aggregations, rows := object{}, 0
		for _, next := range questions {
			if len(asked) > 0 && (rows+next.rows > maxRows || !slices.Equal(next.indices, asked[0].indices)) {
				left = append(left, next)
				continue
			}
			aggregations[strconv.Itoa(len(asked))] = next.aggregation
			asked, rows = append(asked, next), rows+next.rows
		}
		reply, err := q.search(ctx, asked[0].indices, object{"size": 0, "track_total_hits": false, "query": q.selected, "aggs": aggregations})
		if err != nil {
			return err
		}
		for i, answered := range asked {
			answered.answer(reply.Aggregations[strconv.Itoa(i)])
		}
		questions = left
	}
	return nil
}

// eachOf returns an aggregation with a bucket for each condition, in order.
func eachOf(conditions []object) object { return object{"filters": object{"filters": conditions}} }

// where narrows an aggregation to the events that meet a condition. Its buckets are then those of inner.
func where(condition, aggregation object) object {
	return object{"filter": condition, "aggs": object{"inner": aggregation}}
}

func (b bucket) inner() []bucket { return cmp.Or(b.Inner, new(bucket)).Buckets }
