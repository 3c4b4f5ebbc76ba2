package query

import "time"

// Interval is the width of a time series' buckets, by the clock and calendar of a time zone.
type Interval string

// Weeks begin on Monday.
const (
	Minute Interval = "minute"
	Hour   Interval = "hour"
	Day    Interval = "day"
	Week   Interval = "week"
	Month  Interval = "month"
	Year   Interval = "year"
)

// Intervals lists every interval, the shortest first.
func Intervals() []Interval { return []Interval{Minute, Hour, Day, Week, Month, Year} }

// IntervalFor returns the interval that suits a chart of a range.
func IntervalFor(from, to time.Time) Interval {
	const day = 24 * time.Hour
	switch length := to.Sub(from); {
	case length <= 3*time.Hour:
		return Minute
	case length <= 3*day:
		return Hour
	case length <= 100*day:
		return Day
	case length <= 400*day:
		return Week
	case length <= 4000*day:
		return Month
	default:
		return Year
	}
}

// Starts returns where each bucket that overlaps a range begins, or false if there are more than limit.
// A day on which the clocks change is shorter or longer, and an hour that is repeated is two buckets.
func (i Interval) Starts(from, to time.Time, zone *time.Location, limit int) ([]time.Time, bool) {
	var starts []time.Time
	for at := from; at.Before(to); {
		if len(starts) == limit {
			return nil, false
		}
		var start time.Time
		start, at = i.around(at.In(zone))
		starts = append(starts, start)
	}
	return starts, true
}

// around returns the bucket that holds t.
func (i Interval) around(t time.Time) (start, end time.Time) {
	year, month, day := t.Date()
	var years, months, days int
	switch i {
	case Minute:
		return clockBucket(t, time.Minute)
	case Hour:
		return clockBucket(t, time.Hour)
	case Day:
		days = 1
	case Week:
		day, days = day-(int(t.Weekday())+6)%7, 7
	case Month:
		day, months = 1, 1
	case Year:
		month, day, years = time.January, 1, 1
	}
	after := func(n int) time.Time {
		return startOfDay(year+n*years, month+time.Month(n*months), day+n*days, t.Location())
	}
	if !after(1).After(t) { // the clocks went back across midnight, and show the old date again
		return after(1), after(2)
	}
	return after(0), after(1)
}

// clockBucket also cuts at a change of the clocks, which in some zones is not a whole hour.
func clockBucket(t time.Time, width time.Duration) (start, end time.Time) {
	_, seconds := t.Zone()
	offset := time.Duration(seconds) * time.Second
	start = t.Add(offset).Truncate(width).Add(-offset)
	end = start.Add(width)
	since, until := t.ZoneBounds()
	if _, before := start.Zone(); before != seconds {
		start = since
	}
	if _, after := end.Zone(); after != seconds {
		end = until
	}
	return start, end
}

// startOfDay returns the first instant of a date. Some zones skip midnight, and some have it twice.
func startOfDay(year int, month time.Month, day int, zone *time.Location) time.Time {
	wall := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	// Try the offsets in force from a day earlier on, until one of them reaches the date.
	for at := wall.Add(-24 * time.Hour).In(zone); ; {
		_, offset := at.Zone()
		midnight := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if midnight.Before(at) {
			return at
		}
		_, until := at.ZoneBounds()
		if !until.After(at) || midnight.Before(until) {
			return midnight
		}
		at = until
	}
}

// Previous returns the start of the period that ends at from and is as long as the range.
// A range of whole days in the zone is compared with as many whole days.
func Previous(from, to time.Time, zone *time.Location) time.Time {
	from, to = from.In(zone), to.In(zone)
	firstDay, _ := Day.around(from)
	lastDay, _ := Day.around(to)
	milliseconds := to.UnixMilli() - from.UnixMilli()
	if !firstDay.Equal(from) || !lastDay.Equal(to) {
		return time.UnixMilli(from.UnixMilli() - milliseconds).In(zone)
	}
	const millisecondsPerDay = 86_400_000
	year, month, day := from.Date()
	return startOfDay(year, month, day-int((milliseconds+millisecondsPerDay/2)/millisecondsPerDay), zone)
}
