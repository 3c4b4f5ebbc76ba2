package e2e

import (
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/brokertest"
	"github.com/alogd/alogd/internal/testserver"
)

const (
	goroutinesGauge  = "go_goroutines"
	descriptorsGauge = "process_open_fds"
	heapGauge        = "go_memstats_next_gc_bytes" // twice what was alive at the last collection
	residentGauge    = "process_resident_memory_bytes"
)

// gaugeHistory holds a process's samples of each gauge.
type gaugeHistory map[string][]float64

func (h gaugeHistory) sample(d *daemon) {
	_, metrics := send(d.t, http.MethodGet, d.AdminURL+"/metrics", "")
	for _, name := range []string{goroutinesGauge, descriptorsGauge, heapGauge, residentGauge} {
		value, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^` + name + ` (.+)`).FindStringSubmatch(metrics)[1], 64)
		require.NoError(d.t, err)
		h[name] = append(h[name], value)
	}
}

// assertFlat compares the last quarter of the samples with the second: the first is for warming up.
func (h gaugeHistory) assertFlat(t *testing.T, process, gauge string, slack float64) {
	t.Helper()
	quarter := len(h[gauge]) / 4
	early, late := median(h[gauge][quarter:2*quarter]), median(h[gauge][3*quarter:])
	t.Logf("%s: %s went from %.0f to %.0f", process, gauge, early, late)
	assert.LessOrEqual(t, late, early+slack, "%s of the %s", gauge, process)
}

// ALOGD_TEST_SOAK=20m is the long form, which adds Kafka and the search server to the file, Redis and the store.
func TestFaultSoakStaysFlat(t *testing.T) {
	const quickRounds, longRoundTime = 120, 250 * time.Millisecond
	length := testSetting(t, "ALOGD_TEST_SOAK", 0, time.ParseDuration)
	redis, relay := "redis://"+testserver.Redis(t).Addr, "forward://"+testserver.FreeAddr(t)
	collector := prepare(t, t.TempDir(), "serve", "--to", "file:events.json", "--to", redis)
	processes := map[string]*daemon{
		"collector": collector,
		"relay":     start(t, t.TempDir(), "index", "--from", redis, "--to", relay),
		"store":     prepare(t, t.TempDir(), "serve"),
	}
	store := processes["store"]
	store.Command = append(store.Command, "--config", writeFile(t, store.Dir, "alogd.yaml", "inputs: [{from: '"+relay+"'}]"))
	store.Start()
	beacons, rounds, roundTime := newNumbered(t, collector), quickRounds, pollGap
	stored := []func() []int{numbersInFile(t, filepath.Join(collector.Dir, "events.json")), func() []int {
		store.WaitEvents(beacons.drained())
		return numbersInStore(t, store)()
	}}
	if length > 0 {
		rounds, roundTime = int(length/longRoundTime), longRoundTime
		topic, indices := brokertest.NewTopic(servers.Kafka(t).Addr).String(), newDailyIndices(t, servers.OpenSearch(t))
		collector.Command = append(collector.Command, "--to", topic)
		processes["indexer"] = start(t, t.TempDir(), "index", "--from", topic, "--to", indices.To)
		stored = append(stored, indices.numbers(beacons, processes["indexer"]))
	}
	collector.Start()

	histories := map[string]gaugeHistory{}
	for name := range processes {
		histories[name] = gaugeHistory{}
	}
	pace := time.NewTicker(roundTime)
	defer pace.Stop()
	for round := range rounds {
		<-pace.C
		beacons.send(100) // on new connections
		status, _ := send(t, http.MethodPost, collector.URL+"/t.gif", "no gzip", "Content-Encoding: gzip", "Connection: close")
		require.Equal(t, http.StatusBadRequest, status)
		if round%(rounds/40) == 0 {
			require.NoError(t, getJSON(store.AdminURL+"/api/breakdown?by=page", new(object)))
			for name, process := range processes {
				histories[name].sample(process)
			}
		}
	}
	for _, numbers := range stored {
		beacons.requireEachOnce(numbers)
	}
	for name, history := range histories {
		requireBalanced(t, processes[name].WaitDrained())
		history.assertFlat(t, name, goroutinesGauge, 20)
		history.assertFlat(t, name, descriptorsGauge, 20)
		history.assertFlat(t, name, heapGauge, 16e6)
		if length > 0 && name != "store" { // DuckDB's cache grows up to its memory_limit
			history.assertFlat(t, name, residentGauge, 16e6)
		}
	}
}
