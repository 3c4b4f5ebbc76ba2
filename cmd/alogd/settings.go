package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/collector"
	"github.com/alogd/alogd/internal/config"
	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/internal/route"
	"github.com/alogd/alogd/internal/tlsconf"
	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/web/admin"
)

// settings is the whole configuration file.
type settings struct {
	Data     string      `yaml:"data"`
	Key      string      `yaml:"key"`
	Timezone config.Zone `yaml:"timezone"`

	Listen    string           `yaml:"listen"`
	Label     route.Label      `yaml:"label"`
	TLS       *tlsconf.Options `yaml:"tls"`
	PublicURL string           `yaml:"public_url"`
	AccessLog string           `yaml:"access_log"`
	Beacons   beacon.Options   `yaml:",inline"`
	Limits    limits           `yaml:"limits"`

	Admin     string            `yaml:"admin"`
	AdminTLS  *tlsconf.Options  `yaml:"admin_tls"`
	Auth      admin.Auth        `yaml:"auth"`
	Dashboard dashboardSettings `yaml:"dashboard"`

	Inputs  []config.Endpoint `yaml:"inputs"`
	Outputs []config.Endpoint `yaml:"outputs"`
	Routes  string            `yaml:"routes"`
	Spool   pipeline.Options  `yaml:"spool"`
	Curate  curateSettings    `yaml:"curate"`
	Logging loggingSettings   `yaml:"logging"`
}

type limits struct {
	collector.Limits `yaml:",inline"`
	Params           int        `yaml:"params"`
	Line             units.Size `yaml:"line"`
}

func defaultSettings() *settings {
	beacons := beacon.DefaultOptions()
	return &settings{
		Data: "./data", Timezone: config.Zone{Location: time.UTC},
		Listen: "127.0.0.1:8080", Beacons: beacons,
		Limits:    limits{Limits: collector.DefaultLimits(), Params: beacons.MaxParams, Line: units.MiB},
		Dashboard: defaultDashboard(),
		Spool:     pipeline.DefaultOptions(),
		Curate:    defaultCurate(),
		Logging:   defaultLogging(),
	}
}

// secretsFromEnvironment reads the settings that have no flag, since flags show in the process list.
func (s *settings) secretsFromEnvironment() {
	if key := os.Getenv("ALOGD_KEY"); key != "" {
		s.Key = key
	}
	if password := os.Getenv("ALOGD_ADMIN_PASSWORD"); password != "" {
		s.Auth.Password = password
	}
	if token := os.Getenv("ALOGD_ADMIN_TOKEN"); token != "" {
		s.Auth.Tokens = append(s.Auth.Tokens, token)
	}
}

func (s *settings) validate() error {
	const minKey = 16
	var err error
	if s.Key != "" && len(s.Key) < minKey {
		err = fmt.Errorf("key is too short to keep masked values secret: use at least %d random characters", minKey)
	}
	for _, site := range s.Beacons.Sites {
		if strings.Contains(site, "://") {
			err = errors.Join(err, fmt.Errorf("sites: %q is a URL: write the host alone, like shop.example", site))
		}
	}
	if s.PublicURL != "" && !strings.HasPrefix(s.PublicURL, "/") && !strings.Contains(s.PublicURL, "://") {
		err = errors.Join(err, fmt.Errorf("public_url: %q has no scheme: write it like https://stats.example.com", s.PublicURL))
	}
	for name, value := range map[string]int64{
		"limits.request_head": int64(s.Limits.RequestHead), "limits.body": int64(s.Limits.Body),
		"limits.events_per_post": int64(s.Limits.EventsPerPost), "limits.params": int64(s.Limits.Params),
		"limits.json_depth": int64(s.Limits.JSONDepth), "limits.request_time": int64(s.Limits.RequestTime),
		"limits.idle_time": int64(s.Limits.IdleTime), "limits.line": int64(s.Limits.Line),
		"spool.max_size": int64(s.Spool.MaxSize), "spool.dead_letter_size": int64(s.Spool.DeadLetterSize),
	} {
		if value <= 0 {
			err = errors.Join(err, fmt.Errorf("%s must be above 0: leave it out for the default", name))
		}
	}
	return err
}

func (s *settings) newParser(key []byte) (*beacon.Parser, error) {
	options := s.Beacons
	options.Zone, options.MaxParams = s.Timezone.Location, s.Limits.Params
	return beacon.NewParser(options, key)
}
