package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/sink"
)

const checkTimeout = 15 * time.Second

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the configuration and routes, reach every broker and output, and name each fix",
		Args:  onlyFlags,
	}
	line := newCommandLine(cmd)
	line.override("listen", &line.settings.Listen, "`ADDRESS` for beacons; empty for none")
	line.addAdmin("")
	line.addFrom()
	line.addTo()
	offline := cmd.Flags().Bool("offline", false, "validate only, and reach nothing")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := line.load()
		if err != nil {
			return err
		}
		scratch, err := os.MkdirTemp("", "alogd-check-")
		if err != nil {
			return err
		}
		c := checker{settings: s, offline: *offline, scratch: scratch, out: cmd.OutOrStdout(), log: slog.New(remarks{out: cmd.ErrOrStderr()})}
		if err := errors.Join(c.checkAll(cmd.Context()), os.RemoveAll(scratch)); err != nil {
			return err
		}
		fmt.Fprintln(c.out, "the configuration is valid")
		return nil
	}
	return cmd
}

// checker changes nothing in the data folder and takes no port, so that it can run beside the process it checks for.
type checker struct {
	settings *settings
	offline  bool
	// scratch stands in for the data folder.
	scratch string
	out     io.Writer
	log     *slog.Logger
}

// checkAll goes on after a fault, so that one run names them all. Only what every output depends on ends it early.
func (c checker) checkAll(ctx context.Context) error {
	s := c.settings
	plans, err := planInputs(s)
	if err == nil && len(s.Curate.Rules) > 0 {
		_, _, err = s.curation()
	}
	if err != nil {
		return err
	}
	_, routesErr := loadRoutes(s, func(warning string) { c.log.Warn(warning) })
	return errors.Join(c.checkPorts(), routesErr, c.checkInputs(ctx, plans), c.checkOutputs(ctx), c.checkDashboard(ctx), c.checkProxy())
}

func (c checker) checkPorts() error {
	s := c.settings
	_, tlsErr := s.TLS.Server()
	_, adminTLSErr := s.AdminTLS.Server()
	listen, listenErr := c.resolve("listen", s.Listen)
	admin, adminErr := c.resolve("admin", s.Admin)
	if admin != nil {
		adminErr = s.Auth.CheckAddress(admin)
	}
	if listen != nil && admin != nil && listen.Port != 0 && listen.String() == admin.String() {
		listenErr = fmt.Errorf("listen and admin are both %s: give each its own port", listen)
	}
	return errors.Join(tlsErr, adminTLSErr, listenErr, adminErr)
}

// resolve returns nil if there is no address, or if it would take a name server while offline.
func (c checker) resolve(setting, address string) (*net.TCPAddr, error) {
	host, _, err := net.SplitHostPort(address)
	if address == "" || err == nil && c.offline && host != "" && net.ParseIP(host) == nil {
		return nil, nil
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: write it like 127.0.0.1:8080", setting, err)
	}
	return resolved, nil
}

func (c checker) checkInputs(ctx context.Context, plans []inputPlan) error {
	parser, err := c.settings.newParser(nil)
	if err != nil {
		return err
	}
	for _, plan := range plans {
		if plan.checkListener != nil {
			if fault := plan.checkListener(); fault != nil {
				err = errors.Join(err, plan.endpoint.Errorf("input %s: %w", plan.name, fault))
			}
			continue
		}
		opened, openErr := plan.open(inputPlace{folder: c.scratch, parser: parser, log: c.log.With("input", plan.name)})
		if err = errors.Join(err, openErr); openErr == nil {
			err = errors.Join(err, c.reach(ctx, "input "+plan.name, opened))
		}
	}
	return err
}

func (c checker) checkOutputs(ctx context.Context) (err error) {
	store := &heldStore{data: c.scratch, log: c.log}
	named := map[string]bool{}
	for _, endpoint := range c.settings.Outputs {
		if named[endpoint.Name] {
			err = errors.Join(err, endpoint.Errorf("two outputs are named %q: give one another name", endpoint.Name))
			continue
		}
		named[endpoint.Name] = true
		output, openErr := newOutput(endpoint, c.settings, store.forOutput, c.log)
		if err = errors.Join(err, openErr); openErr == nil {
			err = errors.Join(err, c.reach(ctx, "output "+output.Name, output.Sink))
		}
	}
	return err
}

func (c checker) reach(ctx context.Context, what string, backend io.Closer) error {
	defer backend.Close()
	reachable, ok := backend.(sink.Checker)
	if !ok || c.offline {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if err := reachable.Check(ctx); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	fmt.Fprintln(c.out, what, "answers")
	return nil
}

// checkProxy holds the proxy that the collector last noticed against these settings. Only traffic can show one.
func (c checker) checkProxy() error {
	proxy := pipeline.NoticedProxy(c.settings.Data)
	if proxy == nil || c.offline {
		return nil
	}
	address, _ := netip.ParseAddr(proxy.Address)
	for _, network := range c.settings.Beacons.TrustedProxies {
		if network.Contains(address) {
			return nil
		}
	}
	problem := proxy.Problem()
	return errors.New(problem.Message + " " + problem.Fix)
}

// remarks is a log that prints what backends warn of as plain lines, under the name of their input or output.
type remarks struct {
	out     io.Writer
	subject string
}

func (remarks) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (r remarks) WithGroup(string) slog.Handler                  { return r }

func (r remarks) WithAttrs(attrs []slog.Attr) slog.Handler {
	if r.subject == "" && len(attrs) > 0 {
		r.subject = fmt.Sprintf("%s %s: ", attrs[0].Key, attrs[0].Value)
	}
	return r
}

func (r remarks) Handle(_ context.Context, record slog.Record) error {
	line := "alogd: warning: " + r.subject + record.Message
	for attr := range record.Attrs {
		line += " " + attr.String()
	}
	_, err := fmt.Fprintln(r.out, line)
	return err
}
