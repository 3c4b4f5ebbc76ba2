package esquery

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
)

const (
	// visitorPrecision counts all but exactly up to that many, and beyond with a standard error of 0.4%.
	visitorPrecision = 12_000
	// Two digits give an HDR histogram bins of at most 1/128 of their value. The default
	// t-digest promises no bound on the value, and interpolates between samples.
	histogramDigits = 2
	binWidth        = 1.0 / 128
	// tinySample is the least sample above zero that the histogram gets. One of 1e-300 would make it fail.
	tinySample = 1e-6
	// rungs makes ranks exact up to some 30,000 samples. Beyond, they may be one off.
	rungs = 16
)

type number struct {
	Value float64 `json:"value"`
}

type percentile struct {
	Percent float64 `json:"key"`
	Value   float64 `json:"value"`
}

// measures are the parts of a bucket that measured asks for.
type measures struct {
	Visitors number `json:"visitors"`
	First    number `json:"first"`
	Last     number `json:"last"`
	Samples  struct {
		Count       int64 `json:"doc_count"`
		Percentiles struct {
			Values []percentile `json:"values"`
		} `json:"inner"`
	} `json:"samples"`
}

// measured adds the group's measures to each bucket of an aggregation.
func (g *group) measured(aggregation object) object {
	wanted := object{}
	if places := g.q.mapped(query.VisitorField); g.Visitors && len(places) > 0 {
		wanted["visitors"] = object{"cardinality": object{"field": places[0].name, "precision_threshold": visitorPrecision}}
	}
	if g.Seen {
		wanted["first"], wanted["last"] = object{"min": object{"field": event.TimeField}}, object{"max": object{"field": event.TimeField}}
	}
	if g.Metric != "" && len(g.Ranges) == 0 {
		outside := anyOf(within(g.Metric, object{"lt": 0}), within(g.Metric, object{"gt": 0, "lt": tinySample}), within(g.Metric, object{"gt": query.MaxTiming}))
		wanted["samples"] = where(not(outside), object{"percentiles": object{
			"field": g.Metric, "percents": ladder(), "keyed": false, "hdr": object{"number_of_significant_value_digits": histogramDigits},
		}})
	}
	aggregation["aggs"] = wanted
	return aggregation
}

func (g *group) fill(row *query.Row, b bucket) {
	if b.Count == 0 {
		return
	}
	row.Count, row.Visitors = b.Count, min(int64(b.Visitors.Value), b.Count)
	if g.Seen {
		row.First, row.Last = time.UnixMilli(int64(b.First.Value)).UTC(), time.UnixMilli(int64(b.Last.Value)).UTC()
	}
	for i, percent := range query.Percents {
		row.Percentiles[i] = roundest(atRank(b.Samples.Percentiles.Values, percent, b.Samples.Count))
	}
}

// ladder returns the percents to ask for. Some releases round a percent's rank up and others to the nearest, so
// only a percent within the last half of a rank means the same to all. Where that lies depends on the number of
// samples, which is not known yet; but of the steps 50, 25, 12.5, ... above a percent, one always lands there.
func ladder() (percents []float64) {
	for _, percent := range query.Percents {
		percents = append(percents, float64(percent))
		for rung := range rungs {
			percents = append(percents, min(float64(percent)+math.Ldexp(50, -rung), 100))
		}
	}
	slices.Sort(percents)
	return slices.Compact(percents)
}

// atRank picks from the ladder's answers the sample of rank ceil(samples * percent / 100).
func atRank(answers []percentile, percent int, samples int64) (value float64) {
	rank := (samples*int64(percent) + 99) / 100
	nearest := math.Inf(1)
	for _, answer := range answers {
		if distance := math.Abs(answer.Percent*float64(samples)/100 - (float64(rank) - 0.25)); distance < nearest {
			nearest, value = distance, answer.Value
		}
	}
	return value
}

// roundest returns the number with the fewest digits in the bin that ends at top. A
// percentile of 0.1 or 2500 then comes back as such, and not just past the limit of good.
func roundest(top float64) float64 {
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(top, 'e', 6, 64), "e")
	var value float64
	for kept := len("0."); kept <= len("0.000"); kept++ {
		if value, _ = strconv.ParseFloat(mantissa[:kept]+"e"+exponent, 64); value >= top*(1-binWidth) {
			break
		}
	}
	return value
}
