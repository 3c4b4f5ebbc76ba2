package api

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/alogd/alogd/internal/query"
)

// Limits on what a request may hold. They bound the work of a query, and no person at the dashboard meets them.
const (
	maxQueryBytes = 64 << 10
	maxRepeats    = 32 // of filter, rule and the words of q
	maxColumns    = 256
	maxValues     = 1000 // in all filters together
	maxBuckets    = 10_000
)

// request holds a request's parameters. Those that several routes share are checked on every route.
type request struct {
	values url.Values
	// selection has the scope and the bots parameter as given, if they were. See in.
	selection query.Selection
	zone      *time.Location
	now       time.Time
	interval  query.Interval
	maxRows   int
}

func parseRequest(rawQuery string, options Options) (*request, error) {
	if len(rawQuery) > maxQueryBytes {
		return nil, badRequestf("the query string has %d bytes, and the limit is %d", len(rawQuery), maxQueryBytes)
	}
	values, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, badRequestf("read the query string: %w; percent-encode each value", err)
	}
	// An event of this very millisecond is before the default end.
	r := &request{values: values, zone: options.Zone, now: time.UnixMilli(time.Now().UnixMilli() + 1), maxRows: options.MaxRows}
	for _, step := range []func() error{r.checkNames, r.parseZone, r.parseRange, r.parseFilters, r.parseSearch, r.parseRules, r.parseChoices} {
		if err := step(); err != nil {
			return nil, badRequest{err}
		}
	}
	r.selection.Pages = append(r.selection.Pages, options.PageRules...)
	return r, nil
}

// checkNames refuses what would otherwise be ignored, since a misspelt filter gives a wrong answer that looks right.
func (r *request) checkNames() error {
	for _, name := range slices.Sorted(maps.Keys(r.values)) {
		limit := 1
		switch name {
		case "filter", "rule":
			limit = maxRepeats
		case "field":
			limit = maxColumns
		case "from", "to", "tz", "site", "q", "bots", "scope", "interval", "limit", "by", "metric", "format", "cursor", "total", "contains":
		default:
			return badRequestf("unknown parameter %.40q: see docs/api.md", name)
		}
		if count := len(r.values[name]); count > limit {
			return badRequestf("%s is given %d times, and the limit is %d", name, count, limit)
		}
		if slices.ContainsFunc(r.values[name], func(value string) bool { return !utf8.ValidString(value) }) {
			return badRequestf("%s is not UTF-8", name)
		}
	}
	return nil
}

func (r *request) parseZone() (err error) {
	name := r.values.Get("tz")
	if name == "" {
		return nil
	}
	if r.zone, err = time.LoadLocation(name); err != nil || name == "Local" {
		return badRequestf("tz %.40q is no time zone: use a name like Europe/Berlin or UTC", name)
	}
	return nil
}

func (r *request) parseRange() (err error) {
	s := &r.selection
	if s.To, err = r.instant("to", r.now); err != nil {
		return err
	}
	if s.From, err = r.instant("from", s.To.Add(-24*time.Hour)); err != nil {
		return err
	}
	if !s.From.Before(s.To) {
		return badRequestf("from (%s) must be before to (%s)", r.format(s.From), r.format(s.To))
	}
	return nil
}

// instant rounds up to a millisecond, which selects the same events.
func (r *request) instant(name string, fallback time.Time) (time.Time, error) {
	text := r.values.Get(name)
	if text == "" {
		return fallback, nil
	}
	// The + of an offset becomes a space unless it is encoded.
	t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1))
	if err != nil {
		return t, badRequestf("%s %.40q is not an RFC 3339 time, like 2025-03-01T00:00:00Z", name, text)
	}
	return t.Add(time.Millisecond - 1).Truncate(time.Millisecond), nil
}

func (r *request) parseFilters() error {
	if site := r.values.Get("site"); site != "" {
		r.selection.Filters = []query.Filter{{Field: query.SiteField, Values: []string{site}}}
	}
	values := 0
	for _, text := range r.values["filter"] {
		filter, err := query.ParseFilter(text)
		if err != nil {
			return err
		}
		if values += len(filter.Values); values > maxValues {
			return badRequestf("the filters hold more than %d values", maxValues)
		}
		r.selection.Filters = append(r.selection.Filters, filter)
	}
	return nil
}

