// Package sinktest holds the tests that every sink must pass.
package sinktest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/sink"
)

// Subject is a sink on an empty destination.
type Subject struct {
	Sink sink.Sink
	// Stored returns the JSON of every event that the destination holds, in any order.
	Stored func() [][]byte
}

// Events returns count distinct events of today, with arg_n counting up from first.
func Events(first, count int) event.Batch {
	var builder event.Builder
	batch := make(event.Batch, count)
	for i := range batch {
		builder.Begin(event.RandomID(time.Now()), "web")
		builder.AddString("arg_n", fmt.Sprint(first+i))
		batch[i] = builder.Finish()
	}
	return batch
}

// Run tests the contract. It calls open once for each test, and closes the sink.
func Run(t *testing.T, open func(t *testing.T) Subject) {
	for name, test := range map[string]func(*testing.T, Subject){
		"holds a batch when Write returns": holdsBatch,
		"keeps awkward text":               keepsText,
		"takes concurrent writes":          takesConcurrentWrites,
		"keeps no reference to a batch":    keepsNoReference,
		"accepts a repeat":                 acceptsRepeat,
	} {
		t.Run(name, func(t *testing.T) {
			subject := open(t)
			defer func() { assert.NoError(t, subject.Sink.Close()) }()
			test(t, subject)
		})
	}
}

func holdsBatch(t *testing.T, s Subject) {
	batch := Events(0, 300)
	require.NoError(t, s.Sink.Write(t.Context(), nil))
	require.NoError(t, s.Sink.Write(t.Context(), batch))
	s.requireHolds(t, decodeBatch(t, batch))
}

func keepsText(t *testing.T, s Subject) {
	var builder event.Builder
	builder.Begin(event.RandomID(time.Now()), "log")
	builder.AddString("message", "\"quoted\" \\ <b>首页</b> 😀\n\x00\t'; --"+strings.Repeat(" long", 20_000))
	builder.AddStrings("tags", []string{"a", "b"})
	batch := event.Batch{builder.Finish()}
	require.NoError(t, s.Sink.Write(t.Context(), batch))
	s.requireHolds(t, decodeBatch(t, batch))
}

func takesConcurrentWrites(t *testing.T, s Subject) {
	all := Events(0, 400)
	var group errgroup.Group
	for start := 0; start < len(all); start += 50 {
		group.Go(func() error { return s.Sink.Write(t.Context(), all[start:start+50]) })
	}
	require.NoError(t, group.Wait())
	s.requireHolds(t, decodeBatch(t, all))
}

func keepsNoReference(t *testing.T, s Subject) {
	batch := Events(0, 20)
	want := decodeBatch(t, batch)
	require.NoError(t, s.Sink.Write(t.Context(), batch))
	for _, e := range batch {
		clear(e.JSON)
	}
	s.requireHolds(t, want)
}

func acceptsRepeat(t *testing.T, s Subject) {
	batch := Events(0, 10)
	again := slices.Concat(batch[5:], batch[9:])
	require.NoError(t, s.Sink.Write(t.Context(), batch))
	require.NoError(t, s.Sink.Write(t.Context(), again))
	if deduplicator, ok := s.Sink.(sink.Deduplicator); ok {
		assert.EqualValues(t, len(again), deduplicator.Repeats())
	} else {
		batch = append(batch, again...)
	}
	s.requireHolds(t, decodeBatch(t, batch))
}

func (s Subject) requireHolds(t *testing.T, want []string) {
	t.Helper()
	var got []string
	for _, stored := range s.Stored() {
		got = append(got, canonical(t, stored))
	}
	require.ElementsMatch(t, want, got)
}

func decodeBatch(t *testing.T, batch event.Batch) []string {
	t.Helper()
	texts := make([]string, len(batch))
	for i, e := range batch {
		texts[i] = canonical(t, e.JSON)
	}
	return texts
}

// canonical orders keys and escapes alike, since a destination may change either.
func canonical(t *testing.T, object []byte) string {
	t.Helper()
	var decoded map[string]any
	require.NoError(t, json.Unmarshal(object, &decoded))
	encoded, err := json.Marshal(decoded)
	require.NoError(t, err)
	return string(encoded)
}
