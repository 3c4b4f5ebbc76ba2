package esquery

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/esclient"
	"github.com/alogd/alogd/internal/esclient/esdoc"
	"github.com/alogd/alogd/internal/query"
)

const (
	// wholeSuffix names the sub-field that keeps the whole of a text, in alogd's mapping as in Logstash's.
	wholeSuffix = ".keyword"
	// maxFieldList keeps the request line within the 4 KiB that a node takes.
	maxFieldList = 2000
	everyField   = "*"
)

// catalog says how the indices that hold events map some fields.
type catalog struct {
	indices []string
	// types holds, by field and then by type, the indices that map it so. No list means all of them.
	types map[string]map[string]indexList
	own   esdoc.Properties
	// id is where the events' ids are. It has no name if there are no indices.
	id place
}

type indexList struct {
	Indices []string `json:"indices"`
}

// readCatalog asks for all indices, not those of the range: an idle index that has not
// been refreshed would be taken for empty, and only a search makes it refresh.
func readCatalog(ctx context.Context, client *esclient.Client, indices string, fields []string) (*catalog, error) {
	var reply struct {
		Indices  []string                        `json:"indices"`
		Fields   map[string]map[string]indexList `json:"fields"`
		Failures []indexList                     `json:"failures"`
	}
	path := "/" + url.PathEscape(indices) + "/_field_caps?include_unmapped=true&ignore_unavailable=true&allow_no_indices=true&fields=" + fieldList(fields)
	if err := client.Do(ctx, http.MethodGet, path, nil, &reply); err != nil {
		return nil, err
	}
	if len(reply.Failures) > 0 {
		return nil, &esclient.Error{Status: http.StatusServiceUnavailable, Reason: fmt.Sprint("cannot read the mapping of ", reply.Failures[0].Indices)}
	}
	c := &catalog{indices: reply.Indices, types: reply.Fields, own: esdoc.OwnFields(false)}
	// Other products' indices may match the wildcard too. They have no event_id.
	ids := slices.DeleteFunc(c.mapped(event.IDField), func(p place) bool { return p.numeric })
	if c.indices = nil; len(ids) > 0 {
		c.id, c.indices = ids[0], ids[0].indices
		c.id.guard = nil
	}
	return c, nil
}

func fieldList(fields []string) string {
	names := []string{event.IDField, event.IDField + wholeSuffix, esdoc.Overflow + wholeSuffix, esdoc.FirstHitType}
	for _, field := range fields {
		if field == everyField || strings.Contains(field, ",") {
			return everyField
		}
		if esdoc.ValidPath(field) {
			names = append(names, field, field+wholeSuffix)
		}
	}
	slices.Sort(names)
	if list := url.QueryEscape(strings.Join(slices.Compact(names), ",")); len(list) <= maxFieldList {
		return list
	}
	return everyField
}

// having returns the indices that map a field as one of the types.
func (c *catalog) having(field string, types ...string) []string {
	listed := map[string]bool{}
	for _, name := range types {
		found, ok := c.types[field][name]
		if ok && found.Indices == nil {
			return c.indices
		}
		for _, index := range found.Indices {
			listed[index] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(c.indices), func(index string) bool { return !listed[index] })
}

// mapped returns the places that a field has under its own name. Each index has at most one of them.
func (c *catalog) mapped(field string) (places []place) {
	if !esdoc.ValidPath(field) || esdoc.Reserved(field) {
		return nil
	}
	for _, p := range []place{
		{name: field, indices: c.having(field, "keyword", "constant_keyword", "wildcard")},
		{name: field, indices: c.having(field, "double", "float", "half_float", "scaled_float"), numeric: true},
		{name: field, indices: c.having(field, "long", "integer", "short", "byte"), numeric: true},
		{name: field + wholeSuffix, indices: common(c.having(field, "text", "match_only_text"), c.having(field+wholeSuffix, "keyword")), text: field},
	} {
		if len(p.indices) == 0 {
			continue
		}
		// Where it is merely unmapped, a query finds nothing by itself.
		if len(p.indices)+len(c.having(field, "unmapped")) < len(c.indices) {
			p.guard = terms("_index", p.indices)
		}
		places = append(places, p)
	}
	return places
}

// places returns everywhere that a field's values may be.
func (c *catalog) places(field string) []place {
	places := c.mapped(field)
	// A keyword of alogd's own is there before the first event, and takes every value.
	complete := c.own[field].Type == "keyword" && !esdoc.Reserved(field) && !slices.ContainsFunc(places, func(p place) bool { return p.numeric })
	if !complete {
		places = append(places, c.overflow(esdoc.EntryPrefix(field))...)
	}
	if firsts := c.having(esdoc.FirstHitType, "keyword"); field == query.HitField && len(firsts) > 0 {
		for i := range places {
			places[i].guard = all(places[i].guard, not(exists(esdoc.FirstHitType)))
		}
		places = append(places, place{name: esdoc.FirstHitType, indices: firsts})
	}
	return places
}

func (c *catalog) overflow(prefix string) []place {
	const name = esdoc.Overflow + wholeSuffix
	if indices := c.having(name, "keyword"); len(indices) > 0 {
		return []place{{name: name, indices: indices, prefix: prefix}}
	}
	return nil
}

// searchable returns the places of all mapped fields that a search looks at.
func (c *catalog) searchable() (places []place) {
	for _, field := range slices.Sorted(maps.Keys(c.types)) {
		parent, isWhole := strings.CutSuffix(field, wholeSuffix)
		if isWhole && len(c.having(parent, "text", "match_only_text")) > 0 || field == event.IDField || query.CheckField(field) != nil {
			continue
		}
		places = append(places, c.mapped(field)...)
	}
	return places
}

// common returns the indices that are in both lists.
func common(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(index string) bool { return !slices.Contains(b, index) })
}
