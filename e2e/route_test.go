package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/brokertest"
	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/internal/testserver"
)

// writeRoutes replaces routes.conf. A | stands for a line's end.
func writeRoutes(t testing.TB, dir, text string) {
	t.Helper()
	writeFile(t, dir, "routes.conf", strings.ReplaceAll(text, "|", "\n"))
}

// reloadRoutes replaces routes.conf, and waits until the log has one more line with the outcome.
func reloadRoutes(d *daemon, text, outcome string) {
	d.t.Helper()
	before := strings.Count(d.Log(), outcome)
	writeRoutes(d.t, d.Dir, text)
	d.Signal(syscall.SIGHUP)
	eventually(d.t, func(c *assert.CollectT) { assert.Greater(c, strings.Count(d.Log(), outcome), before) })
}

const routesReloaded = "reloaded the routes"

// fileOutputs returns the flags for outputs that each write NAME.json.
func fileOutputs(names ...string) (flags []string) {
	for _, name := range names {
		flags = append(flags, "--to", fmt.Sprintf("file:%s.json?name=%[1]s", name))
	}
	return flags
}

// waitField waits until a field has exactly these values, in any order, in the file of a fileOutputs output.
func waitField(t testing.TB, dir, output, field string, want ...any) (events []object) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		var values []any
		events = readLines(c, filepath.Join(dir, output+".json"))
		for _, e := range events {
			values = append(values, e[field])
		}
		assert.ElementsMatch(c, want, values, "%s in %s", field, output)
	})
	return events
}

// waitFates waits for an input's accepted, routed, filtered and unmatched counts.
func waitFates(d *daemon, input string, want [4]int64) {
	d.t.Helper()
	d.WaitLedger(func(c *assert.CollectT, ledger pipeline.Ledger) {
		in := ledger.Inputs[slices.IndexFunc(ledger.Inputs, func(in pipeline.InputLedger) bool { return in.Name == input })]
		assert.Equal(c, want, [4]int64{in.Accepted, in.Routed, in.Filtered, in.Unmatched})
	})
}

func TestBeaconsAreRoutedByTagAndCannotChooseALabel(t *testing.T) {
	dir := t.TempDir()
	writeRoutes(t, dir, "<match web.exception>|to errors all|</match>|<match web.timing>|drop|</match>|<match web.**>|to all|</match>|"+
		"@audit:|<match **>|to errors|</match>")
	d := start(t, dir, append([]string{"serve", "--routes", "routes.conf"}, fileOutputs("all", "errors")...)...)
	for _, hitType := range []string{"pageview", "timing", "x@audit", "exception"} {
		d.Beacon("label=@audit&tag=a@audit&t=" + hitType)
	}
	waitFates(d, "collector", [4]int64{4, 3, 1, 0})
	waitField(t, dir, "all", "arg_t", "pageview", "x@audit", "exception")
	waitField(t, dir, "errors", "arg_t", "exception")
}

func TestInputsSetTagsAndLabels(t *testing.T) {
	dir := t.TempDir()
	writeRoutes(t, dir, "<match system.**>|to top|</match>|<match system.**@count_1h>|to counts|</match>|<match web.**@count_1h>|to counts|</match>")
	for _, name := range []string{"plain", "suffixed", "labelled"} {
		writeFile(t, dir, name+".log", name+"\n")
	}
	writeFile(t, dir, "alogd.yml", `
routes: routes.conf
label: count_1h
inputs:
  - {from: 'file:plain.log', tail_files: false, type: system}
  - {from: 'file:suffixed.log', tail_files: false, tag: system.error@count_1h}
  - {from: 'file:labelled.log', tail_files: false, tag: system.error, label: '@count_1h', name: labelled}`)
	d := start(t, dir, append([]string{"serve", "--config", "alogd.yml"}, fileOutputs("top", "counts")...)...)
	d.Beacon("t=pageview")
	waitField(t, dir, "top", "message", "plain")
	assert.NotContains(t, fmt.Sprint(waitField(t, dir, "counts", "message", "suffixed", "labelled", nil)), "count_1h")
}

func TestMistakesInRoutesAreFoundBeforeAnyEvent(t *testing.T) {
	const valid = "<match **>|to stdout|</match>"
	for _, c := range []struct{ config, routes, want string }{
		{"", "<match **>|to stdot|</match>", `routes.conf:2: no output is named "stdot": did you mean "stdout"`},
		{"", "<match a>|retag a|</match>", "routes.conf:2: routing loop"},
		{"label: gone", valid, "the routes do not define the label @gone"},
		{"inputs: [{from: 'heartbeat:', label: gone}]", valid, "alogd.yml:2: input heartbeat: the routes do not define the label @gone"},
		{"inputs: [{from: 'file:a.log', tag: a@gone}]", valid, "alogd.yml:2: input file: the routes do not define the label @gone"},
		{"inputs: [{from: 'heartbeat:', label: 'count_*'}]", valid, `"count_*" is no label`},
	} {
		dir := t.TempDir()
		writeRoutes(t, dir, c.routes)
		writeFile(t, dir, "alogd.yml", "outputs: ['stdout:']\n"+c.config+"\nroutes: routes.conf")
		for _, command := range [][]string{{"generate"}, {"check", "--offline"}, {"route", "a"}} {
			stdout, stderr, err := run(t, dir, append(command, "--config", "alogd.yml")...)
			require.Error(t, err, "%s with %+v", command, c)
			assert.Contains(t, stderr, c.want, command)
			assert.Empty(t, stdout, command)
		}
	}
}

