//go:build cgo && unix

package store

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/internal/store/duck"
	"github.com/alogd/alogd/sink/sinktest"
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

func ask(b *testing.B, handler http.Handler, target string) []byte {
	response := httptest.NewRecorder()
	month := "&from=" + monthStart.Format(time.RFC3339) + "&to=" + monthEnd.Format(time.RFC3339)
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, target+month, nil))
	if response.Code != http.StatusOK {
		b.Fatal(response.Body.String())
	}
	return response.Body.Bytes()
}

// timeQuery runs a question once to bring its columns into memory, as a dashboard in use has them.
func timeQuery(b *testing.B, question func()) {
	question()
	before, _ := usage(b)
	for b.Loop() {
		question()
	}
	after, peak := usage(b)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms/op")
	b.ReportMetric((after-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
	b.ReportMetric(peak, "peak-MB")
}

// BenchmarkOverview asks for the whole overview of 30 days. The store keeps no answers between questions.
func BenchmarkOverview(b *testing.B) {
	forEachSize(b, func(b *testing.B, folder string, size int) {
		s := openFilled(b, folder, size)
		handler := api.New(s, api.Options{})
		for _, v := range views() {
			b.Run(v.name, func(b *testing.B) { timeQuery(b, func() { ask(b, handler, "/overview?"+v.parameters) }) })
		}
		b.Run("collecting", func(b *testing.B) {
			defer collect(b, s)()
			timeQuery(b, func() { ask(b, handler, "/overview?") })
		})
	})
}

// collect writes 10,000 events a second, later than the month, until stop is called. That checks that all are there.
func collect(b *testing.B, s *Store) (stop func()) {
	ctx, cancel := context.WithCancel(b.Context())
	before, written := count(b, s, everything()), int64(0)
	var writer errgroup.Group
	writer.Go(func() error {
		for ticks := time.Tick(250 * time.Millisecond); ctx.Err() == nil; <-ticks {
			batch := sinktest.Events(0, 2500)
			if err := s.Write(b.Context(), batch); err != nil {
				return err
			}
			written += int64(len(batch))
		}
		return nil
	})
	return func() {
		cancel()
		require.NoError(b, writer.Wait())
		require.Equal(b, before+written, count(b, s, everything()))
	}
}

// BenchmarkOtherViews asks what the dashboard's other views ask, over 30 days.
func BenchmarkOtherViews(b *testing.B) {
	forEachSize(b, func(b *testing.B, folder string, size int) {
		handler := api.New(openFilled(b, folder, size), api.Options{})
		for _, c := range [][2]string{
			{"rules", "/overview?rule=/item/:id&rule=/post/*"}, {"performance", "/performance?"}, {"timings", "/timings?metric=drt&by=page"},
			{"errors", "/errors?"}, {"custom-events", "/custom-events?"}, {"pages", "/breakdown?by=page"}, {"page-loads", "/breakdown?by=arg_sid"},
			{"cookies", "/breakdown?by=cookie_uid"}, {"fields", "/fields?"}, {"events", "/events?"}, {"tail", "/events?total=false"},
			{"rare-events", "/events?filter=cookie_uid:is:337"}, {"search", "/events?q=typeerror"}, {"export", "/export?limit=100000"},
		} {
			b.Run(c[0], func(b *testing.B) { timeQuery(b, func() { ask(b, handler, c[1]) }) })
		}
	})
}

// BenchmarkPlainTable puts the overview's questions to an ordinary table of the same events, with a column
// for each known field, a map for the others, and no limit on memory. It checks that the answers agree.
func BenchmarkPlainTable(b *testing.B) {
	forEachSize(b, func(b *testing.B, folder string, size int) {
		s := openFilled(b, folder, size)
		want := map[string]plainAnswer{}
		for _, v := range views() {
			var answer plainAnswer
			require.NoError(b, json.Unmarshal(ask(b, api.New(s, api.Options{}), "/overview?"+v.parameters), &answer))
			want[v.name] = answer
		}
		require.NoError(b, s.Close())
		conn := openPlain(b, folder)
		for _, v := range views() {
			b.Run(v.name, func(b *testing.B) {
				timeQuery(b, func() { require.Equal(b, want[v.name], plainOverview(b, conn, v.condition)) })
			})
		}
	})
}

// openPlain copies the store's month to a plain table, a day at a time, going on from where an earlier run stopped.
func openPlain(b *testing.B, folder string) *duck.Conn {
	db, err := duck.Open(folder+"-plain.duckdb", nil)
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
	path := strings.ReplaceAll(filepath.Join(folder, databaseFile), "'", "''")
	require.NoError(b, conn.Exec(b.Context(), "ATTACH '"+path+"' AS store (READ_ONLY); CREATE TABLE IF NOT EXISTS plain AS "+rows+" LIMIT 0"))
	var copied int64
	require.NoError(b, conn.Query(b.Context(), "SELECT epoch_ms(max(timestamp)) FROM plain", func(row duck.Row) { copied = row.Int(0) }))
	for day := monthStart; day.Before(monthEnd); day = day.AddDate(0, 0, 1) {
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
func plainOverview(b *testing.B, conn *duck.Conn, condition string) plainAnswer {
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
	run(totals, monthStart, monthEnd, "", func(row duck.Row) {
		s := &answer.Summary
		s.Pageviews, s.Visitors, s.Events, s.Errors = row.Int(0), row.Int(1), row.Int(2), row.Int(3)
	})
	run(totals, monthStart.AddDate(0, 0, -days), monthStart, "", func(duck.Row) {})
	run(measures, time.Now().UTC().Add(-5*time.Minute), time.Now().UTC(), pageviews, func(duck.Row) {})
	run("date_trunc('day', timestamp), "+measures, monthStart, monthEnd, pageviews+" GROUP BY 1", func(duck.Row) {})
	for _, field := range query.Dimensions() {
		rows := []plainRow{}
		run(field+", "+measures, monthStart, monthEnd, pageviews+" GROUP BY 1 ORDER BY n DESC, 1 LIMIT 11", func(row duck.Row) {
			if row.Text(0) != nil && len(rows) < 10 {
				rows = append(rows, plainRow{string(row.Text(0)), row.Int(1), row.Int(2)})
			}
		})
		answer.Breakdowns[field] = plainRows{rows}
	}
	return answer
}
