package api

import (
	"context"
	"math"
	"net/http"
	"time"

	"github.com/alogd/alogd/internal/query"
)

// exportPage is how many events an export holds in memory.
const exportPage = 10_000

// export is a download in progress.
type export struct {
	listing   query.Listing
	remaining int

	name, contentType string
	header            []byte
	appendEvent       func(dst, object []byte) []byte
}

func parseExport(rawQuery string, options Options) (*export, error) {
	r, err := parseRequest(rawQuery, options)
	if err != nil {
		return nil, err
	}
	e := &export{
		listing: query.Listing{Selection: r.explored()}, name: "events.jsonl", contentType: "application/x-ndjson",
		appendEvent: func(dst, object []byte) []byte { return append(append(dst, object...), '\n') },
	}
	if e.remaining, err = r.number("limit", 1, math.MaxInt); err != nil {
		return nil, err
	}
	format, err := choice(r, "format", "jsonl", "csv")
	if format != "csv" {
		return e, err
	}
	columns, err := newEventColumns(r.values["field"])
	if err != nil {
		return nil, err
	}
	e.name, e.contentType, e.header, e.appendEvent = "events.csv", csvType, columns.header(), columns.appendRow
	return e, nil
}

func (s *server) export(w http.ResponseWriter, r *http.Request) {
	e, err := parseExport(r.URL.RawQuery, s.options)
	var page query.Page
	if err == nil {
		page, err = s.nextPage(r.Context(), e)
	}
	if err != nil {
		s.fail(w, r, err)
		return
	}
	startDownload(w, e.name, e.contentType)
	for text := e.header; ; text = text[:0] {
		for _, object := range page.Events {
			text = e.appendEvent(text, query.Redact(object))
		}
		// The download may outlast the server's write time-out, so long as the client keeps reading.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(exportPatience))
		if _, err := w.Write(text); err != nil || page.Next == "" || e.remaining <= 0 {
			return
		}
		if page, err = s.nextPage(r.Context(), e); err != nil {
			s.logFailure(r, err)
			panic(http.ErrAbortHandler) // a proper end would pass a part off as the whole
		}
	}
}

// exportPatience is how long a client may take over one page.
const exportPatience = 5 * time.Minute

func (s *server) nextPage(ctx context.Context, e *export) (query.Page, error) {
	ctx, cancel := context.WithTimeout(ctx, s.options.QueryTimeout)
	defer cancel()
	e.listing.Limit = min(exportPage, e.remaining)
	page, err := s.backend.Events(ctx, e.listing)
	e.listing.Cursor, e.remaining = page.Next, e.remaining-len(page.Events)
	return page, err
}

func startDownload(w http.ResponseWriter, name, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
}
