package main

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/alogd/alogd/internal/httpserve"
	"github.com/alogd/alogd/web/admin"
	"github.com/alogd/alogd/web/api"
	"github.com/alogd/alogd/web/dashboard"
)

// addAdmin opens the admin port, if one is configured. options holds what the collector adds to it.
func (p *process) addAdmin(ctx context.Context, options admin.Options) error {
	s := p.settings
	if s.Admin == "" {
		return nil
	}
	secure, err := s.AdminTLS.Server()
	if err != nil {
		return err
	}
	if options.Queries, err = p.queryAPI(); err != nil {
		return err
	}
	options.DashboardOutput = s.dashboardOutput()
	listener, url, err := listen(ctx, s.Admin, secure, "--admin")
	if err != nil {
		return err
	}
	if err := s.Auth.CheckAddress(listener.Addr()); err != nil {
		return errors.Join(err, listener.Close())
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	if s.PublicURL != "" {
		options.BeaconURL = strings.TrimSuffix(s.PublicURL, "/")
	}
	if sites := s.Beacons.Sites; len(sites) > 0 && !slices.Contains(sites, "demo") {
		options.Collector = nil // the demo page's beacons would be refused, so it is not offered
	}
	options.Auth, options.Pipeline, options.Dashboard = s.Auth, p.pipeline, dashboard.Handler()
	options.Version, options.KeyID, options.Zone = version(), p.parser.KeyID(), s.Timezone.Location
	server := httpserve.New(admin.New(options), p.log)
	p.servers = append(p.servers, func(ctx context.Context) error { return httpserve.Run(ctx, server, listener) })
	p.log.Info("serving the dashboard", "url", url+"/")
	return nil
}

// queryAPI returns nil if there is nothing to query.
func (p *process) queryAPI() (http.Handler, error) {
	backend, err := p.queryBackend()
	if backend == nil {
		return nil, err
	}
	p.watchDashboard(backend)
	options := p.settings.Dashboard.Options
	options.Zone, options.Log = p.settings.Timezone.Location, p.log
	return api.New(backend, options), nil
}

// dashboardOutput names the output that the dashboard reads, or is empty if it reads none directly.
func (s *settings) dashboardOutput() string {
	source, _ := s.dashboardSource()
	for i := range s.Outputs {
		if source == &s.Outputs[i] {
			return source.Name
		}
	}
	return ""
}
