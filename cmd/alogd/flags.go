package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/alogd/alogd/internal/config"
)

// commandLine holds the flags that override the configuration file. A command adds those that it needs.
type commandLine struct {
	flags    *pflag.FlagSet
	settings *settings
	// overrides maps a flag's name to its setting.
	overrides  map[string]*string
	configPath string
	from, to   []string
	// jfilebeat is set once the file has been found to have jfilebeat's layout.
	jfilebeat bool
}

func newCommandLine(cmd *cobra.Command) *commandLine {
	c := &commandLine{flags: cmd.Flags(), settings: defaultSettings(), overrides: map[string]*string{}}
	c.flags.StringVarP(&c.configPath, "config", "c", "", "YAML configuration `FILE`")
	c.override("data", &c.settings.Data, "`FOLDER` for spools, offsets, the key and the embedded store")
	return c
}

func (c *commandLine) override(name string, setting *string, usage string) {
	c.overrides[name] = setting
	c.flags.String(name, *setting, usage)
}

func (c *commandLine) addTo() {
	c.flags.StringArrayVar(&c.to, "to", nil, "output `URL`, in place of the configured ones; may be repeated (default store:)")
	c.override("routes", &c.settings.Routes, "routes `FILE`, which says where each tag goes; without one, every event goes to every output")
}

func (c *commandLine) addFrom() {
	c.flags.StringArrayVar(&c.from, "from", nil, "input `URL`, in place of the configured ones; may be repeated")
}

func (c *commandLine) addAdmin(fallback string) {
	c.settings.Admin = fallback
	c.override("admin", &c.settings.Admin, "`ADDRESS` of the dashboard, the API and metrics; empty for none")
}

// onlyFlags refuses arguments. A stray one is most often the configuration file.
func onlyFlags(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return fmt.Errorf("%s takes only flags: name a configuration file with --config, or see %s --help", cmd.Name(), cmd.CommandPath())
}

// load reads the configuration file and lays the flags over it.
func (c *commandLine) load() (s *settings, err error) {
	s = c.settings
	if c.configPath != "" {
		if err := c.readFile(); err != nil {
			return nil, err
		}
	}
	for name, setting := range c.overrides {
		if flag := c.flags.Lookup(name); flag.Changed {
			*setting = flag.Value.String()
		}
	}
	s.secretsFromEnvironment()
	to := c.to
	if len(to) == 0 && len(s.Outputs) == 0 {
		to = []string{"store:"}
	}
	return s, errors.Join(replaceEndpoints(&s.Inputs, "--from", c.from), replaceEndpoints(&s.Outputs, "--to", to), s.validate())
}

func (c *commandLine) readFile() error {
	file, err := config.Read(c.configPath)
	if err != nil {
		return err
	}
	if c.jfilebeat = isJfilebeat(file); !c.jfilebeat {
		return file.Decode(c.settings)
	}
	ignored, err := c.settings.readJfilebeat(file, len(c.to) > 0)
	if len(ignored) > 0 {
		fmt.Fprintf(os.Stderr, "alogd: warning: %s: ignored, as jfilebeat ignores them: %s\n", c.configPath, strings.Join(ignored, ", "))
	}
	return err
}

func replaceEndpoints(endpoints *[]config.Endpoint, flag string, urls []string) error {
	if len(urls) > 0 {
		*endpoints = nil
	}
	for _, url := range urls {
		endpoint, err := config.ParseEndpoint(flag, url)
		if err != nil {
			return err
		}
		*endpoints = append(*endpoints, endpoint)
	}
	return nil
}

// flagsFromEnvironment sets each flag that was not given from its variable. Spaces part the items of a list.
func flagsFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "ALOGD_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		value := os.Getenv(name)
		if flag.Changed || value == "" || flag.Name == "help" || flag.Name == "version" {
			return
		}
		items := []string{value}
		if _, isList := flag.Value.(pflag.SliceValue); isList {
			items = strings.Fields(value)
		}
		for _, item := range items {
			if setErr := flags.Set(flag.Name, item); setErr != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, setErr))
			}
		}
	})
	return err
}
