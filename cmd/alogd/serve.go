package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/alogd/alogd/collector"
	"github.com/alogd/alogd/internal/accesslog"
	"github.com/alogd/alogd/web/admin"
	"github.com/alogd/alogd/web/tracker"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the collector and the dashboard, and every configured input",
		Example: "  alogd serve\n" +
			"  alogd serve --config alogd.yml\n" +
			"  alogd serve --to store: --to kafka://127.0.0.1:9092/beacons",
		Args: onlyFlags,
	}
	line := newCommandLine(cmd)
	line.override("listen", &line.settings.Listen, "`ADDRESS` for beacons; empty for none")
	line.override("access-log", &line.settings.AccessLog, "`FILE` for nginx-JSON access lines; - is standard output")
	line.addAdmin("127.0.0.1:8081")
	line.addTo()
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := line.load()
		if err != nil {
			return err
		}
		signal.Ignore(syscall.SIGPIPE) // a closed standard output must not end the collector
		return withProcess(cmd.Context(), s, "", func(p *process) error { return serve(cmd.Context(), p) })
	}
	return cmd
}

func serve(ctx context.Context, p *process) error {
	if err := p.addInputs(false); err != nil {
		return err
	}
	var adminOptions admin.Options
	if p.settings.Listen == "" {
		p.pipeline.KeepRunning()
	} else if err := p.addCollector(ctx, &adminOptions); err != nil {
		return err
	}
	if err := p.addCuration(); err != nil {
		return err
	}
	if err := p.addAdmin(ctx, adminOptions); err != nil {
		return err
	}
	return p.run(ctx)
}

// addCollector opens the beacon port, and tells the admin port of it.
func (p *process) addCollector(ctx context.Context, adminOptions *admin.Options) error {
	s := p.settings
	secure, err := s.TLS.Server()
	if err != nil {
		return err
	}
	listener, url, err := listen(ctx, s.Listen, secure, "--listen")
	if err != nil {
		return err
	}
	intake, err := p.pipeline.AddIntake("collector", url)
	if err != nil {
		return err
	}
	intake.SetLabel(string(s.Label))
	options := collector.Options{
		Parser: p.parser, Destination: intake, Limits: s.Limits.Limits,
		UntrustedProxy: intake.UntrustedProxy, Script: tracker.Script(), Log: p.log,
	}
	if s.AccessLog != "" {
		accessLog, err := accesslog.Open(s.AccessLog, p.log)
		if err != nil {
			return err
		}
		p.closers, p.reloads = append(p.closers, accessLog.Close), append(p.reloads, accessLog.Reopen)
		options.AccessLog, adminOptions.AccessLogDropped = accessLog, accessLog.Dropped
	}
	beacons := collector.New(options)
	adminOptions.Collector, adminOptions.BeaconURL = beacons.Handler(), url
	p.servers = append(p.servers, func(ctx context.Context) error { return beacons.Serve(ctx, listener, secure) })
	p.log.Info("collecting beacons", "url", url+"/t.gif")
	return nil
}

// listen also returns the listener's base URL.
func listen(ctx context.Context, address string, secure *tls.Config, flag string) (net.Listener, string, error) {
	// Idle connections are closed by time-out, so keep-alive probes would only cost system calls.
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(ctx, "tcp", address)
	if _, malformed := errors.AsType[*net.AddrError](err); malformed {
		return nil, "", fmt.Errorf("%w: write %s like 127.0.0.1:8080", err, flag)
	}
	if err != nil {
		return nil, "", fmt.Errorf("%w: choose another address with %s", err, flag)
	}
	scheme := "http://"
	if secure != nil {
		scheme = "https://"
	}
	return listener, scheme + strings.Replace(listener.Addr().String(), "[::]", "localhost", 1), nil
}
