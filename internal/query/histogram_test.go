package query

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func histogramOf(metric Metric, samples ...float64) []Bar {
	ranges := metric.Ranges()
	rows := make([]Row, len(ranges))
	for _, sample := range samples {
		at, exact := slices.BinarySearch(ranges, sample)
		if !exact {
			at--
		}
		rows[at].Count++
	}
	return metric.Histogram(rows)
}

func TestHistogramsAreEvenAndSplitAtTheThresholds(t *testing.T) {
	for _, metric := range Metrics() {
		bars := histogramOf(metric, 0.07, 700)
		var starts []float64
		for i, bar := range bars[:evenBars] {
			assert.InDelta(t, *bars[0].To, *bar.To-bar.From, 1e-9, metric.Name)
			assert.Equal(t, *bar.To, bars[i+1].From, metric.Name)
			starts = append(starts, bar.From)
		}
		assert.Nil(t, bars[evenBars].To, metric.Name)
		assert.Subset(t, starts, []float64{0, metric.Good, metric.Poor}, metric.Name)
	}
}

func TestAHistogramFitsMostOfItsSamples(t *testing.T) {
	for name, c := range map[string]struct {
		metric  string
		samples []float64
		width   float64
		counts  map[float64]int64
	}{
		"none":                 {"drt", nil, 1, map[float64]int64{}},
		"quick":                {"drt", []float64{0, 0.5, 29.9}, 1, map[float64]int64{0: 2, 29: 1}},
		"on the last edge":     {"drt", []float64{1, 30}, 2, map[float64]int64{0: 1, 30: 1}},
		"one in twenty slow":   {"drt", append(slices.Repeat([]float64{450}, 19), 60_000), 20, map[float64]int64{440: 19, 600: 1}},
		"one in nineteen slow": {"drt", append(slices.Repeat([]float64{450}, 18), 60_000), 5000, map[float64]int64{0: 18, 60_000: 1}},
		"the longest":          {"upload", []float64{MaxTiming}, 200_000, map[float64]int64{MaxTiming: 1}},
		"a vital":              {"cls", []float64{0.07, 0.29, 2, 3}, 0.01, map[float64]int64{0.07: 1, 0.29: 1, 0.3: 2}},
	} {
		bars, counts := histogramOf(MetricNamed(c.metric), c.samples...), map[float64]int64{}
		for _, bar := range bars {
			if bar.Count > 0 {
				counts[bar.From] = bar.Count
			}
		}
		assert.Equal(t, c.width, *bars[0].To, name)
		assert.Equal(t, c.counts, counts, name)
	}
}
