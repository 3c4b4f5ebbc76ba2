// Package query is the one interface through which events are read, and the definitions that
// every implementation shares. Package querytest holds the tests that each must pass.
//
// A field is named as in the event; a member of a nested object by its dotted path. Values are
// compared as text. An empty string, a null and an empty list count as a missing field.
// A field that holds a list has each item as a value, but the fields that alogd and its tracker
// define as single (page, arg_t, the timings, ...) are read by their first item.
package query

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Backend answers questions about stored events. Several calls may run at once, and each ends with its context.
type Backend interface {
	// Events lists events, newest first.
	Events(ctx context.Context, listing Listing) (Page, error)
	// Aggregate groups the selected events in several ways at once, so that a backend can share
	// the work. It returns one Result for each grouping.
	Aggregate(ctx context.Context, selection Selection, groupings ...Grouping) ([]Result, error)
}

// ErrInvalid is wrapped by errors that the asker can mend. Their text is shown to the asker.
var ErrInvalid = errors.New("cannot answer")

// BadCursor returns the error for a Listing's cursor that the backend did not make.
func BadCursor(cursor string) error {
	return fmt.Errorf("%w: cursor %.40q is not the next of an earlier page", ErrInvalid, cursor)
}

// Selection says which events a question is about. Its conditions must all hold.
type Selection struct {
	// From is included and To is not. Both are whole milliseconds.
	From, To time.Time
	Scope    Scope
	// Bots keeps the events whose DeviceField is BotDevice.
	Bots    bool
	Filters []Filter
	// Search holds words that must each occur, in any case, in some value of the event other than
	// its time and id. Names and Hidden fields are never searched.
	Search []string
	// Pages applies wherever PageField is filtered or grouped.
	Pages PageRules
}

// Where returns the selection with more filters.
func (s Selection) Where(filters ...Filter) Selection {
	s.Filters = append(s.Filters[:len(s.Filters):len(s.Filters)], filters...)
	return s
}

// In returns the selection with another scope.
func (s Selection) In(scope Scope) Selection {
	s.Scope = scope
	return s
}

// Listing asks for one page of events.
type Listing struct {
	Selection
	// Limit is the most events to return. It may be zero.
	Limit int
	// Cursor is the Next of the page before, or empty for the first page.
	Cursor string
	// Count asks for Page.Total, which may cost far more than the page.
	Count bool
}

// MaxPageBytes ends a Page of large events early.
const MaxPageBytes = 16 << 20

// Page is a run of events, newest first. Events of one millisecond come in a fixed order of the backend's choosing.
type Page struct {
	// Events holds JSON objects as they were written, Hidden fields included.
	// There are fewer than the limit if they reach MaxPageBytes.
	Events [][]byte
	// Next continues the listing. It is empty once there is nothing more.
	Next string
	// Total counts the whole selection, whatever the cursor.
	Total int64
}

// Grouping says how to split the selected events into rows, and what to measure in each.
// At most one of By, Times and Ranges is set. With none, the result is a single row, even of no events.
type Grouping struct {
	// By gives a row for each combination of these fields' values: the Limit largest by Count, with
	// ties in the byte order of their keys. Events that have none of the fields go to Result.Missing.
	By    []string
	Limit int
	// Times holds rising instants, and gives a row for each, even if empty: the events from that
	// instant until the next. The first is not after Selection.From, and the last row has no end.
	Times []time.Time
	// Ranges is like Times, for the value of Metric. The first is zero.
	Ranges []float64

	// Metric names a field. Only events in which it is a valid Timing are counted, and rows other than
	// those of Ranges get Percentiles.
	Metric string
	// Visitors asks for Row.Visitors.
	Visitors bool
	// Seen asks for Row.First and Row.Last.
	Seen bool
}

// Result answers one Grouping.
type Result struct {
	Rows []Row
	// Missing measures the events that have none of the fields in By. It has no keys.
	Missing Row
}

// Row holds the measures of one group. Those not asked for, and those of an empty group, are zero.
type Row struct {
	// Keys holds a value for each field in By, empty where the events lack it.
	Keys  []string
	Count int64
	// Visitors counts the distinct values of VisitorField.
	Visitors int64
	// First and Last are the times of the oldest and the newest event, in UTC.
	First, Last time.Time
	// Percentiles holds a value for each of Percents, within 2% of the sample of rank ceil(Count * percent / 100).
	Percentiles [len(Percents)]float64
}

// Percents are the percentiles that a Metric is measured at.
var Percents = [...]int{50, 75, 95, 99}
