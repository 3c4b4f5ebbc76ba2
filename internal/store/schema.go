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

// Events are kept in three tables of the same columns, so that a view scans little but its own.
const (
	pageviewsTable = "pageviews" // but not those of bots
	actionsTable   = "actions"   // custom events and errors
	othersTable    = "others"
	eventsView     = "events" // all three
)

// tableOf returns the table of the events whose narrowest scope is the given one.
func tableOf(scope query.Scope, bot bool) string {
	switch {
	case scope == query.Pageviews && !bot:
		return pageviewsTable
	case scope == query.CustomEvents || scope == query.Errors:
		return actionsTable
	default:
		return othersTable
	}
}

// DuckDB works on 2,048 rows at a time however large they are, and a checkpoint that runs out of memory
// stops the database. So an event over maxRowBytes has a row with its values cut short, and is kept
// whole in the pieces table: its JSON in some pieces, and its values, as in the extra column, in others.
const (
	piecesTable = "pieces"
	maxRowBytes = 16 << 10
)

// The positions of the columns. The first three are the event's id, and begin every table.
const (
	timeColumn = iota
	idHighColumn
	idLowColumn
	bytesColumn // the size of the event's JSON
	scopeColumn // the event's narrowest scope, as a position in storedScopes
	botColumn
	visitorColumn // a hash, which is much faster to count than the text
	layoutColumn
	extraColumn
	verbatimColumn
	firstTextColumn
	firstTimingColumn = firstTextColumn + len(textColumns)
)

// The positions of the other columns of the pieces table.
const (
	numberColumn = idLowColumn + 1 + iota
	pieceJSONColumn
	pieceExtraColumn
)

const keyDefinition = "time BIGINT NOT NULL, id_high UTINYINT NOT NULL, id_low UBIGINT NOT NULL"

var storedScopes = [...]query.Scope{query.Everything, query.Beacons, query.Pageviews, query.CustomEvents, query.Errors}

// textColumns hold the first value of the fields that the dashboard reads, and of those that repeat so much
// that a column's dictionary makes them nearly free. DuckDB's cost of writing is mostly per value,
// so fields that change together and are seldom grouped share a column, with an entryMark between them.
var textColumns = [...]struct {
	name   string
	fields []string
}{
	{"request", []string{"type", "arg_t", "@version", "key_id", "host", "http_host", "url", "status", "size", "responsetime", "upstreamhost", "hostname", "path"}},
	{"client", []string{"visitor", "clientip", "xff"}},
	{"agent", []string{"agent", "ua_version", "ua_os_version"}},
	{"document", []string{"referer", "arg_page", "arg_title"}},
	{"arrival", []string{"arg_referrer", "arg_utm_source", "arg_utm_medium"}},
	{"custom_event", []string{"arg_eventCategory", "arg_eventAction", "arg_eventLabel"}},
	{"site", []string{"site"}},
	{"page", []string{"page"}},
	{"source", []string{"source"}},
	{"campaign", []string{"arg_utm_campaign"}},
	{"browser", []string{"ua_browser"}},
	{"os", []string{"ua_os"}},
	{"device", []string{"ua_device"}},
	{"country", []string{"country"}},
	{"page_load", []string{"arg_sid"}},
	{"exception", []string{"arg_exDescription"}},
	{"message", []string{"message"}},
}

// textFields returns the fields of textColumns, in order.
func textFields() (fields []string) {
	for _, column := range textColumns {
		fields = append(fields, column.fields...)
	}
	return fields
}

// timingFields also have a numeric column each, of the same name, which is NULL unless the first value is a valid timing.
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
	// fromText plus a position in textFields takes that field's text.
	fromText = 32
)

func schema() string {
	columns := []string{
		keyDefinition, "bytes BIGINT NOT NULL", "scope UTINYINT NOT NULL", "bot UTINYINT NOT NULL",
		"visitor UBIGINT", "layout VARCHAR", "extra VARCHAR", "verbatim VARCHAR",
	}
	for _, column := range textColumns {
		columns = append(columns, column.name+" VARCHAR")
	}
	for _, field := range timingFields {
		columns = append(columns, field+" DOUBLE")
	}
	var sql string
	for _, table := range []string{pageviewsTable, actionsTable, othersTable} {
		sql += fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s);", table, strings.Join(columns, ", "))
	}
	sql += fmt.Sprintf("CREATE VIEW IF NOT EXISTS %s AS FROM %s UNION ALL FROM %s UNION ALL FROM %s;", eventsView, pageviewsTable, actionsTable, othersTable)
	sql += fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s, number BIGINT, json VARCHAR, extra VARCHAR);", piecesTable, keyDefinition)
	return "BEGIN;" + sql + "COMMIT"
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