func TestRouteCommandTellsWhyATagReachesNoOutput(t *testing.T) {
	dir := t.TempDir()
	writeRoutes(t, dir, "<match a.**>|drop|</match>|<match a.b>|to late|</match>")
	for tag, want := range map[string]string{"a.b": "dropped", "b": `no match in @ROOT takes the tag "b"`} {
		stdout, stderr := mustRun(t, dir, "route", "--routes", "routes.conf", tag)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, want)
		assert.Contains(t, stderr, "warning: routes.conf:4: <match a.b> can never match")
	}
	_, stderr := mustRun(t, dir, "check", "--offline", "--routes", "routes.conf", "--to", "stdout:?name=late", "--to", "file:x.json")
	assert.Contains(t, stderr, "no match sends to the output file")
	assert.NoDirExists(t, filepath.Join(dir, "data"))
}

func TestReloadingRoutesUnderLoadLosesAndRepeatsNothing(t *testing.T) {
	dir, outputs := t.TempDir(), []string{"even", "odd"}
	routesTo := func(output string) string {
		return "<filter **>|@type mutate|add meant " + output + "|</filter>|<match **>|to " + output + "|</match>"
	}
	writeRoutes(t, dir, routesTo("odd"))
	d := start(t, dir, append([]string{"serve", "--routes", "routes.conf"}, fileOutputs(outputs...)...)...)
	beacons := newNumbered(t, d)
	for round := range 6 {
		beacons.sendThrough(1000, func() { reloadRoutes(d, routesTo(outputs[round%2]), routesReloaded) })
		beacons.send(10)
	}
	before := d.WaitDrained()
	beacons.sendThrough(100, func() { reloadRoutes(d, routesTo("evn"), `routes.conf:6: no output is named \"evn\"`) })
	beacons.send(10)
	after := d.WaitDrained()
	requireBalanced(t, after)
	assert.Equal(t, before.Outputs[0].Received, after.Outputs[0].Received, "the old routes stay in force")

	require.EqualValues(t, beacons.next.Load(), beacons.count(), "every beacon was accepted")
	var numbers []int
	for _, output := range outputs {
		path := filepath.Join(dir, output+".json")
		events := readLines(t, path)
		require.NotEmpty(t, events)
		assert.False(t, slices.ContainsFunc(events, func(e object) bool { return e["meant"] != output }), "an event sees one version of the routes")
		numbers = append(numbers, numbersInFile(t, path)()...)
	}
	assert.Equal(t, slices.Sorted(slices.Values(beacons.acknowledged)), slices.Sorted(slices.Values(numbers)))
	assert.EqualValues(t, len(numbers), after.Outputs[0].Delivered+after.Outputs[1].Delivered)
}

func TestUnmatchedEventsOutliveARestartAndAreReplayed(t *testing.T) {
	// With one output, a file input has no spool.
	for _, outputs := range [][]string{{"out"}, {"out", "spare"}} {
		dir := t.TempDir()
		const parse = "<filter app>|@type json|remove_field message|</filter>|"
		writeRoutes(t, dir, parse+"<match other>|to out|</match>")
		writeFile(t, dir, "app.log", `{"n":1}`+"\nno JSON\n"+`{"n":2}`+"\n")
		d := start(t, dir, append([]string{"ship", "--routes", "routes.conf", "--from", "file:app.log?tag=app&tail_files=false"}, fileOutputs(outputs...)...)...)
		waitFates(d, "file", [4]int64{3, 0, 0, 3})
		d.Stop()
		letters, _ := mustRun(t, dir, "replay", "--list")
		assert.Equal(t, 2, strings.Count(letters, `no match in @ROOT takes the tag \"app\"`))
		assert.Equal(t, 1, strings.Count(letters, "routes.conf:1: json: message: not JSON"))

		d.Start()
		reloadRoutes(d, parse+"<match app>|to out|</match>", routesReloaded)
		mustRun(t, dir, "replay")
		waitField(t, dir, "out", "n", 1.0, 2.0)
		waitFates(d, "file", [4]int64{3, 2, 0, 1})

		d.Stop()
		writeRoutes(t, dir, parse+"<match app>|to out|</match>|<label @ERROR>|<match app>|to out|</match>|</label>")
		mustRun(t, dir, "replay")
		d.Start()
		events := waitField(t, dir, "out", "message", nil, nil, "no JSON")
		assert.Contains(t, events[2]["filter_error"], "json: message: not JSON")
		waitFates(d, "file", [4]int64{3, 3, 0, 0})
	}
}

