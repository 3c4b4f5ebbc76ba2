//go:build cgo

package store

import (
	"fmt"
	"math/rand/v2"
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

func TestRandomPageRulesGatherWhatTheirExpressionsMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 0))
	path := func(pieces ...string) string {
		text := "/"
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	objects := make([]string, 600)
	for i := range objects {
		objects[i] = fmt.Sprintf(`{"page":%q}`, path("/", "/", "a", "首", "_", "%", `\`, "\n"))
	}
	s, batch := openIn(t, t.TempDir()), adopt(t, objects...)
	require.NoError(t, s.Write(t.Context(), batch))
	grouping := query.Grouping{By: []string{query.PageField}, Limit: len(objects)}
	plain, err := s.Aggregate(t.Context(), everything(), grouping)
	require.NoError(t, err)
	for range 150 {
		rule, err := query.ParsePageRule(path("/", "/:id/", "/:id", ":x/", "*", "a", "首", "_", "%", `\`))
		require.NoError(t, err)
		selection := everything()
		selection.Pages = query.PageRules{rule}
		want := map[string]int64{}
		for _, row := range plain[0].Rows {
			want[selection.Pages.Name(row.Keys[0])] += row.Count
		}
		results, err := s.Aggregate(t.Context(), selection, grouping)
		require.NoError(t, err)
		got := map[string]int64{}
		for _, row := range results[0].Rows {
			got[row.Keys[0]] = row.Count
		}
		require.Equal(t, want, got, "rule %q", rule)
	}
}
