package pipeline

import (
	"slices"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/filter"
	"github.com/alogd/alogd/internal/route"
)

// routes are a table, bound to the pipeline's outputs.
type routes struct {
	table     *route.Table
	newRunner func() *filter.Runner
	// positions maps each output of the table to its place among the configured ones.
	positions []int
}

// SetRoutes makes the table decide where events go, from each input's next batch on. Add the outputs first.
// It may be called during Run. newRunner is called for each input, since a Runner serves one goroutine.
func (p *Pipeline) SetRoutes(table *route.Table, newRunner func() *filter.Runner) error {
	var names []string
	for _, out := range p.fanout.outputs {
		names = append(names, out.Name)
	}
	if err := table.CheckOutputs(names); err != nil {
		return err
	}
	bound := &routes{table: table, newRunner: newRunner}
	for _, name := range table.Outputs() {
		bound.positions = append(bound.positions, slices.Index(names, name))
	}
	p.fanout.routes.Store(bound)
	return nil
}

// parcel is a routed batch. It refers to the batch's memory, and holds what the filters made.
type parcel struct {
	// shares has one for each configured output, and last the letters of the unmatched events.
	shares           []share
	routed, filtered int
	builder          event.Builder
}

func (p *parcel) unmatched() *share { return &p.shares[len(p.shares)-1] }

// sorter routes the batches of one input. It is not safe for concurrent use.
type sorter struct {
	input  *input
	fanout *fanout
	// router was made for routes.
	routes *routes
	router *route.Router
}

// idle reports whether every event goes to every output as it is.
func (s *sorter) idle() bool { return s.input.Label == "" && s.fanout.routes.Load() == nil }

// sort routes a batch into the parcel, whose memory it reuses.
func (s *sorter) sort(into *parcel, batch event.Batch) {
	s.prepare(into)
	outputs, unmatched := into.shares[:len(into.shares)-1], into.unmatched()
	for _, e := range batch {
		if s.input.Label != "" {
			e.Label = s.input.Label
		}
		if s.routes == nil {
			for i := range outputs {
				outputs[i].events = append(outputs[i].events, e)
			}
			into.routed++
			continue
		}
		switch result := s.router.Route(&into.builder, e); {
		case result.Unmatched != nil:
			unmatched.events = append(unmatched.events, wrap(&into.builder, result.Event, result.Unmatched))
		case len(result.Outputs) == 0:
			into.filtered++
		default:
			for _, output := range result.Outputs {
				to := &outputs[s.routes.positions[output]]
				to.events = append(to.events, result.Event)
			}
			into.routed++
		}
	}
}

// prepare takes up new routes, and empties the parcel.
func (s *sorter) prepare(p *parcel) {
	if current := s.fanout.routes.Load(); current != s.routes {
		s.routes, s.router = current, current.table.NewRouter(current.newRunner())
	}
	if p.shares == nil {
		p.shares = append(s.fanout.everywhere(nil, nil), share{to: s.input.unmatched})
	}
	for i := range p.shares {
		p.shares[i].events = p.shares[i].events[:0]
	}
	p.routed, p.filtered = 0, 0
	p.builder.Reset()
}

// everywhere appends a share of the whole batch for each output.
func (f *fanout) everywhere(shares []share, batch event.Batch) []share {
	for _, out := range f.outputs {
		shares = append(shares, share{out.spool, batch})
	}
	return shares
}
