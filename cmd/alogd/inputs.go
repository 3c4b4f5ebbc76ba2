package main

import (
	"log/slog"
	"net/url"
	"slices"
	"strings"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/internal/config"
	"github.com/alogd/alogd/internal/route"
	"github.com/alogd/alogd/source"
	"github.com/alogd/alogd/source/beats"
	"github.com/alogd/alogd/source/file"
	"github.com/alogd/alogd/source/forward"
	"github.com/alogd/alogd/source/heartbeat"
	"github.com/alogd/alogd/source/kafka"
	"github.com/alogd/alogd/source/redis"
)

// inputPlan is an input whose settings are read, and that has not touched the disk or the network yet.
type inputPlan struct {
	name, address string
	endpoint      config.Endpoint
	// replayable is set if the origin keeps what is not committed.
	replayable bool
	// checkListener is set if opening it takes a port, and finds faults without doing so.
	checkListener func() error
	// label is given to all of its events, and tags are those of its files.
	label string
	tags  []string
	open  func(inputPlace) (source.Source, error)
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
		options, label, err := fileOptions(e, s)
		if err != nil {
			return nil, err
		}
		if files[e.Name] = append(files[e.Name], options); len(files[e.Name]) == 1 {
			plans = append(plans, inputPlan{
				name: e.Name, address: "file:", endpoint: e, replayable: true, label: label,
				open: func(place inputPlace) (source.Source, error) { return openFiles(files[e.Name], place) },
			})
		}
		group := &plans[slices.IndexFunc(plans, func(plan inputPlan) bool { return plan.name == e.Name })]
		if group.tags = append(group.tags, options.Tag); group.label != label {
			return nil, e.Errorf("the inputs named %q differ in their label: give this one a name of its own", e.Name)
		}
	}
	return plans, nil
}

func planInput(e config.Endpoint, s *settings) (inputPlan, error) {
	depth := s.Limits.JSONDepth
	plan := inputPlan{name: e.Name, address: e.Address(), endpoint: e}
	switch e.Kind() {
	case "kafka":
		plan.replayable = true
		return withSource(plan, kafka.DefaultOptions(), kafka.New, func(o *kafka.Options, _ inputPlace) { o.MaxDepth = depth })
	case "redis":
		plan.replayable = true
		return withSource(plan, redis.DefaultOptions(), redis.New, func(o *redis.Options, _ inputPlace) { o.MaxDepth = depth })
	case "beats":
		return withSource(plan, beats.DefaultOptions(), beats.New, func(o *beats.Options, p inputPlace) { o.MaxDepth, o.Refused = depth, p.refused })
	case "forward":
		return withSource(plan, forward.DefaultOptions(), forward.New, func(o *forward.Options, p inputPlace) { o.MaxDepth, o.Refused = depth, p.refused })
	case "heartbeat":
		return withSource(plan, heartbeat.DefaultOptions(), heartbeat.New, func(o *heartbeat.Options, p inputPlace) { o.Once = p.once })
	}
	known := []string{"file", "kafka", "redis", "rediss", "beats", "forward", "heartbeat"}
	return inputPlan{}, e.Errorf("no input has the scheme %q: %s", e.URL.Scheme, config.Suggest(e.URL.Scheme, known))
}

func withSource[Options any, Source source.Source](
	plan inputPlan, options Options,
	newSource func(*url.URL, Options, *slog.Logger) (Source, error), complete func(*Options, inputPlace),
) (_ inputPlan, err error) {
	e := plan.endpoint
	plan.open = func(place inputPlace) (source.Source, error) {
		complete(&options, place)
		made, err := newSource(e.URL, options, place.log)
		if err != nil {
			return nil, e.Errorf("input %s: %w", e.Name, err)
		}
		return made, nil
	}
	if listener, listens := any(&options).(interface{ Check() error }); listens {
		plan.checkListener = listener.Check
	}
	plan.label, err = decodeInput(e, &options)
	return plan, err
}

// decodeInput fills the targets, and returns the one setting that every input has.
func decodeInput(e config.Endpoint, targets ...any) (label string, err error) {
	var common struct {
		Label route.Label `yaml:"label"`
	}
	err = e.Decode(append(targets, &common)...)
	return string(common.Label), err
}

func fileOptions(e config.Endpoint, s *settings) (options file.Options, label string, err error) {
	options = file.DefaultOptions()
	options.MaxDepth, options.BufferSize = s.Limits.JSONDepth, s.Limits.Line
	var routing struct {
		Tag string `yaml:"tag"`
	}
	if label, err = decodeInput(e, &options, &routing); err != nil {
		return options, "", err
	}
	if path := strings.TrimPrefix(e.URL.Opaque, "//"); path != "" {
		options.Paths = append(options.Paths, path)
	}
	if options.Tag = routing.Tag; options.Tag == "" {
		return options, label, nil
	}
	if options.Codec == "nginx" {
		return options, "", e.Errorf("codec nginx tags each line as a beacon, such as web.pageview: set label in place of tag")
	}
	if _, _, err := route.ParseTag(options.Tag); err != nil {
		return options, "", e.Errorf("tag: %w", err)
	}
	return options, label, nil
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
