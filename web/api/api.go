// Package api serves the JSON query API that docs/openapi.yaml describes, over any query.Backend.
package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"
	_ "time/tzdata" // the tz parameter must work on a machine without zone files

	"github.com/go-chi/chi/v5"
	"github.com/goccy/go-json"

	"github.com/alogd/alogd/internal/query"
)

// Options are the API's settings. A zero field means its default.
type Options struct {
	// QueryTimeout limits each request, and each page of an export.
	QueryTimeout time.Duration `yaml:"query_timeout"`
	// MaxRows is the largest limit that a request may ask for.
	MaxRows int `yaml:"max_rows"`
	// PageRules apply to every request, after the request's own.
	PageRules query.PageRules `yaml:"page_rules"`

	// Zone is the time zone of a request that names none. The default is UTC.
	Zone *time.Location `yaml:"-"`
	// Log receives the failures of the backend.
	Log *slog.Logger `yaml:"-"`
}

// DefaultOptions returns the default settings.
func DefaultOptions() Options { return Options{QueryTimeout: 30 * time.Second, MaxRows: 10_000} }

type server struct {
	backend query.Backend
	options Options
}

// New returns the API's routes, to be mounted under /api behind authentication.
func New(backend query.Backend, options Options) http.Handler {
	defaults := DefaultOptions()
	options.QueryTimeout = cmp.Or(options.QueryTimeout, defaults.QueryTimeout)
	options.MaxRows = cmp.Or(options.MaxRows, defaults.MaxRows)
	options.Zone = cmp.Or(options.Zone, time.UTC)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &server{backend, options}

	router := chi.NewRouter()
	router.Use(privateHeaders)
	for path, answer := range map[string]answerer{
		"/overview":      s.overview,
		"/summary":       s.summary,
		"/live":          s.live,
		"/series":        s.series,
		"/breakdown":     s.breakdown,
		"/sites":         s.sites,
		"/performance":   s.performance,
		"/timings":       s.timings,
		"/errors":        s.errorGroups,
		"/custom-events": s.customEvents,
		"/events":        s.events,
		"/fields":        s.fields,
		"/values":        s.values,
	} {
		router.Get(path, s.serve(answer))
	}
	router.Get("/export", s.export)
	router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		writeError(w, http.StatusNotFound, fmt.Sprintf("%.80q is not part of the API: see docs/api.md", r.URL.Path))
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Allow", http.MethodGet)
		writeError(w, http.StatusMethodNotAllowed, "the query API only reads: use GET")
	})
	return router
}

func privateHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(w, r)
	})
}

// answerer returns a value to send as JSON, or an http.Handler that sends the answer itself.
type answerer func(context.Context, *request) (any, error)

func (s *server) serve(answer answerer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		parsed, err := parseRequest(r.URL.RawQuery, s.options)
		if err != nil {
			s.fail(w, r, err)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), s.options.QueryTimeout)
		defer cancel()
		body, err := answer(ctx, parsed)
		if err != nil {
			s.fail(w, r, err)
		} else if handler, ok := body.(http.Handler); ok {
			handler.ServeHTTP(w, r)
		} else {
			writeJSON(w, http.StatusOK, body)
		}
	}
}

// badRequest is an error in the parameters.
type badRequest struct{ error }

func badRequestf(format string, arguments ...any) error {
	return badRequest{fmt.Errorf(format, arguments...)}
}

func (s *server) fail(w http.ResponseWriter, r *http.Request, err error) {
	switch {
	case errors.As(err, new(badRequest)) || errors.Is(err, query.ErrInvalid):
		writeError(w, http.StatusBadRequest, err.Error())
	case errors.Is(err, context.DeadlineExceeded):
		writeError(w, http.StatusGatewayTimeout,
			fmt.Sprintf("the query took longer than %v: choose a shorter range, or raise query_timeout", s.options.QueryTimeout))
	default:
		s.logFailure(r, err)
		writeError(w, http.StatusServiceUnavailable, err.Error())
	}
}

func (s *server) logFailure(r *http.Request, err error) {
	if r.Context().Err() == nil { // a client that went away is no failure
		s.options.Log.Error("query failed", "path", r.URL.Path, "error", err)
	}
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, map[string]string{"error": message})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	encoded, err := json.Marshal(body)
	if err != nil {
		writeError(w, http.StatusInternalServerError, "encode the answer: "+err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(encoded, '\n')) // nothing more can be told to a client that went away
}
