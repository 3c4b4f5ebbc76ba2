package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/alogd/alogd/internal/filter"
	"github.com/alogd/alogd/internal/route"
)

func routeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "route --routes FILE TAG",
		Short: "Print the outputs that a tag reaches, one a line",
		Long: "Print the outputs that a tag reaches, one a line. The tag may end in a label, as system.error@count_1h does.\n\n" +
			"With --config, the routes are also checked against its outputs and inputs.",
		Example: "  alogd route --routes routes.conf web.pageview\n  alogd route --routes routes.conf --explain system.error@count_1h",
		Args:    cobra.ExactArgs(1),
	}
	line := newCommandLine(cmd)
	line.override("routes", &line.settings.Routes, "routes `FILE`")
	explain := cmd.Flags().Bool("explain", false, "first print each rule on the way, with its file and line")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tag, label, err := route.ParseTag(args[0])
		if err != nil {
			return err
		}
		table, err := routesToShow(line, func(warning string) { fmt.Fprintln(cmd.ErrOrStderr(), "alogd: warning:", warning) })
		if err != nil {
			return err
		}
		way := table.Follow(tag, label)
		if *explain {
			for _, step := range way.Explain() {
				fmt.Fprintln(cmd.OutOrStdout(), step)
			}
		}
		for _, output := range way.Outputs {
			fmt.Fprintln(cmd.OutOrStdout(), table.Outputs()[output])
		}
		if way.Unmatched != nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "unmatched, and so set aside: %v\n", way.Unmatched)
		} else if len(way.Outputs) == 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "dropped")
		}
		return nil
	}
	return cmd
}

func routesToShow(line *commandLine, warn func(string)) (*route.Table, error) {
	s, err := line.load()
	switch {
	case err != nil:
		return nil, err
	case s.Routes == "":
		return nil, errors.New("without routes, every event goes to every output: name a file with --routes")
	case line.configPath == "":
		return readRoutes(s.Routes, warn)
	}
	return loadRoutes(s, warn)
}

func readRoutes(path string, warn func(string)) (*route.Table, error) {
	table, err := route.Load(path)
	if err != nil {
		return nil, err
	}
	for _, warning := range table.Warnings {
		warn(warning)
	}
	return table, nil
}

// loadRoutes reads the routes, and checks them against the outputs and inputs. Without a routes file it returns nil.
func loadRoutes(s *settings, warn func(string)) (*route.Table, error) {
	if s.Routes == "" {
		return nil, nil
	}
	table, err := readRoutes(s.Routes, warn)
	if err != nil {
		return nil, err
	}
	plans, err := planInputs(s)
	if err != nil {
		return nil, err
	}
	var outputs []string
	for _, output := range s.Outputs {
		outputs = append(outputs, output.Name)
	}
	for _, warning := range table.IdleOutputs(outputs) {
		warn(warning)
	}
	err = table.CheckOutputs(outputs)
	if unknown := table.CheckLabel(string(s.Label)); unknown != nil {
		err = errors.Join(err, fmt.Errorf("label: %w", unknown))
	}
	for _, plan := range plans {
		for _, tag := range append(plan.tags, "") {
			_, suffix := route.SplitTag(tag)
			if unknown := table.CheckLabel(cmp.Or(plan.label, suffix)); unknown != nil {
				err = errors.Join(err, plan.endpoint.Errorf("input %s: %w", plan.name, unknown))
				break
			}
		}
	}
	return table, err
}

// addRoutes puts the routes in force, if there are any, and again at each reload.
func (p *process) addRoutes() error {
	if p.settings.Routes == "" {
		return nil
	}
	p.reloads = append(p.reloads, func() {
		if err := p.applyRoutes(); err != nil {
			p.log.Error("the routes were not reloaded; the old ones stay in force", "error", err)
			return
		}
		p.log.Info("reloaded the routes", "file", p.settings.Routes)
	})
	return p.applyRoutes()
}

func (p *process) applyRoutes() error {
	table, err := loadRoutes(p.settings, func(warning string) { p.log.Warn(warning) })
	if err != nil {
		return err
	}
	return p.pipeline.SetRoutes(table, func() *filter.Runner { return filter.NewRunner(p.parser, p.settings.Limits.JSONDepth) })
}
