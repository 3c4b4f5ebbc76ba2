package curate

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// timestring reads the date at the end of an index's name. A name that goes on after its date, such as
// logstash-2025.01.31-restored or a rollover's logstash-2025.01.31-000001, is not of that day.
type timestring struct {
	pattern *regexp.Regexp
	codes   string // the letter of each group in pattern
}

var timeCode = regexp.MustCompile(`%.?`)

func compileTimestring(text string) (timestring, error) {
	var codes []byte
	expression := timeCode.ReplaceAllStringFunc(regexp.QuoteMeta(text), func(code string) string {
		codes = append(codes, code[len(code)-1])
		if code == "%Y" || code == "%G" {
			return `(\d{4})`
		}
		return `(\d{2})`
	})
	whole := []string{"Y", "Ym", "Ydm", "HYdm", "my", "dmy", "Hdmy", "GV"}
	if !slices.Contains(whole, string(slices.Sorted(slices.Values(codes)))) {
		return timestring{}, fmt.Errorf("timestring %q is no whole date: write it like %%Y.%%m.%%d, %%Y.%%m.%%d.%%H, %%Y.%%m or, for weeks, %%G.%%V", text)
	}
	before := `(?:^|\D)`
	if slices.Contains(codes, 'y') {
		before = `(?:^\D?|\D\D)` // or %y.%m would find the year 2001 in 2025.01.31
	}
	pattern, err := regexp.Compile(before + expression + `$`)
	return timestring{pattern: pattern, codes: string(codes)}, err
}

// end returns the end of the hour, day, week, month or year that an index is for.
func (t timestring) end(name string, zone *time.Location) (end time.Time, dated bool) {
	match := t.pattern.FindStringSubmatch(name)
	if match == nil {
		return end, false
	}
	number := map[rune]int{'m': 1, 'd': 1}
	for i, code := range t.codes {
		number[code], _ = strconv.Atoi(match[i+1]) // the pattern admits only digits
	}
	has := func(code string) bool { return strings.Contains(t.codes, code) }
	if has("V") {
		return endOfWeek(number['G'], number['V'], zone)
	}
	year, month, day, hour := number['Y'], time.Month(number['m']), number['d'], number['H']
	if has("y") {
		year = 2000 + number['y']
	}
	if date := time.Date(year, month, day, hour, 0, 0, 0, time.UTC); date.Month() != month || date.Day() != day {
		return end, false
	}
	switch {
	case has("H"):
		hour++
	case has("d"):
		day++
	case has("m"):
		month++
	default:
		year++
	}
	return time.Date(year, month, day, hour, 0, 0, 0, zone), true
}

func endOfWeek(year, week int, zone *time.Location) (end time.Time, exists bool) {
	const alwaysInFirstWeek = 4
	monday := alwaysInFirstWeek - daysSinceMonday(time.Date(year, 1, alwaysInFirstWeek, 0, 0, 0, 0, time.UTC)) + 7*(week-1)
	_, actual := time.Date(year, 1, monday, 0, 0, 0, 0, time.UTC).ISOWeek()
	return time.Date(year, 1, monday+7, 0, 0, 0, 0, zone), actual == week
}

func daysSinceMonday(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }
