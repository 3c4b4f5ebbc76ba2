package api

import (
	"context"
	"maps"
	"slices"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
)

const (
	maxSites  = 1000
	maxFields = 1000
	// fieldSample is how many events of each kind the field names are taken from.
	fieldSample = 200
)

type value struct {
	Value string `json:"value"`
	Count int64  `json:"count"`
}

func (s *server) topValues(ctx context.Context, selection query.Selection, field string, limit int) ([]value, error) {
	results, err := s.backend.Aggregate(ctx, selection, query.Grouping{By: []string{field}, Limit: limit})
	if err != nil {
		return nil, err
	}
	values, _ := shown(results[0].Rows, limit, func(row query.Row) value { return value{row.Keys[0], row.Count} })
	return values, nil
}

// sites ignores the filters, so that choosing a site does not shorten the list to choose from.
func (s *server) sites(ctx context.Context, r *request) (any, error) {
	selection := query.Selection{From: r.selection.From, To: r.selection.To, Scope: query.Beacons, Bots: r.selection.Bots}
	sites, err := s.topValues(ctx, selection, query.SiteField, maxSites)
	return map[string][]value{"sites": sites}, err
}

func (s *server) values(ctx context.Context, r *request) (any, error) {
	field, err := r.field("field")
	if err != nil {
		return nil, err
	}
	limit, err := r.limit(1, 10)
	if err != nil {
		return nil, err
	}
	selection := r.explored()
	if typed := r.values.Get("contains"); typed != "" {
		selection = selection.Where(query.Filter{Field: field, Operator: query.Contains, Values: []string{typed}})
	}
	values, err := s.topValues(ctx, selection, field, limit)
	return map[string][]value{"values": values}, err
}

// fields samples each kind of event, so that the many pageviews do not hide the fields of a rare error or log line.
func (s *server) fields(ctx context.Context, r *request) (any, error) {
	all := r.explored()
	notBeacons := all.Where(query.Filter{Field: event.TypeField, Operator: query.IsNot, Values: []string{query.BeaconType}})
	names := map[string]bool{}
	for _, selection := range []query.Selection{all, notBeacons, all.In(query.Pageviews), all.In(query.CustomEvents), all.In(query.Errors)} {
		page, err := s.backend.Events(ctx, query.Listing{Selection: selection, Limit: fieldSample})
		if err != nil {
			return nil, err
		}
		for _, object := range page.Events {
			members, _ := event.AppendFields(nil, object) // the backend returns JSON objects
			query.Walk(members, func(name []byte, _ event.Value) bool {
				names[string(name)] = true
				return len(names) <= maxFields
			})
		}
	}
	delete(names, event.TimeField)
	fields := slices.AppendSeq([]string{}, maps.Keys(names))
	slices.Sort(fields)
	return map[string][]string{"fields": fields}, nil
}
