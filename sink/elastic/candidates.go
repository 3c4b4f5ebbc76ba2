package elastic

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/esclient/esdoc"
)

const (
	// recurrence is how many events must hold a name before it may use the room kept for real traffic.
	recurrence = 3
	// floodShare is the part of the room for first sights that one flood of new names may use.
	floodShare     = 16
	maxLearnedName = 128
	maxSightings   = 1 << 16
)

// candidate is an unmapped name in a batch.
type candidate struct {
	path   string
	events int      // how many hold it: in this batch, and after sightings.count in earlier ones too
	last   event.ID // the latest of them
	// company is the fewest unmapped names that it has come with. Junk tends to come in bulk.
	company int
}

func (c *candidate) recurs() bool { return c.events >= recurrence }

type candidates map[string]*candidate

// add records the unmapped paths of one event.
func (c *candidates) add(paths []string, id event.ID) {
	for _, path := range paths {
		known := (*c)[path]
		switch {
		case known != nil && known.last != id:
			known.events, known.last, known.company = known.events+1, id, min(known.company, len(paths))
		case known == nil && ordinary(path):
			if *c == nil {
				*c = candidates{}
			}
			(*c)[path] = &candidate{path: path, events: 1, last: id, company: len(paths)}
		}
	}
}

// ordinary reports whether a name looks like a key, and not like data: alog's own example uses URLs as keys.
func ordinary(path string) bool {
	// A dot makes an object, so one visitor's task.x would take the name task from everybody.
	if (strings.HasPrefix(path, "arg_") || strings.HasPrefix(path, "cookie_")) && strings.Contains(path, ".") {
		return false
	}
	return len(path) <= maxLearnedName && esdoc.ValidPath(path) && !strings.ContainsFunc(path, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !strings.ContainsRune("_-.@$[]", r)
	})
}

func (c candidates) anyRecurs() bool {
	for _, candidate := range c {
		if candidate.recurs() {
			return true
		}
	}
	return false
}

// choose picks the names to map, the likeliest to be real first, and adds them to the schema.
func (c candidates) choose(schema *esdoc.Schema, firstSightLimit, limit int) esdoc.Properties {
	// More new names than there is room for are a flood. It gets a small share, and leaves the rest for later.
	if room := firstSightLimit - schema.Size(); len(c) > room {
		firstSightLimit = schema.Size() + room/floodShare
	}
	chosen := esdoc.Properties{}
	for _, candidate := range slices.SortedFunc(maps.Values(c), func(a, b *candidate) int {
		return cmp.Or(b.events-a.events, a.company-b.company, len(a.path)-len(b.path), strings.Compare(a.path, b.path))
	}) {
		ceiling := firstSightLimit
		if candidate.recurs() {
			ceiling = limit
		}
		if cost := schema.Cost(candidate.path); cost > 0 && schema.Size()+cost <= ceiling {
			chosen[candidate.path] = schema.Learn(candidate.path)
		}
	}
	return chosen
}

// sightings remembers unmapped names from batch to batch, in bounded memory.
type sightings map[string]sighting

type sighting struct {
	events int
	last   event.ID
}

// count adds the earlier sightings to each candidate's. A batch that is tried again counts once.
func (s *sightings) count(found candidates) {
	for path, candidate := range found {
		if *s == nil || len(*s) >= maxSightings {
			*s = sightings{}
		}
		if before := (*s)[path]; before.last == candidate.last {
			candidate.events = max(candidate.events, before.events)
		} else {
			candidate.events += before.events
		}
		(*s)[path] = sighting{candidate.events, candidate.last}
	}
}
