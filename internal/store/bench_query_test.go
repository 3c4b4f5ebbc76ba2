//go:build cgo && unix

package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
	"github.com/alogd/alogd/web/api"
)

// view is a filter of the overview, for the API and for the plain table.
type view struct{ name, parameters, condition string }

func views() []view {
	return []view{
		{"whole", "", "true"},
		{"site", "site=example.com", "site = 'example.com'"},
		{"page", "filter=page:is:/cart", "page = '/cart'"},
		{"not", "filter=ua_browser:not:Firefox", "ua_browser IS DISTINCT FROM 'Firefox'"},
		{"any", "filter=country:any:US|DE&filter=ua_device:is:mobile", "country IN ('US', 'DE') AND ua_device = 'mobile'"},
		{"contains", "filter=page:contains:item", "page ILIKE '%item%'"},
		{"title", "filter=arg_title:is:Cart", "arg_title = 'Cart'"},
		{"address", "filter=clientip:is:192.0.2.71", "clientip = '192.0.2.71'"},
		{"custom", "filter=cookie_uid:is:337", "other['cookie_uid'] = '337'"},
	}
}

const benchRounds = 3

// month is the range that the questions are about.
type month struct{ from, to time.Time }

// BenchmarkOverview puts the overview's questions about 30 days to the store, and in turn to an ordinary table of the
// same events: a column for each known field, a map for the others, and no limit on memory. The answers must agree.
// Neither keeps answers between questions. ALOGD_BENCH_STORES names a folder that keeps the events between runs.
func BenchmarkOverview(b *testing.B) {
	for _, millions := range []int{1, 10} {
		name := fmt.Sprintf("%dM", millions)
		b.Run(name, func(b *testing.B) {
			data := filepath.Join(cmp.Or(os.Getenv("ALOGD_BENCH_STORES"), b.TempDir()), name)
			m := fill(b, filepath.Join(data, "store"), millions*1_000_000)
			plain := openPlain(b, data, m)
			handler := api.New(openIn(b, filepath.Join(data, "store")), api.Options{})
			for _, v := range views() {
				b.Run(v.name, func(b *testing.B) {
					compare(b, func() plainAnswer { return overview(b, handler, m, v.parameters) },
						func() plainAnswer { return plainOverview(b, plain, m, v.condition) })
				})
			}
		})
	}
}

// fill writes a month of events unless the store holds one.
func fill(b *testing.B, folder string, size int) month {
	s := openIn(b, folder)
	if count(b, s, everything()) == 0 {
		for batch := range traffic(b, size, days) {
			require.NoError(b, s.Write(b.Context(), batch))
		}
	}
	results, err := s.Aggregate(b.Context(), everything(), query.Grouping{Seen: true})
	require.NoError(b, err)
	require.GreaterOrEqual(b, results[0].Rows[0].Count, int64(size), "the filling was cut short: delete %s", folder)
	require.NoError(b, s.Close())
	first := results[0].Rows[0].First.Truncate(time.Second)
	return month{first, first.AddDate(0, 0, days)}
}

func compare(b *testing.B, ours, theirs func() plainAnswer) {
	want := theirs() // the first round brings the columns into memory, as a dashboard in use has them
	require.Positive(b, want.Summary.Pageviews, "the view tells nothing")
	require.Equal(b, want, ours())
	samples := map[string][]float64{}
	milliseconds := func(question func() plainAnswer) float64 {
		start := time.Now()
		question()
		return time.Since(start).Seconds() * 1000
	}
	for range benchRounds {
		own, peer := milliseconds(ours), milliseconds(theirs)
		for unit, value := range map[string]float64{"store-ms": own, "plain-ms": peer, "x-as-fast": peer / own} {
			samples[unit] = append(samples[unit], value)
		}
	}
	b.ReportMetric(0, "ns/op")
	for unit, values := range samples {
		b.ReportMetric(slices.Sorted(slices.Values(values))[benchRounds/2], unit)
	}
}

func overview(b *testing.B, handler http.Handler, m month, parameters string) (answer plainAnswer) {
	response := httptest.NewRecorder()
	target := "/overview?from=" + m.from.Format(time.RFC3339) + "&to=" + m.to.Format(time.RFC3339) + "&" + parameters
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, target, nil))
	require.Equal(b, http.StatusOK, response.Code, response.Body.String())
	require.NoError(b, json.Unmarshal(response.Body.Bytes(), &answer))
	return answer
}

