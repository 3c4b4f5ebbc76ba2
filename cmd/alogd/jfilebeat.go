package main

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/alogd/alogd/internal/config"
	"github.com/alogd/alogd/internal/units"
)

// jfilebeatSettings are the sections that a jfilebeat file has beside logging. They become inputs and an output.
type jfilebeatSettings struct {
	Filebeat struct {
		Prospectors    []config.Section `yaml:"prospectors"`
		IdleTimeout    *time.Duration   `yaml:"idle_timeout"`
		BufferSize     *units.Size      `yaml:"buffer_size"`
		NetworkTimeout *time.Duration   `yaml:"network_timeout"`
		SpoolSize      *int             `yaml:"spool_size"`
	} `yaml:"filebeat"`
	Output struct {
		Logstash config.Section `yaml:"logstash"`
	} `yaml:"output"`
}

func isJfilebeat(file config.Section) bool {
	return file.Has("filebeat") || file.Has("output.logstash")
}

// readJfilebeat reads a jfilebeat file, which may hold alogd's own settings too. It returns the keys that have no effect.
func (s *settings) readJfilebeat(file config.Section, outputsReplaced bool) (ignored []string, err error) {
	ignored = dropIgnoredByJfilebeat(file)
	for _, duration := range []string{"idle_timeout", "network_timeout", "prospectors.multiline.timeout", "prospectors.transactionline.timeout"} {
		file.AssumeUnit("filebeat."+duration, "ms")
	}
	var j jfilebeatSettings
	if err := file.Decode(s, &j); err != nil {
		return ignored, err
	}
	s.Logging.fileName = "mybeat.log"
	for _, prospector := range j.Filebeat.Prospectors {
		input, inputErr := prospector.Endpoint("file:", j.prospectorDefaults())
		s.Inputs, err = append(s.Inputs, input), errors.Join(err, inputErr)
	}
	if j.Output.Logstash.IsEmpty() || outputsReplaced {
		return ignored, err
	}
	output, outputErr := j.logstashOutput()
	s.Outputs = append(s.Outputs, output)
	return ignored, errors.Join(err, outputErr)
}

// dropIgnoredByJfilebeat removes the keys that jfilebeat declares, mostly after Filebeat, and never reads.
func dropIgnoredByJfilebeat(file config.Section) (dropped []string) {
	for _, group := range [...]struct{ section, names string }{
		{"", "name tags fields fields_under_root queue_size bulk_queue_size max_procs metric"},
		{"filebeat.", "registry_file publish_async config_dir"},
		{"filebeat.prospectors.", "input_type fields_under_root max_bytes"},
		{"output.", "console ssl"},
		{"output.logstash.", "enabled worker loadbalance index compression_level cpu_max"},
		{"logging.", "to_syslog selectors files.rotateeverybytes"},
	} {
		for name := range strings.FieldsSeq(group.names) {
			if file.Drop(group.section + name) {
				dropped = append(dropped, group.section+name)
			}
		}
	}
	return dropped
}

func (j *jfilebeatSettings) prospectorDefaults() map[string]string {
	defaults := map[string]string{}
	if pause := j.Filebeat.IdleTimeout; pause != nil {
		defaults["idle_timeout"] = pause.String()
	}
	if size := j.Filebeat.BufferSize; size != nil {
		defaults["buffer_size"] = strconv.FormatInt(int64(*size), 10)
	}
	return defaults
}

func (j *jfilebeatSettings) logstashOutput() (config.Endpoint, error) {
	logstash := j.Output.Logstash
	var hosts []string
	if err := logstash.Take("hosts", &hosts); err != nil || len(hosts) == 0 {
		return config.Endpoint{}, cmp.Or(err, logstash.Errorf(`output.logstash.hosts is missing: write it like ["localhost:5044"]`))
	}
	defaults := map[string]string{"version": "1"}
	if timeout := j.Filebeat.NetworkTimeout; timeout != nil {
		defaults["network_timeout"] = timeout.String()
	}
	if events := j.Filebeat.SpoolSize; events != nil {
		defaults["flush_size"] = strconv.Itoa(*events)
	}
	return logstash.Endpoint("beats://"+strings.ReplaceAll(strings.Join(hosts, ","), " ", ""), defaults)
}
