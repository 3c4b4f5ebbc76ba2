package elastic

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/esclient/esdoc"
)

// seenIn returns the candidates of a batch, given each event's unmapped names.
func seenIn(events ...[]string) (found candidates) {
	for _, names := range events {
		found.add(names, event.RandomID(day()))
	}
	return found
}

func numbered(count int) (names []string) {
	for n := range count {
		names = append(names, fmt.Sprint("j", n))
	}
	return names
}

func TestKeyAmidAFloodIsChosenFirst(t *testing.T) {
	chosen := seenIn(numbered(1000), []string{"arg_task"}).choose(new(esdoc.Schema), 160, 320)
	assert.Contains(t, chosen, "arg_task")
	assert.Len(t, chosen, 160/floodShare)
}

func TestRetriedBatchIsNoRecurrence(t *testing.T) {
	var seen sightings
	id := event.RandomID(day())
	for range 10 {
		var found candidates
		found.add([]string{"junk", "junk"}, id)
		seen.count(found)
		assert.False(t, found.anyRecurs())
	}
}

func TestSightingsAreBounded(t *testing.T) {
	var seen sightings
	seen.count(seenIn(numbered(maxSightings + 10)))
	assert.LessOrEqual(t, len(seen), maxSightings)
}
