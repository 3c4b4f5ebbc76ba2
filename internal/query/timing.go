package query

import "strconv"

// MaxTiming is the largest valid timing, an hour in milliseconds. A longer one
// comes from a sleeping laptop or a forgotten tab, and says nothing of the page.
const MaxTiming = 3_600_000

// TimingPattern matches the whole text of a number that may be a timing, in RE2's syntax.
const TimingPattern = `([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?`

// Timing reads a valid timing: a decimal number from zero to MaxTiming.
func Timing(text []byte) (float64, bool) {
	for i, c := range text {
		// ParseFloat alone would also take NaN, hexadecimal and a sign.
		if c-'0' > 9 && c != '.' && (i == 0 || c|0x20 != 'e' && c != '-' && c != '+') {
			return 0, false
		}
	}
	value, err := strconv.ParseFloat(string(text), 64)
	return value, err == nil && value <= MaxTiming
}

// Metric describes a timing or a Web Vital.
type Metric struct {
	// Name is the beacon's parameter.
	Name string
	// Unit is "ms", or empty for a score.
	Unit string
	// A value up to Good is good, and one above Poor is poor. Both are zero if there is no such standard.
	Good, Poor float64
	// barWidth divides Good and Poor, so that a histogram splits at both. Without it, the samples decide.
	barWidth float64
}

// Metrics lists the timings that the tracker and alog send.
func Metrics() []Metric {
	return []Metric{
		{Name: "lcp", Unit: "ms", Good: 2500, Poor: 4000, barWidth: 250},
		{Name: "inp", Unit: "ms", Good: 200, Poor: 500, barWidth: 25},
		{Name: "cls", Good: 0.1, Poor: 0.25, barWidth: 0.01},
		{Name: "fcp", Unit: "ms", Good: 1800, Poor: 3000, barWidth: 200},
		{Name: "ttfb", Unit: "ms", Good: 800, Poor: 1800, barWidth: 100},
		{Name: "ht", Unit: "ms"},
		{Name: "lt", Unit: "ms"},
		{Name: "drt", Unit: "ms"},
		{Name: "timingValue", Unit: "ms"},
	}
}

// MetricNamed returns one of Metrics, or else a page's own timing in milliseconds.
func MetricNamed(name string) Metric {
	for _, metric := range Metrics() {
		if metric.Name == name {
			return metric
		}
	}
	return Metric{Name: name, Unit: "ms"}
}

// Field returns the field that holds the metric.
func (m Metric) Field() string { return "arg_" + m.Name }
