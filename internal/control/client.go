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
	"strings"

	"github.com/goccy/go-json"

	"github.com/alogd/alogd/internal/datadir"
	"github.com/alogd/alogd/internal/pipeline"
)

var errNotOffered = errors.New("its holder does not offer that")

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
	err = c.callJSON(ctx, "/ledger", nil, &ledger)
	return ledger, err
}

// ListDeadLetters writes the dead letters as JSON lines.
func (c *Client) ListDeadLetters(ctx context.Context, w io.Writer) error {
	return c.call(ctx, "/dead", nil, w)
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
		return fmt.Errorf("reach the alogd that holds %s: %w", c.path, errors.Unwrap(err))
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		_, err = io.Copy(reply, response.Body)
		return err
	case http.StatusNotFound:
		return fmt.Errorf("%s: %w", c.path, errNotOffered)
	}
	message, _ := io.ReadAll(response.Body) // whatever came of it
	return errors.New(strings.TrimSpace(string(message)))
}
