package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/alogd/alogd/internal/config"
	"github.com/alogd/alogd/internal/curate"
	"github.com/alogd/alogd/internal/esclient"
	"github.com/alogd/alogd/sink/elastic"
)

type curateSettings struct {
	// Every of zero leaves the rules to the curate command.
	Every   time.Duration `yaml:"every"`
	Timeout time.Duration `yaml:"timeout"`
	// Output names the cluster's output. It is needed only to choose among several.
	Output string        `yaml:"output"`
	Rules  []curate.Rule `yaml:"rules"`
}

func defaultCurate() curateSettings { return curateSettings{Every: time.Hour, Timeout: 6 * time.Hour} }

func curateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "curate [delete|close|optimize|allocate indices]",
		Short: "Delete, close, merge or move old Elasticsearch indices",
		Long: "Delete, close, merge or move Elasticsearch indices by the date that ends their names, and print each step.\n" +
			"Without an action, run the rules of --config. System indices and today's are never touched.",
		Example: "  alogd curate --host 10.0.0.100 delete indices --older-than 30 --prefix logstash-web- --dry-run\n" +
			"  alogd curate --config alogd.yaml",
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			return map[int][]string{0: curate.Actions(), 1: {"indices"}}[len(args)], cobra.ShellCompDirectiveNoFileComp
		},
	}
	line, flags := newCommandLine(cmd), cmd.Flags()
	host := flags.String("host", "", "the cluster's `HOST`, HOST:PORT or URL (default: the output in --config, else 127.0.0.1)")
	port := flags.Uint16("port", 9200, "`PORT`, if --host has none")
	timeout := flags.Uint32("timeout", uint32(line.settings.Curate.Timeout.Seconds()), "`SECONDS` to wait for one request, such as a merge")
	zone := flags.String("timezone", "", "time `ZONE` of the dates in index names (default: that of --config, else UTC)")
	dryRun := flags.Bool("dry-run", false, "print the steps, and take none")
	ruleFromFlags := addRuleFlags(flags)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *host != "" || line.configPath == "" {
			line.to = []string{clusterURL(cmp.Or(*host, "127.0.0.1"), *port)}
		}
		s, err := line.load()
		if err != nil {
			return err
		}
		if *host != "" {
			s.Curate.Output = ""
		}
		if flags.Changed("timeout") {
			s.Curate.Timeout = time.Duration(*timeout) * time.Second
		}
		if *zone != "" {
			if err := s.Timezone.UnmarshalText([]byte(*zone)); err != nil {
				return fmt.Errorf("--timezone: %w", err)
			}
		}
		if s.Curate.Rules, err = ruleFromFlags(args, s.Curate.Rules); err != nil {
			return err
		}
		return curateOnce(cmd, s, *dryRun)
	}
	return cmd
}

// addRuleFlags adds Curator's flags. Its result makes a rule of them, or keeps the configured rules if there is no action.
func addRuleFlags(into *pflag.FlagSet) func(args []string, configured []curate.Rule) ([]curate.Rule, error) {
	rule := curate.Rule{AnyAge: true}
	flags := pflag.NewFlagSet("rule", pflag.ContinueOnError)
	flags.StringVar(&rule.Prefix, "prefix", "", "names that begin with this `TEXT`")
	flags.StringVar(&rule.Regex, "regex", "", "names that match this `PATTERN` from their start")
	flags.StringArrayVar(&rule.Exclude, "exclude", nil, "spare names that hold this `PATTERN`; may be repeated")
	flags.StringVar(&rule.Timestring, "timestring", "%Y.%m.%d", "`FORMAT` of the date that ends a name")
	flags.StringVar(&rule.TimeUnit, "time-unit", "days", "`UNIT` of the ages: hours, days, weeks or months")
	flags.StringVar(&rule.Rule, "rule", "", "for allocate, the node `ATTRIBUTE=VALUE` to move to (default tag=stable)")
	addNumber := func(name string, setting **int, usage string) {
		flags.Func(name, usage, func(text string) error {
			number, err := strconv.Atoi(text) // not the library's own parsing, for which 010 is eight
			*setting = &number
			return err
		})
	}
	addNumber("older-than", &rule.OlderThan, "indices at least `N` units old")
	addNumber("newer-than", &rule.NewerThan, "indices less than `N` units old")
	addNumber("max_num_segments", &rule.MaxNumSegments, "for optimize, merge each shard down to `N` segments (default 1)")
	into.AddFlagSet(flags)

	return func(args []string, configured []curate.Rule) ([]curate.Rule, error) {
		narrowed := false
		flags.VisitAll(func(flag *pflag.Flag) { narrowed = narrowed || flag.Changed })
		switch {
		case len(args) == 0 && (narrowed || len(configured) == 0):
			return nil, errors.New(`the action is missing: write "delete indices", "close indices", "optimize indices" or "allocate indices"; or give only a --config that has curate rules`)
		case len(args) == 0:
			return configured, nil
		case len(args) > 1 && !slices.Equal(args[1:], []string{"indices"}):
			return nil, fmt.Errorf(`%q follows the action: only "indices" may; choose them with --prefix or --regex`, strings.Join(args[1:], " "))
		}
		rule.Action = args[0]
		return []curate.Rule{rule}, nil
	}
}

