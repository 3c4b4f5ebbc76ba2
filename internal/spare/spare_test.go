package spare

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKeepsAFewItemsOfUsualSize(t *testing.T) {
	list := New(func() *int { return new(int) })
	list.Put(new(-1), largest+1)
	for n := range kept + 2 {
		list.Put(new(n+1), largest)
	}
	var got []int
	for range kept + 1 {
		got = append(got, *list.Get())
	}
	assert.Equal(t, []int{1, 2, 3, 4, 0}, got)
}
