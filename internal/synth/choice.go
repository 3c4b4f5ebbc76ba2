package synth

import (
	"math/rand/v2"
	"slices"
)

// choice picks among items by weight.
type choice[T any] struct {
	items []T
	// upTo holds the running total of the weights.
	upTo  []float64
	total float64
}

func (c *choice[T]) add(weight float64, item T) {
	c.total += weight
	c.items, c.upTo = append(c.items, item), append(c.upTo, c.total)
}

// addZipf shares a weight among items so that the nth has 1/n of the first's.
func (c *choice[T]) addZipf(weight float64, items []T) {
	sum := 0.0
	for rank := range items {
		sum += 1 / float64(rank+1)
	}
	for rank, item := range items {
		c.add(weight/sum/float64(rank+1), item)
	}
}

func (c *choice[T]) pick(random *rand.Rand) T { return c.at(random.Float64()) }

// at returns the item at a fraction, from 0 to 1, of the total weight.
func (c *choice[T]) at(fraction float64) T {
	i, _ := slices.BinarySearch(c.upTo, fraction*c.total)
	return c.items[i]
}
