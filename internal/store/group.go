//go:build cgo

package store

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
)

// group is the SQL for one grouping, and its result so far.
type group struct {
	query.Grouping
	// keys holds the SQL for each field of By; that of a field in the extra column is from afterName.
	// Without By, the one key is the place of the event's row.
	keys []string
	// sample is the SQL for the metric's value, or empty.
	sample string
	// rows ends with the row of the missing values, if there is a By.
	rows []query.Row
}

func newGroup(grouping query.Grouping, pages query.PageRules) *group {
	g := &group{Grouping: grouping}
	if g.Metric != "" {
		g.sample = sample(g.Metric)
	}
	for _, field := range g.By {
		column, ok := single(field)
		if field == query.PageField {
			column = pageName(pages)
		} else if !ok {
			column = afterName(field)
		}
		g.keys = append(g.keys, column)
	}
	switch {
	case len(g.Times) > 0:
		starts := make([]int64, len(g.Times))
		for i, t := range g.Times {
			starts[i] = t.UnixMilli()
		}
		g.keys = []string{"(" + timeBucket(starts, 0) + ")::BIGINT"}
	case len(g.Ranges) > 0:
		g.keys = []string{"(" + rangeBucket(g.sample, g.Ranges, 0) + ")::BIGINT"}
	case len(g.By) == 0:
		g.keys = []string{"0::BIGINT"}
	}
	if len(g.By) == 0 {
		g.rows = make([]query.Row, max(1, len(g.Times), len(g.Ranges)))
	}
	return g
}

func (g *group) result() query.Result {
	if len(g.By) == 0 {
		return query.Result{Rows: g.rows}
	}
	last := len(g.rows) - 1
	return query.Result{Rows: g.rows[:last], Missing: g.rows[last]}
}

// plain reports whether the grouping sees each selected event once, under one key. Such groupings can share a scan.
func (g *group) plain() bool {
	if len(g.By) == 1 {
		_, ok := single(g.By[0])
		return ok && g.Metric == ""
	}
	return len(g.By) == 0 && g.Metric == ""
}

// total reports whether all events fall in one row.
func (g *group) total() bool { return len(g.By) == 0 && len(g.rows) == 1 }

func (g *group) empty() bool {
	return !slices.ContainsFunc(g.rows, func(row query.Row) bool { return row.Count > 0 })
}

// keyNames returns the names that events gives the keys.
func (g *group) keyNames() []string {
	if len(g.By) == 0 {
		return []string{"place"}
	}
	names := make([]string, len(g.By))
	for i := range names {
		names[i] = fmt.Sprint("k", i)
	}
	return names
}

// events returns a subquery for the time, visitor, sample and keys of the selected events.
// An event comes once for each value of a field that has several.
func (g *group) events(selected string) string {
	columns, names := []string{"time", "visitor"}, g.keyNames()
	if g.sample != "" {
		columns = append(columns, g.sample+" AS sample")
		selected += " AND " + g.sample + " IS NOT NULL"
	}
	for i, key := range g.keys {
		columns = append(columns, key+" AS "+names[i])
	}
	sql := "(SELECT " + strings.Join(columns, ", ") + selected + ")"
	for i, field := range g.By {
		if _, ok := single(field); !ok {
			sql = fmt.Sprintf("(SELECT * REPLACE (unnest(%s) AS %s) FROM %s)", valuesIn(names[i], field), names[i], sql)
		}
	}
	return sql
}

// placed returns events with each one's position in rows as place, leaving out those that are in no row.
func (g *group) placed(selected string) string {
	if len(g.By) == 0 {
		return g.events(selected)
	}
	shown := make([]string, len(g.rows))
	for place, row := range g.rows {
		values := slices.Repeat([]string{"NULL::VARCHAR"}, len(g.By))
		for i, key := range row.Keys {
			if key != "" {
				values[i] = duck.Text(key)
			}
		}
		shown[place] = fmt.Sprintf("(%d::BIGINT, %s)", place, strings.Join(values, ", "))
	}
	names := g.keyNames()
	matches := make([]string, len(names))
	for i, name := range names {
		matches[i] = fmt.Sprintf("e.%[1]s IS NOT DISTINCT FROM shown.%[1]s", name)
	}
	return fmt.Sprintf("%s e JOIN (VALUES %s) shown(place, %s) ON %s",
		g.events(selected), strings.Join(shown, ", "), strings.Join(names, ", "), strings.Join(matches, " AND "))
}

// afterName returns the SQL for the extra column from a field's first value on, which is NULL if it has none.
func afterName(field string) string {
	start := entryStart(field)
	return fmt.Sprintf("substr(extra, nullif(instr(extra, %s), 0) + %d)", duck.Text(start), utf8.RuneCountInString(start))
}

// valuesIn returns the SQL for the list of a field's distinct values in the result of afterName, or of one NULL.
// Most fields have one value, and to split the text would cost as much as to read it.
func valuesIn(rest, field string) string {
	return fmt.Sprintf("CASE WHEN contains(%[1]s, %[2]s) THEN list_distinct([split_part(v, %[3]s, 1) FOR v IN string_split(%[1]s, %[2]s)]) "+
		"ELSE [left(%[1]s, instr(%[1]s, %[3]s) - 1)] END", rest, duck.Text(entryStart(field)), duck.Text(entryMark))
}

// sample returns the SQL for a field's first value if it is a valid timing, and NULL if not.
func sample(field string) string {
	if slices.Contains(timingFields[:], field) {
		return field
	}
	text, ok := single(field)
	if !ok {
		text = fmt.Sprintf("split_part(split_part(extra, %s, 2), %s, 1)", duck.Text(entryStart(field)), duck.Text(entryMark))
	}
	return fmt.Sprintf("CASE WHEN regexp_full_match(%[1]s, %[2]s) AND TRY_CAST(%[1]s AS DOUBLE) <= %[3]d THEN TRY_CAST(%[1]s AS DOUBLE) END",
		text, duck.Text(query.TimingPattern), query.MaxTiming)
}

// timeBucket returns the SQL for first plus the position of the last of starts that is not after an event.
// A run of equal buckets takes one division; only a change of the clocks or unequal months need a comparison.
func timeBucket(starts []int64, first int) string {
	last := len(starts) - 1
	if last == 0 {
		return strconv.Itoa(first)
	}
	width := starts[1] - starts[0]
	// The run is cut where the width changes, as near to its middle as can be, to keep the comparisons few.
	cut := 0
	for i := 1; i < last; i++ {
		if starts[i+1]-starts[i] != starts[i]-starts[i-1] && (cut == 0 || i <= last/2) {
			cut = i
		}
	}
	if cut == 0 {
		return fmt.Sprintf("%d + least((time - (%d)) // %d, %d)", first, starts[0], width, last)
	}
	return fmt.Sprintf("CASE WHEN time < %d THEN %s ELSE %s END", starts[cut], timeBucket(starts[:cut], first), timeBucket(starts[cut:], first+cut))
}

// rangeBucket returns the SQL for first plus the position of the last of starts that is not above a value.
func rangeBucket(value string, starts []float64, first int) string {
	if len(starts) == 1 {
		return strconv.Itoa(first)
	}
	cut := len(starts) / 2
	return fmt.Sprintf("CASE WHEN %s < '%v'::DOUBLE THEN %s ELSE %s END",
		value, starts[cut], rangeBucket(value, starts[:cut], first), rangeBucket(value, starts[cut:], first+cut))
}
