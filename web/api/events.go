package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
)

func (s *server) events(ctx context.Context, r *request) (any, error) {
	listing := query.Listing{Selection: r.explored(), Cursor: r.values.Get("cursor")}
	var err error
	if listing.Limit, err = r.limit(0, defaultRows); err != nil {
		return nil, err
	}
	if listing.Count, err = r.flag("total", true); err != nil {
		return nil, err
	}
	page, err := s.backend.Events(ctx, listing)
	if err != nil {
		return nil, err
	}
	// An encoder would spell the events in its own way.
	body := []byte{'{'}
	if listing.Count {
		body = fmt.Appendf(body, `"total":%d,`, page.Total)
	}
	if page.Next != "" {
		body = fmt.Appendf(body, `"next":"%s",`, event.AppendEscaped(nil, []byte(page.Next)))
	}
	body = append(body, `"events":[`...)
	for i, object := range page.Events {
		if i > 0 {
			body = append(body, ',')
		}
		body = append(body, query.Redact(object)...)
	}
	return encoded(append(body, "]}\n"...)), nil
}

// encoded is an answer that is already JSON.
type encoded []byte

func (e encoded) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(e) // nothing more can be told to a client that went away
}
