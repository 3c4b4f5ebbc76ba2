package query

import (
	"math"
	"slices"
)

const (
	evenBars = 30
	// coveredPercent of the samples lie in the even bars, so that a few slow loads cannot squeeze the others into one.
	coveredPercent = 95
)

// Bar counts the samples from From up to but not including To, which is nil in the last bar.
type Bar struct {
	From  float64  `json:"from"`
	To    *float64 `json:"to"`
	Count int64    `json:"count"`
}

// Ranges returns what to count for Histogram: where the bars begin, at every width that it may choose.
// It chooses by these counts because they, unlike percentiles, are the same in every store.
func (m Metric) Ranges() (starts []float64) {
	for _, width := range m.barWidths() {
		starts = append(starts, barStarts(width)...)
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

// Histogram gathers the rows of Ranges into bars of one width, and a last one for all larger samples.
func (m Metric) Histogram(rows []Row) (bars []Bar) {
	ranges := m.Ranges()
	for _, width := range m.barWidths() {
		starts := barStarts(width)
		bars = make([]Bar, len(starts))
		for i := range evenBars {
			bars[i].To, bars[i+1].From = &starts[i+1], starts[i+1]
		}
		at, total := 0, int64(0)
		for i, row := range rows {
			if at < evenBars && ranges[i] == starts[at+1] {
				at++
			}
			bars[at].Count += row.Count
			total += row.Count
		}
		if 100*(total-bars[evenBars].Count) >= coveredPercent*total {
			break
		}
	}
	return bars
}

// barWidths lists the widths to choose from, narrowest first.
func (m Metric) barWidths() []float64 {
	if m.barWidth > 0 {
		return []float64{m.barWidth}
	}
	return []float64{1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000, 200_000}
}

func barStarts(width float64) []float64 {
	starts := make([]float64, evenBars+1)
	for i := range starts {
		// A product of floats may miss the decimal that a sample is parsed from.
		starts[i] = math.Round(float64(i)*width*1000) / 1000
	}
	return starts
}
