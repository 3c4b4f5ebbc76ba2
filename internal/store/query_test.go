//go:build cgo

package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/query/querytest"
)

func TestQueryContract(t *testing.T) {
	querytest.Run(t, func(t *testing.T, events event.Batch) querytest.Subject {
		s := openIn(t, t.TempDir())
		require.NoError(t, s.Write(t.Context(), events))
		return querytest.Subject{Backend: s}
	})
}

func TestAnyParameterCanBeATiming(t *testing.T) {
	s := openIn(t, t.TempDir())
	require.NoError(t, s.Write(t.Context(), adopt(t,
		`{"arg_hero":"10"}`, `{"arg_hero":["2e1","999"]}`, `{"arg_hero":"NaN"}`, `{"arg_hero":"-1"}`, `{"arg_hero":"14400000"}`, `{"arg_hero2":"5"}`)))
	results, err := s.Aggregate(t.Context(), everything(), query.Grouping{Metric: "arg_hero"})
	require.NoError(t, err)
	assert.Equal(t, []query.Row{{Count: 2, Percentiles: [...]float64{10, 20, 20, 20}}}, results[0].Rows)
}

func TestGroupsByEventID(t *testing.T) {
	s, batch := openIn(t, t.TempDir()), numbered(0, 200)
	require.NoError(t, s.Write(t.Context(), batch))
	grouping := query.Grouping{By: []string{event.IDField}, Limit: 200}
	want, err := querytest.NewNaive(batch).Aggregate(t.Context(), everything(), grouping)
	require.NoError(t, err)
	got, err := s.Aggregate(t.Context(), everything(), grouping)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
