// Package admin is the private port: the dashboard, the query API, the ledger, metrics and health.
package admin

import (
	"io"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/goccy/go-json"

	"github.com/alogd/alogd/internal/pipeline"
)

// Pipeline is what the admin port shows of the process.
type Pipeline interface {
	Ledger() pipeline.Ledger
	Ready() error
}

// Options are what the admin port is made of. A nil handler is left out.
type Options struct {
	Auth     Auth
	Pipeline Pipeline
	// Queries serves the query API below /api.
	Queries   http.Handler
	Dashboard http.Handler
	// DashboardOutput names the output that Queries reads. It is empty if any output may feed that.
	DashboardOutput string
	// Collector takes the demo page's beacons, and BeaconURL is where real pages reach it.
	Collector http.Handler
	BeaconURL string
	// AccessLogDropped counts the access lines that were not written.
	AccessLogDropped func() int64

	Version, KeyID string
	Zone           *time.Location
}

// Status is the reply of /api/status.
type Status struct {
	Version   string    `json:"version"`
	KeyID     string    `json:"key_id"`
	StartedAt time.Time `json:"started_at"`
	pipeline.Ledger
	// DashboardBehind is Behind without the outputs that the dashboard does not read.
	DashboardBehind  bool  `json:"dashboard_behind"`
	AccessLogDropped int64 `json:"access_log_dropped"`
}

// New returns the admin port's handler.
func New(o Options) http.Handler {
	startedAt := time.Now().UTC()
	status := func() Status {
		s := Status{Version: o.Version, KeyID: o.KeyID, StartedAt: startedAt, Ledger: o.Pipeline.Ledger()}
		s.DashboardBehind = s.BehindAt(o.DashboardOutput)
		if o.AccessLogDropped != nil {
			s.AccessLogDropped = o.AccessLogDropped()
		}
		return s
	}
	gate := newGate(o.Auth)
	router := chi.NewRouter()
	router.Use(securityHeaders)
	// Probes come under any host name, and learn nothing.
	router.Get("/healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	router.Get("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if o.Pipeline.Ready() != nil {
			http.Error(w, "new events cannot be stored; alogd status says why", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	router.Group(func(local chi.Router) {
		local.Use(gate.checkHostAndOrigin)
		local.Get("/api/session", gate.showSession)
		local.Post("/api/session", gate.signIn)
		local.Delete("/api/session", gate.signOut)
		if o.Dashboard != nil {
			local.Handle("/*", o.Dashboard)
		}
		private := local.With(gate.requireCredentials)
		private.Handle("/metrics", metricsHandler(status))
		private.Get("/api/status", func(w http.ResponseWriter, _ *http.Request) { sendJSON(w, http.StatusOK, status()) })
		private.Get("/api/setup", o.showSetup)
		private.Mount("/api", o.queries())
		if o.Collector != nil {
			private.With(forgetCookies).Mount("/api/demo", o.Collector)
		}
	})
	return router
}

func (o Options) showSetup(w http.ResponseWriter, _ *http.Request) {
	sendJSON(w, http.StatusOK, map[string]any{
		"beacon_url": o.BeaconURL, "version": o.Version, "timezone": o.Zone.String(), "queries": o.Queries != nil,
		"demo": o.Collector != nil,
	})
}

func (o Options) queries() http.Handler {
	if o.Queries != nil {
		return o.Queries
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		sendError(w, http.StatusNotImplemented, "no output can be queried: add store: or Elasticsearch as an output, or name one under dashboard.from")
	})
}

// forgetCookies keeps the session out of the demo page's events.
func forgetCookies(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Cookie")
		next.ServeHTTP(w, r)
	})
}

// contentPolicy allows our own files only. With Trusted Types the browser also refuses to turn any string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"frame-ancestors 'none'; base-uri 'none'; form-action 'self'; require-trusted-types-for 'script'"

func securityHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		next.ServeHTTP(w, r)
	})
}

func sendJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}

func sendError(w http.ResponseWriter, status int, message string) {
	sendJSON(w, status, map[string]string{"error": message})
}
