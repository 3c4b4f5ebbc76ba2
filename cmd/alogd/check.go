package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/sink/file"
)

const checkTimeout = 15 * time.Second

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the configuration and reach every broker and output",
		Args:  cobra.NoArgs,
	}
	line := newCommandLine(cmd)
	line.addFrom()
	line.addTo()
	offline := cmd.Flags().Bool("offline", false, "validate only, and reach nothing")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := line.load()
		if err != nil {
			return err
		}
		c := checker{settings: s, offline: *offline, out: cmd.OutOrStdout(), log: slog.New(slog.DiscardHandler)}
		_, tlsErr := s.TLS.Server()
		_, adminTLSErr := s.AdminTLS.Server()
		if err := errors.Join(tlsErr, adminTLSErr, c.checkInputs(cmd.Context()), c.checkOutputs(cmd.Context())); err != nil {
			return err
		}
		fmt.Fprintln(c.out, "the configuration is valid")
		return nil
	}
	return cmd
}

// checker leaves the data folder and the ports alone, so that it can run beside the process it checks for.
type checker struct {
	settings *settings
	offline  bool
	out      io.Writer
	log      *slog.Logger
}

func (c checker) checkInputs(ctx context.Context) error {
	parser, err := c.settings.newParser(nil)
	if err != nil {
		return err
	}
	plans, err := planInputs(c.settings)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "alogd-check-")
	if err != nil {
		return err
	}
	for _, plan := range plans {
		if !plan.replayable {
			continue // it would take the port
		}
		opened, openErr := plan.open(inputPlace{folder: scratch, parser: parser, log: c.log})
		if err = errors.Join(err, openErr); openErr == nil {
			err = errors.Join(err, c.reach(ctx, "input "+plan.name, opened))
		}
	}
	return errors.Join(err, os.RemoveAll(scratch))
}

func (c checker) checkOutputs(ctx context.Context) (err error) {
	leaveStoreClosed := func(storeSettings) (sink.Sink, error) { return file.NewStream(io.Discard), nil }
	named := map[string]bool{}
	for _, endpoint := range c.settings.Outputs {
		if named[endpoint.Name] {
			err = errors.Join(err, endpoint.Errorf("two outputs are named %q: give one another name", endpoint.Name))
		}
		named[endpoint.Name] = true
		output, openErr := newOutput(endpoint, c.settings, leaveStoreClosed, c.log)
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
