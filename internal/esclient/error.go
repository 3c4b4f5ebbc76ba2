package esclient

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/goccy/go-json"
)

// Error is the cluster's refusal of a request, or of one item of a bulk request.
type Error struct {
	Status int `json:"-"`
	// Type is a name such as index_not_found_exception. It is empty when a proxy answered.
	Type     string `json:"type"`
	Reason   string `json:"reason"`
	CausedBy *Error `json:"caused_by"`
	// RootCause explains a search that says only "all shards failed".
	RootCause []Error `json:"root_cause"`
}

func (e *Error) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("%d %s", e.Status, http.StatusText(e.Status)))
	for cause := e; cause != nil; cause = cause.CausedBy {
		if cause.Type != "" {
			text += ": " + cause.Type
		}
		if cause.Reason != "" {
			text += fmt.Sprintf(": %.500s", cause.Reason)
		}
	}
	if len(e.RootCause) > 0 && !strings.Contains(text, fmt.Sprintf("%.500s", e.RootCause[0].Reason)) {
		text += fmt.Sprintf(": %.500s", e.RootCause[0].Reason)
	}
	return text
}

// AsError returns the refusal in err, or an empty one if there is none, so that its fields can be compared at once.
func AsError(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	return &Error{}
}

// Unreachable reports whether a request failed for want of a connection, or of time.
func Unreachable(err error) bool {
	_, failed := errors.AsType[net.Error](err)
	return failed || errors.Is(err, context.Canceled)
}

// parseError keeps nothing of a body that is not the cluster's JSON: a proxy's page may echo the request's headers.
func parseError(status int, body []byte) *Error {
	var reply struct {
		Error json.RawMessage `json:"error"`
	}
	refusal := &Error{Status: status}
	if json.Unmarshal(body, &reply) == nil && json.Unmarshal(reply.Error, &refusal.Reason) != nil {
		_ = json.Unmarshal(reply.Error, refusal) // the status is enough if it has some third form
	}
	return refusal
}

// blamesNode reports whether another node might do better.
func blamesNode(err error) bool {
	switch AsError(err).Status {
	case 0, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// advise adds the next step to the errors that a setting cures.
func advise(err error) error {
	refusal := AsError(err)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w; name the cluster's CA in tls.ca, or its certificate's host in tls.server_name", err)
	}
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%w; write the URL with http://", err)
	case refusal.Status == http.StatusUnauthorized:
		return fmt.Errorf("%w; check user and password, or api_key", err)
	case refusal.Status == http.StatusForbidden && refusal.Type != "cluster_block_exception":
		return fmt.Errorf("%w; grant the privileges listed in docs/elasticsearch.md", err)
	case refusal.Status/100 == 3:
		return fmt.Errorf("%w; use the URL that it redirects to", err)
	}
	return err
}
