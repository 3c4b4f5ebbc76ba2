package main

import (
	"log/slog"
	"net/url"
	"os"
	"time"

	"github.com/alogd/alogd/internal/config"
	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/internal/store"
	"github.com/alogd/alogd/internal/units"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/sink/beats"
	"github.com/alogd/alogd/sink/elastic"
	"github.com/alogd/alogd/sink/file"
	"github.com/alogd/alogd/sink/forward"
	"github.com/alogd/alogd/sink/kafka"
	"github.com/alogd/alogd/sink/redis"
)

// storeOpener makes the sink for store:, which depends on who holds the data folder.
type storeOpener func(options storeSettings) (sink.Sink, error)

// newOutput makes the output that an endpoint names. No destination has to be up.
func newOutput(e config.Endpoint, s *settings, openStore storeOpener, log *slog.Logger) (pipeline.Output, error) {
	log = log.With("output", e.Name)
	switch e.Kind() {
	case "store":
		return makeOutput(e, defaultStore(), store.Batching(), log, func(_ *url.URL, options storeSettings, _ *slog.Logger) (sink.Sink, error) {
			if e.Address() != "store:" {
				return nil, errStorePath
			}
			return openStore(options)
		})
	case "stdout":
		return makeOutput(e, struct{}{}, file.Batching(), log, func(*url.URL, struct{}, *slog.Logger) (sink.Sink, error) {
			return file.NewStream(os.Stdout), nil
		})
	case "file":
		options := file.DefaultOptions()
		options.Zone = s.Timezone.Location
		return makeOutput(e, options, file.Batching(), log, file.New)
	case "http":
		expired, err := s.expiry(e)
		if err != nil {
			return pipeline.Output{}, err
		}
		options := elastic.DefaultOptions()
		options.Zone, options.Expired = s.Timezone.Location, expired
		return makeOutput(e, options, elastic.Batching(), log, elastic.New)
	case "kafka":
		return makeOutput(e, kafka.DefaultOptions(), kafka.Batching(), log, kafka.New)
	case "redis":
		return makeOutput(e, redis.DefaultOptions(), redis.Batching(), log, redis.New)
	case "beats":
		return makeOutput(e, beats.DefaultOptions(), beats.Batching(), log, beats.New)
	case "forward":
		return makeOutput(e, forward.DefaultOptions(), forward.Batching(), log, forward.New)
	case "elasticsearch", "opensearch", "elastic", "es":
		return pipeline.Output{}, e.Errorf("no output has the scheme %q: write the cluster's URL, like http://127.0.0.1:9200", e.URL.Scheme)
	}
	known := []string{"store", "stdout", "file", "http", "https", "kafka", "redis", "rediss", "beats", "forward"}
	return pipeline.Output{}, e.Errorf("no output has the scheme %q: %s", e.URL.Scheme, config.Suggest(e.URL.Scheme, known))
}

// batchingSettings are the settings that every output has, under Logstash's names.
type batchingSettings struct {
	Workers       int           `yaml:"workers"`
	FlushSize     int           `yaml:"flush_size"`
	FlushBytes    units.Size    `yaml:"flush_bytes"`
	IdleFlushTime time.Duration `yaml:"idle_flush_time"`
}

func makeOutput[Options any, Sink sink.Sink](
	e config.Endpoint, options Options, defaults sink.Batching, log *slog.Logger,
	newSink func(*url.URL, Options, *slog.Logger) (Sink, error),
) (pipeline.Output, error) {
	b := batchingSettings{defaults.Workers, defaults.Events, units.Size(defaults.Bytes), defaults.Linger}
	if err := e.Decode(&options, &b); err != nil {
		return pipeline.Output{}, err
	}
	if b.Workers < 1 || b.FlushSize < 1 || b.FlushBytes < 1 {
		return pipeline.Output{}, e.Errorf("workers, flush_size and flush_bytes must be above 0")
	}
	made, err := newSink(e.URL, options, log)
	if err != nil {
		return pipeline.Output{}, e.Errorf("output %s: %w", e.Name, err)
	}
	return pipeline.Output{
		Name: e.Name, Address: e.Address(), Sink: made,
		Batching: sink.Batching{Workers: b.Workers, Events: b.FlushSize, Bytes: int(b.FlushBytes), Linger: b.IdleFlushTime},
	}, nil
}
