package control

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/goccy/go-json"

	"github.com/alogd/alogd/internal/datadir"
	"github.com/alogd/alogd/internal/pipeline"
)

// ledgerTimeout is only ever used up by a holder that is frozen.
const ledgerTimeout = 10 * time.Second

var errNotOffered = errors.New("the alogd that holds it does not offer that just now")

// Client talks to the holder of one data folder.
type Client struct {
	path string
	http http.Client
}

// NewClient returns a client for the folder at path.
func NewClient(path string) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return datadir.Dial(ctx, path) }
	return &Client{path: path, http: http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}}
}

// Ledger returns the folder's ledger.
func (c *Client) Ledger(ctx context.Context) (ledger pipeline.Ledger, err error) {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	err = c.callJSON(ctx, "/ledger", nil, &ledger)
	return ledger, err
}

// ListDeadLetters writes the dead letters as JSON lines.
func (c *Client) ListDeadLetters(ctx context.Context, owner pipeline.Owner, w io.Writer) error {
	return c.call(ctx, "/dead?"+ownerQuery(owner), nil, w)
}

// Reasons is Pipeline.Reasons.
func (c *Client) Reasons(ctx context.Context, owner pipeline.Owner) (reasons []pipeline.Reason, err error) {
	err = c.callJSON(ctx, "/reasons?"+ownerQuery(owner), nil, &reasons)
	return reasons, err
}

// Discard is Pipeline.Discard.
func (c *Client) Discard(ctx context.Context, owner pipeline.Owner) (count int64, err error) {
	err = c.callJSON(ctx, "/discard?"+ownerQuery(owner), nil, &count)
	return count, err
}

func ownerQuery(owner pipeline.Owner) string {
	return url.Values{"input": {owner.Input}, "output": {owner.Output}}.Encode()
}

// Replay is Pipeline.Replay.
func (c *Client) Replay(ctx context.Context, from, into string) (moved int64, err error) {
	err = c.callJSON(ctx, "/replay?"+url.Values{"from": {from}, "into": {into}}.Encode(), nil, &moved)
	return moved, err
}

func (c *Client) callJSON(ctx context.Context, path string, body []byte, reply any) error {
	var encoded bytes.Buffer
	if err := c.call(ctx, path, body, &encoded); err != nil {
		return err
	}
	return json.Unmarshal(encoded.Bytes(), reply)
}

func (c *Client) call(ctx context.Context, path string, body []byte, reply io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://alogd"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("reach the alogd that holds %s: %w; if it is starting or stopping, try again", c.path, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %w", c.path, errNotOffered)
	}
	if _, err = io.Copy(reply, response.Body); err != nil {
		return fmt.Errorf("read the answer of the alogd that holds %s: %w", c.path, err)
	}
	if message, _ := strconv.Unquote(response.Trailer.Get(errorTrailer)); message != "" {
		return errors.New(message)
	}
	return nil
}
