package esquery

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/query"
)

func TestLadderMeansOneRankHoweverItIsRounded(t *testing.T) {
	for samples := int64(1); samples <= 30_000; samples += 1 + samples/300 {
		for _, round := range []func(float64) float64{math.Ceil, math.Round} {
			var answers []percentile
			for _, percent := range ladder() {
				answers = append(answers, percentile{percent, round(percent * float64(samples) / 100)})
			}
			for _, percent := range query.Percents {
				want := math.Ceil(float64(samples*int64(percent)) / 100)
				require.Equal(t, want, atRank(answers, percent, samples), "p%d of %d", percent, samples)
			}
		}
	}
}

func TestExtremeSamplesOnDifferentDays(t *testing.T) {
	c := newCluster(t)
	for day, samples := range [][2]string{{"1e-300", "0"}, {"0.000001", "3600000"}, {"0.1", "0.1"}, {"3600000", "0.000002"}, {"0", "0"}, {"2500", "0.1"}} {
		c.write(onDay(t, day+1, `{"arg_cls":"`+samples[0]+`"}`, `{"arg_cls":"`+samples[1]+`"}`))
	}
	rows := c.aggregate(march(), query.Grouping{Metric: "arg_cls"}).Rows
	assert.Equal(t, []query.Row{{Count: 12, Percentiles: [...]float64{0.1, 2500, 3.6e6, 3.6e6}}}, rows)
}

func TestManyDistinctValues(t *testing.T) {
	const perDay = 11_000
	c := newCluster(t)
	for day := 1; day <= 2; day++ {
		objects := make([]string, perDay)
		for i := range objects {
			label := fmt.Sprint(day, "-", i)
			if i%1000 == 0 {
				label = "z" // the last in order
			}
			objects[i] = fmt.Sprintf(`{"visitor":"%d-%d","arg_eventAction":"play","arg_eventLabel":%q}`, day, i, label)
		}
		c.write(onDay(t, day, objects...))
	}
	assert.InEpsilon(t, 2*perDay, c.aggregate(march(), query.Grouping{Visitors: true}).Rows[0].Visitors, 0.02)

	rows := c.aggregate(march(), query.Grouping{By: []string{query.ActionField, query.LabelField}, Limit: 1}).Rows
	assert.Equal(t, []query.Row{{Keys: []string{"play", "z"}, Count: 22}}, rows)
	rows = c.aggregate(march(), query.Grouping{By: []string{query.LabelField}, Limit: 1200, Visitors: true}).Rows
	require.Len(t, rows, 1200)
	assert.Equal(t, query.Row{Keys: []string{"z"}, Count: 22, Visitors: 22}, rows[0])

	page, err := c.Events(t.Context(), query.Listing{Selection: march(), Limit: 10_000, Count: true})
	require.NoError(t, err)
	assert.Len(t, page.Events, 10_000)
	assert.EqualValues(t, 2*perDay, page.Total)
	assert.NotEmpty(t, page.Next)
}
