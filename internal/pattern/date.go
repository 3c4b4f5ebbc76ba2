package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/alogd/alogd/event"
)

// layout is a date format split into runs of one character: "YYYY", ".", "MM".
type layout []string

func parseLayout(text string) (layout, error) {
	var runs layout
	for rest := []rune(text); len(rest) > 0; {
		size := 1
		for size < len(rest) && rest[size] == rest[0] {
			size++
		}
		run := string(rest[:size])
		if _, known := number(run, time.Time{}); !known && unicode.IsLetter(rest[0]) {
			return nil, fmt.Errorf("%q is no part of a date; use YYYY, YY, MM, dd, HH, mm, or xxxx and ww for weeks", run)
		}
		runs, rest = append(runs, run), rest[size:]
	}
	switch {
	case !strings.ContainsFunc(text, unicode.IsLetter):
		return nil, errors.New("the date is empty; write it like %{+YYYY.MM.dd}")
	case slices.Contains(runs, "ww") && strings.ContainsAny(text, "Yy"):
		return nil, errors.New("the last days of December can fall in week 01 of the next year; use xxxx with ww")
	}
	return runs, nil
}

// number returns what a run of letters stands for in Logstash's date formats.
func number(run string, t time.Time) (value int, known bool) {
	weekYear, week := t.ISOWeek()
	switch run {
	case "YYYY", "yyyy":
		return t.Year(), true
	case "YY", "yy":
		return t.Year() % 100, true
	case "MM":
		return int(t.Month()), true
	case "dd":
		return t.Day(), true
	case "HH":
		return t.Hour(), true
	case "mm":
		return t.Minute(), true
	case "xxxx":
		return weekYear, true
	case "ww":
		return week, true
	}
	return 0, false
}

func (l layout) format(t time.Time) string {
	var text []byte
	for _, run := range l {
		if value, known := number(run, t); known {
			text = fmt.Appendf(text, "%0*d", len(run), value)
		} else {
			text = append(text, run...)
		}
	}
	return string(text)
}

// dates formats a pattern's dates once for each minute. It remembers several minutes,
// since a backlog and live events often arrive interleaved.
type dates struct {
	layouts []layout
	zone    *time.Location
	recent  [64]atomic.Pointer[minuteDates]
}

type minuteDates struct {
	minute int64
	texts  []string
}

// of returns the text of each layout at the event's time.
func (d *dates) of(e event.Event) []string {
	if len(d.layouts) == 0 {
		return nil
	}
	milli := e.ID().UnixMilli()
	minute := milli / time.Minute.Milliseconds()
	slot := &d.recent[minute%int64(len(d.recent))]
	if known := slot.Load(); known != nil && known.minute == minute {
		return known.texts
	}
	texts := make([]string, len(d.layouts))
	for i, layout := range d.layouts {
		texts[i] = layout.format(time.UnixMilli(milli).In(d.zone))
	}
	slot.Store(&minuteDates{minute, texts})
	return texts
}
