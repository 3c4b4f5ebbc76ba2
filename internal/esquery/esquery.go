// Package esquery answers queries from the indices that the Elasticsearch output writes.
// It needs no scripts, and the same requests serve Elasticsearch 7-9 and OpenSearch 2-3.
package esquery

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/alogd/alogd/internal/esclient"
	"github.com/alogd/alogd/internal/query"
)

const (
	// An index is listed a moment before its shards can be searched, which happens at every midnight.
	startingAttempts = 4
	startingPause    = 250 * time.Millisecond
)

// Backend is a query.Backend. It remembers nothing of the cluster, so it sees a new index or field at once.
type Backend struct {
	client  *esclient.Client
	indices string
}

var placeholder = regexp.MustCompile(`%\{[^}]*\}`)

// New checks the settings without reaching the cluster. The index is an output's pattern, an alias or a wildcard.
func New(address *url.URL, options esclient.Options, index string) (*Backend, error) {
	if index == "" {
		return nil, errors.New("index is empty: leave it out for the default")
	}
	client, err := esclient.New(address, options)
	if err != nil {
		return nil, err
	}
	return &Backend{client: client, indices: placeholder.ReplaceAllString(index, "*")}, nil
}

// Check reports whether the cluster can be searched.
func (b *Backend) Check(ctx context.Context) error {
	_, err := b.Events(ctx, query.Listing{Selection: query.Selection{Scope: query.Everything}})
	return err
}

// Close closes the idle connections.
func (b *Backend) Close() error {
	b.client.Close()
	return nil
}

// inquiry is one call of the backend: a selection, over the indices and mappings that there are just now.
type inquiry struct {
	*catalog
	client   *esclient.Client
	pages    query.PageRules
	selected object
}

// inquire runs work, which may read the named fields beside those of the selection.
func (b *Backend) inquire(ctx context.Context, selection query.Selection, fields []string, work func(*inquiry) error) error {
	for attempt := 1; ; attempt++ {
		q, err := b.begin(ctx, selection, fields)
		if err == nil {
			err = work(q)
		}
		if attempt == startingAttempts || !mayBeStarting(err) {
			return explain(err)
		}
		select {
		case <-time.After(startingPause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// shardNotReady matches the refusals of a new shard, some of which come with a 404 or a 500.
var shardNotReady = regexp.MustCompile(`illegal_index_shard_state|no_shard_available|shard_not_found`)

func mayBeStarting(err error) bool {
	refusal := esclient.AsError(err)
	return refusal.Status == http.StatusServiceUnavailable || shardNotReady.MatchString(refusal.Error())
}

func (b *Backend) begin(ctx context.Context, selection query.Selection, fields []string) (*inquiry, error) {
	found, err := readCatalog(ctx, b.client, b.indices, append(fieldsOf(selection), fields...))
	if err != nil {
		return nil, err
	}
	q := &inquiry{catalog: found, client: b.client, pages: selection.Pages}
	return q, q.choose(ctx, selection)
}

var tooComplex = regexp.MustCompile(`too_many_(nested_)?clauses|maxClauseCount|too_complex_to_determinize|max_regex_length`)

func explain(err error) error {
	switch {
	case err == nil || errors.Is(err, query.ErrInvalid):
		return err
	case tooComplex.MatchString(err.Error()):
		return fmt.Errorf("%w: the question is too large for the cluster: use fewer or shorter words, filters and rules", query.ErrInvalid)
	default:
		return fmt.Errorf("query the cluster: %w", err)
	}
}
