package main

import (
	"context"
	"slices"
	"time"

	"github.com/alogd/alogd/internal/config"
	"github.com/alogd/alogd/internal/esquery"
	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/sink/elastic"
	"github.com/alogd/alogd/web/api"
)

type dashboardSettings struct {
	api.Options `yaml:",inline"`
	// From is what the dashboard reads, if not the first output that can be queried.
	From config.Reference `yaml:"from"`
}

func defaultDashboard() dashboardSettings { return dashboardSettings{Options: api.DefaultOptions()} }

func canBeQueried(e config.Endpoint) bool { return e.Kind() == "store" || e.Kind() == "http" }

// dashboardSource returns the endpoint that the dashboard reads, or nil if there is none.
func (s *settings) dashboardSource() (*config.Endpoint, error) {
	from := s.Dashboard.From.Endpoint
	switch {
	case from.URL != nil && from.Kind() == "http":
		return &from, nil
	case from.URL != nil && from.Kind() != "store":
		return nil, from.Errorf("dashboard.from: %s cannot be queried: give the http:// or https:// URL of Elasticsearch, or an output's name", from.Kind())
	}
	wanted := func(e config.Endpoint) bool {
		return canBeQueried(e) && (from.Name == "" || from.URL == nil && e.Name == from.Name || from.URL != nil && e.Kind() == "store")
	}
	if at := slices.IndexFunc(s.Outputs, wanted); at >= 0 {
		return &s.Outputs[at], nil
	}
	if from.Name == "" {
		return nil, nil
	}
	var names []string
	for _, e := range s.Outputs {
		if canBeQueried(e) {
			names = append(names, e.Name)
		}
	}
	return nil, from.Errorf("dashboard.from: %q is not among the outputs that can be queried, %q: name one of those, or give the URL of Elasticsearch", from.Name, names)
}

// openCluster takes all of an output's settings, so that an output's block can be copied to dashboard.from.
func openCluster(e config.Endpoint) (*esquery.Backend, error) {
	options := elastic.DefaultOptions()
	if err := e.Decode(&options, new(batchingSettings)); err != nil {
		return nil, err
	}
	cluster, err := esquery.New(e.URL, options.Options, options.Index)
	if err != nil {
		return nil, e.Errorf("dashboard: %w", err)
	}
	return cluster, nil
}

// queryBackend returns what the dashboard reads, or nil if there is nothing to query.
func (p *process) queryBackend() (query.Backend, error) {
	source, err := p.settings.dashboardSource()
	if source == nil {
		return nil, err
	}
	if source.Kind() == "http" {
		cluster, err := openCluster(*source)
		if err != nil {
			return nil, err
		}
		p.closers = append(p.closers, cluster.Close)
		return cluster, nil
	}
	for _, output := range p.outputs {
		if backend, ok := output.Sink.(query.Backend); ok && output.Name == source.Name {
			return backend, nil
		}
	}
	return nil, nil
}

// checkDashboard checks dashboard.from, if it is set.
func (c checker) checkDashboard(ctx context.Context) error {
	source, err := c.settings.dashboardSource()
	if source == nil || source.Kind() != "http" || c.settings.Dashboard.From.Name == "" {
		return err
	}
	cluster, err := openCluster(*source)
	if err != nil {
		return err
	}
	return c.reach(ctx, "dashboard.from", cluster)
}

// watchDashboard lets the ledger see what the dashboard does: the keys of every collector, and the newest event.
func (p *process) watchDashboard(backend query.Backend) {
	from := p.settings.Dashboard.From.Endpoint
	elsewhere := from.URL != nil && from.Kind() == "http"
	p.pipeline.WatchKeys(elsewhere, func(ctx context.Context, since time.Time) (keys []pipeline.KeyUse, err error) {
		recent := query.Selection{From: since.Truncate(time.Millisecond), To: time.Now().Add(time.Minute).Truncate(time.Millisecond), Scope: query.Everything, Bots: true}
		results, err := backend.Aggregate(ctx, recent, query.Grouping{By: []string{"key_id"}, Limit: 10, Seen: true})
		if err != nil {
			return nil, err
		}
		for _, row := range results[0].Rows {
			keys = append(keys, pipeline.KeyUse{ID: row.Keys[0], Events: row.Count, LastSeen: row.Last})
		}
		return keys, nil
	})
}
