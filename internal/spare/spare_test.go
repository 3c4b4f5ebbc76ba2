package spare

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKeepsItemsOfUsualSizeWithinItsBudget(t *testing.T) {
	list := New(func() *int { return new(int) })
	for range 2 { // taking an item frees its share of the budget
		list.Put(new(-1), largest+1)
		for n := range 6 {
			list.Put(new(n+1), budget/4)
		}
		var got []int
		for range 5 {
			got = append(got, *list.Get())
		}
		assert.Equal(t, []int{4, 3, 2, 1, 0}, got)
	}
}