func clusterURL(host string, port uint16) string {
	if strings.Contains(host, "://") {
		return host
	}
	if _, _, err := net.SplitHostPort(host); err != nil {
		host = net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(int(port)))
	}
	return "http://" + host
}

func curateOnce(cmd *cobra.Command, s *settings, dryRun bool) error {
	policy, client, err := s.openCuration()
	if err != nil {
		return err
	}
	defer client.Close()
	steps := 0
	err = policy.Run(cmd.Context(), client, dryRun, func(step curate.Step) {
		steps++
		fmt.Fprintln(cmd.OutOrStdout(), step)
	})
	switch {
	case steps == 0 && err == nil:
		cmd.PrintErrln("nothing to do: no index that the rules select needs a change")
	case dryRun:
		cmd.PrintErrln("dry run: nothing was changed")
	}
	return err
}

// addCuration runs the configured rules at start-up and then on their schedule.
func (p *process) addCuration() error {
	if len(p.settings.Curate.Rules) == 0 || p.settings.Curate.Every == 0 {
		return nil
	}
	policy, client, err := p.settings.openCuration()
	if err != nil {
		return err
	}
	p.servers = append(p.servers, func(ctx context.Context) error {
		defer client.Close()
		policy.RunEvery(ctx, client, p.settings.Curate.Every, p.log)
		return nil
	})
	return nil
}

// openCuration makes a client of its own, since a merge outlasts an output's time-out.
func (s *settings) openCuration() (*curate.Policy, *esclient.Client, error) {
	policy, output, err := s.curation()
	if err != nil {
		return nil, nil, err
	}
	options := elastic.DefaultOptions()
	if err := output.Decode(&options, &batchingSettings{}); err != nil {
		return nil, nil, err
	}
	options.Timeout = s.Curate.Timeout
	client, err := esclient.New(output.URL, options.Options)
	return policy, client, err
}

// curation returns the policy, and the one output whose cluster it is for.
func (s *settings) curation() (policy *curate.Policy, output config.Endpoint, err error) {
	if policy, err = curate.NewPolicy(s.Curate.Rules, s.Timezone.Location); err != nil {
		return nil, output, fmt.Errorf("curate: %w", err)
	}
	clusters := slices.DeleteFunc(slices.Clone(s.Outputs), func(e config.Endpoint) bool {
		return e.Kind() != "http" || e.Name != cmp.Or(s.Curate.Output, e.Name)
	})
	switch {
	case len(clusters) > 1:
		return nil, output, errors.New("curate: several outputs are clusters: name one in curate.output")
	case len(clusters) == 0 && s.Curate.Output != "":
		return nil, output, fmt.Errorf("curate.output is %q, but no http:// or https:// output has that name", s.Curate.Output)
	case len(clusters) == 0:
		return nil, output, errors.New("curate needs an http:// or https:// output; the embedded store has its own setting, retention")
	}
	return policy, clusters[0], nil
}

// expiry returns the test for the indices that the policy deletes from an output's cluster, or nil if it deletes none there.
func (s *settings) expiry(e config.Endpoint) (expired func(index string) bool, err error) {
	if len(s.Curate.Rules) == 0 {
		return nil, nil
	}
	policy, output, err := s.curation()
	if err != nil || output.Name != e.Name {
		return nil, err
	}
	return policy.Expired, nil
}