func (r *request) parseSearch() error {
	r.selection.Search = searchWords(r.values.Get("q"))
	if count := len(r.selection.Search); count > maxRepeats {
		return badRequestf("q has %d words, and the limit is %d: put a phrase in double quotes", count, maxRepeats)
	}
	return nil
}

// searchWords splits at white space, except between double quotes.
func searchWords(text string) []string {
	var words []string
	for i, part := range strings.Split(text, `"`) {
		if i%2 == 0 {
			words = append(words, strings.Fields(part)...)
		} else if part != "" {
			words = append(words, part)
		}
	}
	return words
}

func (r *request) parseRules() error {
	for _, text := range r.values["rule"] {
		rule, err := query.ParsePageRule(text)
		if err != nil {
			return err
		}
		r.selection.Pages = append(r.selection.Pages, rule)
	}
	return nil
}

func (r *request) parseChoices() error {
	var scopeErr, intervalErr, botsErr error
	r.selection.Scope, scopeErr = choice(r, "scope", query.Scopes()...)
	r.interval, intervalErr = choice(r, "interval", query.Intervals()...)
	r.selection.Bots, botsErr = r.flag("bots", false)
	return errors.Join(scopeErr, intervalErr, botsErr)
}

// choice returns one of the choices, or "" if the parameter is not given.
func choice[T ~string](r *request, name string, choices ...T) (T, error) {
	value := T(r.values.Get(name))
	if value != "" && !slices.Contains(choices, value) {
		return "", badRequestf("%s %.40q is not one of %v", name, value, choices)
	}
	return value, nil
}

func (r *request) flag(name string, fallback bool) (bool, error) {
	text := r.values.Get(name)
	if text == "" {
		return fallback, nil
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, badRequestf("%s %.40q is neither true nor false", name, text)
	}
	return value, nil
}

// in returns the selection, in the given scope unless the request names one.
func (r *request) in(scope query.Scope) query.Selection {
	return r.selection.In(cmp.Or(r.selection.Scope, scope))
}

// explored returns the selection for the routes that by default show every event, those of bots too.
func (r *request) explored() query.Selection {
	selection := r.in(query.Everything)
	selection.Bots = selection.Bots || r.values.Get("bots") == ""
	return selection
}

// limit reads a number of rows that max_rows bounds.
func (r *request) limit(least, fallback int) (int, error) {
	limit, err := r.number("limit", least, min(fallback, r.maxRows))
	if limit > r.maxRows {
		return 0, badRequestf("limit %d is above max_rows (%d): use the cursor or an export for more", limit, r.maxRows)
	}
	return limit, err
}

func (r *request) number(name string, least, fallback int) (int, error) {
	text := r.values.Get(name)
	if text == "" {
		return fallback, nil
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < least {
		return 0, badRequestf("%s %.40q must be a whole number, at least %d", name, text, least)
	}
	return number, nil
}

// field reads a parameter that must name a field.
func (r *request) field(name string) (string, error) {
	field := r.values.Get(name)
	if field == "" {
		return "", badRequestf("%[1]s is missing: name a field, like %[1]s=page", name)
	}
	if err := query.CheckField(field); err != nil {
		return "", badRequestf("%s: %w", name, err)
	}
	return field, nil
}

// buckets returns the interval of a time series and where its buckets begin.
func (r *request) buckets() (query.Interval, []time.Time, error) {
	interval := cmp.Or(r.interval, query.IntervalFor(r.selection.From, r.selection.To))
	starts, ok := interval.Starts(r.selection.From, r.selection.To, r.zone, maxBuckets)
	if !ok {
		return "", nil, badRequestf("interval %s gives more than %d buckets: choose a longer interval or a shorter range", interval, maxBuckets)
	}
	return interval, starts, nil
}

// format writes a time in the request's zone.
func (r *request) format(t time.Time) string { return t.In(r.zone).Format(time.RFC3339Nano) }
