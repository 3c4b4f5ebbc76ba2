package route

import (
	"bytes"
	"errors"
	"strings"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/filter"
)

// maxCachedWays bounds a Router's memory, since peers choose their own tags.
const maxCachedWays = 16384

// Router routes events by one Table. It is not safe for concurrent use.
type Router struct {
	table   *Table
	filters *filter.Runner
	ways    map[names]*Way
	// lastNames and lastWay spare the look-up in a run of events from one origin.
	lastNames names
	lastWay   *Way
	// lastType and lastTypeTag spare a new string for each event that has no tag.
	lastType, lastTypeTag string
}

type names struct{ tag, label string }

// NewRouter returns a Router that applies filters with the given Runner.
func (t *Table) NewRouter(filters *filter.Runner) *Router {
	return &Router{table: t, filters: filters, ways: map[names]*Way{}}
}

// Result is the fate of one event. With neither Outputs nor Unmatched, it was dropped.
type Result struct {
	// Event is as the outputs get it, filtered and with its last tag and label.
	// An unmatched one is as it arrived, so that a replay filters it only once.
	Event event.Event
	// Outputs are positions in Table.Outputs.
	Outputs []int
	// Unmatched says why the event goes nowhere.
	Unmatched error
}

// Route routes one event. If a filter changes it, the result is built in b.
func (r *Router) Route(b *event.Builder, e event.Event) Result {
	if e.Tag == "" {
		e.Tag = r.defaultTag(e)
	}
	way := r.way(names{e.Tag, e.Label})
	result, failed := r.follow(b, e, way)
	if failed >= 0 && r.table.HasLabel(ErrorLabel) && way.filterSteps[failed].label != ErrorLabel {
		flagged := r.filters.Failed(b, e, way.filters, failed, result.Unmatched)
		if rescued, _ := r.follow(b, flagged, r.way(names{way.filterSteps[failed].tag, ErrorLabel})); rescued.Unmatched == nil {
			return rescued
		}
	}
	if result.Unmatched != nil && len(way.filters) > 0 {
		result.Event = r.filters.Mask(b, e, way.filters)
	}
	return result
}

// follow also returns the position of the filter that failed, or -1.
func (r *Router) follow(b *event.Builder, e event.Event, way *Way) (result Result, failed int) {
	routed := e
	if len(way.filters) > 0 {
		var err error
		if routed, failed, err = r.filters.Apply(b, e, way.filters); errors.Is(err, filter.ErrDropped) {
			return Result{}, -1
		} else if err != nil {
			return Result{Event: e, Unmatched: way.filterSteps[failed].errorf("%w", err)}, failed
		}
	}
	if way.Unmatched != nil {
		return Result{Event: e, Unmatched: way.Unmatched}, -1
	}
	if routed.Tag, routed.Label = way.tag, way.label; way.label == RootLabel {
		routed.Label = ""
	}
	return Result{Event: routed, Outputs: way.Outputs}, -1
}

func (r *Router) way(of names) *Way {
	if r.lastWay == nil || of != r.lastNames {
		r.lastNames, r.lastWay = of, r.lookUp(of)
	}
	return r.lastWay
}

func (r *Router) lookUp(of names) *Way {
	if way := r.ways[of]; way != nil {
		return way
	}
	of = names{strings.Clone(of.tag), strings.Clone(of.label)} // they may be part of something large
	way := r.table.Follow(of.tag, of.label)
	if len(r.ways) == maxCachedWays {
		clear(r.ways)
	}
	if len(of.tag)+len(of.label) <= maxNameSize {
		r.ways[of] = way
	}
	return way
}

// defaultTag is Event.DefaultTag, without its search through the fields or its new string where those can be spared.
func (r *Router) defaultTag(e event.Event) string {
	switch eventType := e.Type(); {
	case string(eventType) == event.BeaconType && bytes.Contains(e.JSON, []byte(`_t":`)):
		return e.DefaultTag()
	case string(eventType) == event.BeaconType: // an access line whose arguments are not split yet
		return event.BeaconTag(nil)
	case string(eventType) != r.lastType:
		r.lastType, r.lastTypeTag = string(eventType), e.DefaultTag()
	}
	return r.lastTypeTag
}