func TestAStalledOutputHoldsUpNoOther(t *testing.T) {
	address := testserver.FreeAddr(t)
	receiver := start(t, t.TempDir(), "index", "--from", "forward://"+address, "--to", "file:out.json")
	dir := t.TempDir()
	writeRoutes(t, dir, "<match web.**>|to local forward|</match>")
	d := start(t, dir, append([]string{"serve", "--routes", "routes.conf", "--to", "forward://" + address}, fileOutputs("local")...)...)
	beacons := newNumbered(t, d)

	beacons.sendThrough(2000, func() { receiver.Signal(syscall.SIGSTOP) }) // its port stays open, and answers nothing
	beacons.send(8000)
	waitOutput(d, "local", func(o pipeline.OutputLedger) bool { return o.Delivered == int64(beacons.count()) })
	waitOutput(d, "forward", func(o pipeline.OutputLedger) bool { return o.Pending >= 7000 })

	receiver.Signal(syscall.SIGCONT)
	beacons.requireEachOnce(numbersInFile(t, filepath.Join(dir, "local.json")))
	requireBalanced(t, receiver.WaitDrained())
	beacons.requireEachOnce(numbersInFile(t, filepath.Join(receiver.Dir, "out.json")))
}

func TestTagLabelAndIDCrossEveryLink(t *testing.T) {
	for name, link := range map[string]func(t *testing.T) string{
		"forward": func(t *testing.T) string { return "forward://" + testserver.FreeAddr(t) },
		"redis":   func(t *testing.T) string { return "redis://" + testserver.Redis(t).Addr },
		"kafka":   func(t *testing.T) string { return brokertest.NewTopic(servers.Kafka(t).Addr).String() },
	} {
		t.Run(name, func(t *testing.T) {
			url, near, far := link(t), t.TempDir(), t.TempDir()
			writeRoutes(t, far, "<match db.slow@audit>|to audit|</match>|<match web.pageview>|to views|</match>|<match **>|to rest|</match>")
			start(t, far, append([]string{"index", "--routes", "routes.conf", "--from", url}, fileOutputs("audit", "views", "rest")...)...)

			writeRoutes(t, near, "<match web.timing>|retag db.slow@audit|</match>|<match ** **@audit>|to link copy|</match>")
			d := start(t, near, append([]string{"serve", "--routes", "routes.conf", "--to", url + "?name=link"}, fileOutputs("copy")...)...)
			for _, hitType := range []string{"timing", "pageview", "event"} {
				d.Beacon("title=%E9%A6%96%E9%A1%B5&t=" + hitType)
			}
			mustRun(t, near, "generate", "--count", "1", "--message", `{"type":"db.slow@audit","arg_t":"a type is no label"}`, "--to", url)

			arrived := slices.Concat(waitField(t, far, "audit", "arg_t", "timing"), waitField(t, far, "views", "arg_t", "pageview"),
				waitField(t, far, "rest", "arg_t", "event", "a type is no label"))
			assert.Subset(t, arrived, waitField(t, near, "copy", "arg_t", "timing", "pageview", "event"), "no field is added, lost or changed")
		})
	}
}

func TestHeartbeatShowsEachStagesDelayAndIsNoTraffic(t *testing.T) {
	broker := "redis://" + testserver.Redis(t).Addr
	shipper := start(t, t.TempDir(), "ship", "--from", "heartbeat:?interval=1h", "--to", broker)
	waitOutput(shipper, "redis", func(o pipeline.OutputLedger) bool { return o.Heartbeat != nil })
	waited := time.Since(shipper.Ledger().Outputs[0].Heartbeat.At) // in the broker, with no indexer
	indexer := start(t, t.TempDir(), "index", "--from", broker, "--to", "file:out.json")
	waitOutput(indexer, "file", func(o pipeline.OutputLedger) bool { return o.Heartbeat != nil })

	var delays []float64
	for _, d := range []*daemon{shipper, indexer} {
		_, metrics := send(t, http.MethodGet, d.AdminURL+"/metrics", "")
		for _, side := range []string{"input", "output"} {
			found := regexp.MustCompile(`(?m)^alogd_` + side + `_heartbeat_delay_seconds\{.*\} (.+)$`).FindStringSubmatch(metrics)
			require.NotNil(t, found, metrics)
			delay, err := strconv.ParseFloat(found[1], 64)
			require.NoError(t, err)
			delays = append(delays, delay)
		}
	}
	assert.IsNonDecreasing(t, delays)
	assert.GreaterOrEqual(t, delays[2], waited.Seconds())

	d := start(t, t.TempDir(), "serve", "--config", writeFile(t, t.TempDir(), "alogd.yml", "inputs: ['heartbeat:?interval=1h']"))
	host, err := os.Hostname()
	require.NoError(t, err)
	assert.Subset(t, d.WaitEvents(1)[0], object{"type": "heartbeat", "host": host})
	var summary object
	require.NoError(t, getJSON(d.AdminURL+"/api/summary", &summary))
	assert.Subset(t, summary, object{"pageviews": 0.0, "visitors": 0.0, "events": 0.0, "errors": 0.0})
}
