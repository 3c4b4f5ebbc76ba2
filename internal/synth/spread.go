package synth

import (
	"iter"
	"math"
	"time"
)

// Spread yields count beacons from one time up to another, in time order.
// Afternoons and weekdays are busiest, by the clock of from's zone.
func (g *Generator) Spread(count int, from, to time.Time) iter.Seq[Beacon] {
	return func(yield func(Beacon) bool) {
		const step = 10 * time.Minute
		weight := func(start time.Time) float64 { return busyness(start) * min(step, to.Sub(start)).Seconds() }
		total := 0.0
		for start := from; start.Before(to); start = start.Add(step) {
			total += weight(start)
		}
		// Each beacon falls somewhere in its own equal share of the total weight.
		start, before, width := from, 0.0, weight(from)
		for i := range count {
			position := (float64(i) + g.random.Float64()) / float64(count) * total
			for position >= before+width && to.Sub(start) > step {
				start, before = start.Add(step), before+width
				width = weight(start)
			}
			at := start
			if width > 0 {
				length := min(step, to.Sub(start))
				at = start.Add(min(time.Duration((position-before)/width*float64(length)), length-1))
			}
			if !yield(g.Next(at)) {
				return
			}
		}
	}
}

func busyness(at time.Time) float64 {
	hour := float64(at.Hour()) + float64(at.Minute())/60
	level := 1 + 0.75*math.Cos((hour-15)/24*2*math.Pi)
	if day := at.Weekday(); day == time.Saturday || day == time.Sunday {
		level *= 0.65
	}
	// A slow swell keeps one week from looking like the next.
	return level * (1 + 0.12*math.Sin(float64(at.Unix())/(86400*1.7)))
}