// openPlain copies the store's month to a plain table, a day at a time, going on from where an earlier run stopped.
func openPlain(b *testing.B, data string, m month) *duck.Conn {
	db, err := duck.Open(data+"-plain.duckdb", nil)
	require.NoError(b, err)
	b.Cleanup(db.Close)
	conn, err := db.Connect()
	require.NoError(b, err)
	b.Cleanup(conn.Close)

	columns := []string{"make_timestamp_ms(time) AS timestamp", strings.Join(timingFields[:], ", "), fmt.Sprintf(
		"map_from_entries([(split_part(e, %[2]s, 1), split_part(e, %[2]s, 2)) FOR e IN string_split(extra, %[1]s) IF e <> '']) AS other",
		duck.Text(entryMark), duck.Text(valueMark))}
	for _, field := range textFields() {
		column, _ := single(field)
		columns = append(columns, column+` AS "`+field+`"`)
	}
	rows := "SELECT " + strings.Join(columns, ", ") + " FROM store." + eventsView
	path := strings.ReplaceAll(filepath.Join(data, "store", databaseFile), "'", "''")
	require.NoError(b, conn.Exec(b.Context(), "ATTACH '"+path+"' AS store (READ_ONLY); CREATE TABLE IF NOT EXISTS plain AS "+rows+" LIMIT 0"))
	var copied int64
	require.NoError(b, conn.Query(b.Context(), "SELECT epoch_ms(max(timestamp)) FROM plain", func(row duck.Row) { copied = row.Int(0) }))
	for day := m.from; day.Before(m.to); day = day.AddDate(0, 0, 1) {
		if day.UnixMilli() > copied {
			sql := fmt.Sprintf("INSERT INTO plain %s WHERE time >= %d AND time < %d ORDER BY time", rows, day.UnixMilli(), day.AddDate(0, 0, 1).UnixMilli())
			require.NoError(b, conn.Exec(b.Context(), sql))
		}
	}
	require.NoError(b, conn.Exec(b.Context(), "DETACH store; CHECKPOINT"))
	return conn
}

type plainRow struct {
	Value           string
	Count, Visitors int64
}

type plainRows struct{ Rows []plainRow }

// plainAnswer is the part of the overview that is compared.
type plainAnswer struct {
	Summary    struct{ Pageviews, Visitors, Events, Errors int64 }
	Breakdowns map[string]plainRows
}

// plainOverview leaves out the test for prefetches, of which the traffic has none.
func plainOverview(b *testing.B, conn *duck.Conn, m month, condition string) plainAnswer {
	run := func(columns string, from, to time.Time, rest string, visit func(duck.Row)) {
		require.NoError(b, conn.Query(b.Context(), fmt.Sprintf(
			"SELECT %s FROM plain WHERE timestamp >= '%s' AND timestamp < '%s' AND type = 'web' AND url LIKE '%%.gif' AND ua_device IS DISTINCT FROM 'bot' AND %s %s",
			columns, from.Format(time.DateTime), to.Format(time.DateTime), condition, rest), visit))
	}
	const (
		measures  = "count(*) AS n, count(DISTINCT visitor)"
		pageviews = "AND arg_t = 'pageview'"
		totals    = "count(*) FILTER (arg_t = 'pageview'), count(DISTINCT visitor) FILTER (arg_t = 'pageview'), " +
			"count(*) FILTER (arg_t = 'event'), count(*) FILTER (arg_t = 'exception')"
	)
	answer := plainAnswer{Breakdowns: map[string]plainRows{}}
	run(totals, m.from, m.to, "", func(row duck.Row) {
		s := &answer.Summary
		s.Pageviews, s.Visitors, s.Events, s.Errors = row.Int(0), row.Int(1), row.Int(2), row.Int(3)
	})
	run(totals, m.from.AddDate(0, 0, -days), m.from, "", func(duck.Row) {})
	run(measures, time.Now().UTC().Add(-5*time.Minute), time.Now().UTC(), pageviews, func(duck.Row) {})
	run("date_trunc('day', timestamp), "+measures, m.from, m.to, pageviews+" GROUP BY 1", func(duck.Row) {})
	for _, field := range query.Dimensions() {
		rows := []plainRow{}
		run(field+", "+measures, m.from, m.to, pageviews+" GROUP BY 1 ORDER BY n DESC, 1 LIMIT 11", func(row duck.Row) {
			if row.Text(0) != nil && len(rows) < 10 {
				rows = append(rows, plainRow{string(row.Text(0)), row.Int(1), row.Int(2)})
			}
		})
		answer.Breakdowns[field] = plainRows{rows}
	}
	return answer
}
