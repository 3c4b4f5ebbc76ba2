//go:build cgo

package store

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
)

func TestOldestPagesThroughEveryEventInOrder(t *testing.T) {
	s := openIn(t, t.TempDir())
	events := append(numbered(0, oldestPageEvents+500), bulky(time.Unix(1_700_000_000, 0), 3)...)
	require.NoError(t, s.Write(t.Context(), events))
	slices.SortFunc(events, func(a, b event.Event) int { return compareKeys(keyOf(a.ID()), keyOf(b.ID())) })

	wanted := query.History{To: everything().To}
	first, err := s.Oldest(t.Context(), wanted)
	require.NoError(t, err)
	wanted.Cursor = first.Next
	second, err := s.Oldest(t.Context(), wanted)
	require.NoError(t, err)
	assert.Empty(t, second.Next)
	assert.True(t, slices.EqualFunc(append(first.Events, second.Events...), events, func(got []byte, want event.Event) bool { return bytes.Equal(got, want.JSON) }))

	one, err := s.Oldest(t.Context(), query.History{From: time.Unix(1_700_000_001, 0), To: time.Unix(1_700_000_002, 0)})
	require.NoError(t, err)
	assert.Len(t, one.Events, 1)
}
