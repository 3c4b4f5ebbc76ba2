package event

import (
	"strconv"
	"time"
)

// TimeLayout is how @timestamp is written.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// TimeWriter writes times in TimeLayout. Neighbouring events share their second, so it keeps the last one.
type TimeWriter struct {
	second int64
	text   []byte // up to and including the dot
}

// Append appends a time given in Unix milliseconds.
func (w *TimeWriter) Append(dst []byte, milli int64) []byte {
	if second := milli / 1000; second != w.second || w.text == nil {
		w.second = second
		w.text = time.Unix(second, 0).UTC().AppendFormat(w.text[:0], time.RFC3339)
		w.text[len(w.text)-1] = '.'
	}
	fraction := milli % 1000
	return append(append(dst, w.text...), byte('0'+fraction/100), byte('0'+fraction/10%10), byte('0'+fraction%10), 'Z')
}

// ParseTime reads a time that names its zone, or Unix seconds or milliseconds.
// It refuses a time without a zone, which could be any of some thirty instants.
func ParseTime(text []byte) (time.Time, bool) {
	var t time.Time
	if t.UnmarshalText(text) == nil {
		return t, ValidTime(t)
	}
	for _, layout := range [...]string{
		"02/Jan/2006:15:04:05 -0700", // nginx's $time_local
		"2006-01-02T15:04:05Z0700",
		"2006-01-02 15:04:05Z07:00",
		"2006-01-02 15:04:05Z0700",
		"2006-01-02 15:04:05 Z07:00",
		"2006-01-02 15:04:05 Z0700",
		time.RFC1123Z,
	} {
		if t, err := time.Parse(layout, string(text)); err == nil {
			return t, ValidTime(t)
		}
	}
	return parseUnixTime(text)
}

// parseUnixTime tells seconds from milliseconds by size. Both ranges run from 2001 to 2286.
func parseUnixTime(text []byte) (time.Time, bool) {
	number, err := strconv.ParseFloat(string(text), 64)
	switch {
	case err == nil && number >= 1e9 && number < 1e10:
		return time.UnixMicro(int64(number*1e6 + 0.5)), true
	case err == nil && number >= 1e12 && number < 1e13:
		return time.UnixMilli(int64(number)), true
	}
	return time.Time{}, false
}
