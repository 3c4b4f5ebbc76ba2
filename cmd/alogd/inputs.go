package main

import (
	"log/slog"
	"net/url"
	"strings"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/internal/config"
	"github.com/alogd/alogd/source"
	"github.com/alogd/alogd/source/beats"
	"github.com/alogd/alogd/source/file"
	"github.com/alogd/alogd/source/forward"
	"github.com/alogd/alogd/source/kafka"
	"github.com/alogd/alogd/source/redis"
)

// inputPlan is an input whose settings are read, and that has not touched the disk or the network yet.
type inputPlan struct {
	name, address string
	// replayable is set if the origin keeps what is not committed. The others listen on a port.
	replayable bool
	open       func(inputPlace) (source.Source, error)
}

// inputPlace is what the process gives an input.
type inputPlace struct {
	folder  string
	parser  *beacon.Parser
	once    bool
	refused func(reason string)
	log     *slog.Logger
}

// planInputs reads the settings of every input. File inputs of one name become one source,
// so that offsets stay with their files when the inputs are reordered.
func planInputs(s *settings) ([]inputPlan, error) {
	var plans []inputPlan
	files := map[string][]file.Options{}
	for _, e := range s.Inputs {
		if e.Kind() != "file" {
			plan, err := planInput(e, s)
			if err != nil {
				return nil, err
			}
			plans = append(plans, plan)
			continue
		}
		options, err := fileOptions(e, s)
		if err != nil {
			return nil, err
		}
		if files[e.Name] = append(files[e.Name], options); len(files[e.Name]) == 1 {
			plans = append(plans, inputPlan{name: e.Name, address: "file:", replayable: true, open: func(place inputPlace) (source.Source, error) {
				return openFiles(files[e.Name], place)
			}})
		}
	}
	return plans, nil
}

func planInput(e config.Endpoint, s *settings) (inputPlan, error) {
	depth := s.Limits.JSONDepth
	switch e.Kind() {
	case "kafka":
		return makePlan(e, true, kafka.DefaultOptions(), kafka.New, func(o *kafka.Options, _ inputPlace) { o.MaxDepth = depth })
	case "redis":
		return makePlan(e, true, redis.DefaultOptions(), redis.New, func(o *redis.Options, _ inputPlace) { o.MaxDepth = depth })
	case "beats":
		return makePlan(e, false, beats.DefaultOptions(), beats.New, func(o *beats.Options, p inputPlace) { o.MaxDepth, o.Refused = depth, p.refused })
	case "forward":
		return makePlan(e, false, forward.DefaultOptions(), forward.New, func(o *forward.Options, p inputPlace) { o.MaxDepth, o.Refused = depth, p.refused })
	}
	known := []string{"file", "kafka", "redis", "rediss", "beats", "forward"}
	return inputPlan{}, e.Errorf("no input has the scheme %q: %s", e.URL.Scheme, config.Suggest(e.URL.Scheme, known))
}

func makePlan[Options any, Source source.Source](
	e config.Endpoint, replayable bool, options Options,
	newSource func(*url.URL, Options, *slog.Logger) (Source, error), complete func(*Options, inputPlace),
) (inputPlan, error) {
	open := func(place inputPlace) (source.Source, error) {
		complete(&options, place)
		made, err := newSource(e.URL, options, place.log)
		if err != nil {
			return nil, e.Errorf("input %s: %w", e.Name, err)
		}
		return made, nil
	}
	return inputPlan{name: e.Name, address: e.Address(), replayable: replayable, open: open}, e.Decode(&options)
}

func fileOptions(e config.Endpoint, s *settings) (file.Options, error) {
	options := file.DefaultOptions()
	options.MaxDepth = s.Limits.JSONDepth
	err := e.Decode(&options)
	if path := strings.TrimPrefix(e.URL.Opaque, "//"); path != "" {
		options.Paths = append(options.Paths, path)
	}
	return options, err
}

func openFiles(group []file.Options, place inputPlace) (source.Source, error) {
	for i := range group {
		group[i].StateDir, group[i].Once, group[i].Beacons = place.folder, place.once, place.parser
	}
	opened, err := file.NewGroup(group, place.log)
	if err != nil {
		return nil, err
	}
	return opened, nil
}
