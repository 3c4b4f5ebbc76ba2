//go:build cgo

package store

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
)

// Everything in this file is the stored format. A change needs a new formatVersion, and a way from the old one.
const (
	formatVersion  = 1
	storageVersion = "v2.0.0"
)

// Pageviews by people have a table to themselves, so that the overview scans nothing else.
// The tables have the same columns, and the view holds both.
const (
	pageviewsTable = "pageviews"
	othersTable    = "others"
	eventsView     = "events"
)

// The positions of the columns.
const (
	timeColumn   = iota // with the next two, the event's id
	idHighColumn        //
	idLowColumn         //
	scopeColumn         // the event's narrowest scope, as a position in storedScopes
	botColumn
	visitorColumn // a hash, which is much faster to count than the text
	layoutColumn
	extraColumn
	verbatimColumn
	firstTextColumn
	firstTimingColumn = firstTextColumn + len(textFields)
)

var storedScopes = [...]query.Scope{query.Everything, query.Beacons, query.Pageviews, query.CustomEvents, query.Errors}

// textFields have a column each, holding the first value as text: the fields that the dashboard
// reads, and those that repeat so much that a column's dictionary makes them nearly free.
var textFields = [...]string{
	"type", "@version", "host", "clientip", "size", "responsetime", "upstreamhost", "http_host", "url", "xff", "referer", "agent", "status",
	"ua_browser", "ua_version", "ua_os", "ua_os_version", "ua_device", "site", "page", "source", "visitor", "country",
	"arg_t", "arg_sid", "arg_ts", "arg_page", "arg_title", "arg_referrer", "arg_utm_source", "arg_utm_medium", "arg_utm_campaign",
	"arg_eventCategory", "arg_eventAction", "arg_eventLabel", "arg_exDescription",
	"message", "path", "hostname",
}

// timingFields also have a numeric column each, which is NULL unless the first value is a valid timing.
var timingFields = [...]string{
	"arg_ht", "arg_lt", "arg_drt", "arg_lcp", "arg_inp", "arg_cls", "arg_fcp", "arg_ttfb", "arg_timingValue",
}

// The extra column holds every other value that can be filtered, as entryMark NAME valueMark TEXT,
// and ends with an entryMark. To filter it is to look for a substring, with no JSON to parse.
const (
	entryMark = "\x1e"
	valueMark = "\x1f"
)

// The layout column has a code for each member of the event after its id, telling where to find it.
const (
	// fromVerbatim takes the next line of the verbatim column, which holds as JSON what the others cannot give back.
	fromVerbatim = 1
	// fromExtra takes the next entry of the extra column.
	fromExtra = 2
	// unquoted comes before the code of a number or a boolean.
	unquoted = 3
	// fromText plus a position in textFields takes that column.
	fromText = 32
)

func textColumn(field string) string   { return `"f_` + field + `"` }
func timingColumn(field string) string { return `"n_` + field + `"` }

func schema() string {
	columns := []string{
		"time BIGINT NOT NULL", "id_high UTINYINT NOT NULL", "id_low UBIGINT NOT NULL", "scope UTINYINT NOT NULL",
		"bot UTINYINT NOT NULL", "visitor UBIGINT", "layout VARCHAR NOT NULL", "extra VARCHAR", "verbatim VARCHAR",
	}
	for _, field := range textFields {
		columns = append(columns, textColumn(field)+" VARCHAR")
	}
	for _, field := range timingFields {
		columns = append(columns, timingColumn(field)+" DOUBLE")
	}
	return fmt.Sprintf(`BEGIN;
		CREATE TABLE IF NOT EXISTS %[1]s (%[4]s);
		CREATE TABLE IF NOT EXISTS %[2]s (%[4]s);
		CREATE VIEW IF NOT EXISTS %[3]s AS FROM %[1]s UNION ALL FROM %[2]s;
		COMMIT`, pageviewsTable, othersTable, eventsView, strings.Join(columns, ", "))
}

func scopeCode(scope query.Scope) int { return slices.Index(storedScopes[:], scope) }

// key is an id as it is stored. Keys sort as ids do.
type key struct {
	time int64
	high byte
	low  uint64
}

func keyOf(id event.ID) key { return key{id.UnixMilli(), id[6], binary.BigEndian.Uint64(id[7:])} }

func (k key) id() (id event.ID) {
	binary.BigEndian.PutUint64(id[:], uint64(k.time)<<16|uint64(k.high)<<8)
	binary.BigEndian.PutUint64(id[7:], k.low)
	return id
}
