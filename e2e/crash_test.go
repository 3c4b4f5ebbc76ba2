package e2e

import (
	"strconv"
	"testing"

	"github.com/alogd/alogd/internal/brokertest"
	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/internal/testserver"
)

const crashBeacons = 200_000

// The short session and lease hand a killed indexer's work on sooner than the defaults do.
const quickSession, quickLease = "?session_timeout=2s", "?lease=1s"

// killAtWork returns a fault that kills an indexer once it has taken new events, and starts it again.
func killAtWork(indexer *daemon) func() {
	before := indexer.Ledger().Outputs[0]
	return func() {
		waitOutput(indexer, before.Name, func(now pipeline.OutputLedger) bool { return now.Received > before.Received })
		killAndStart(indexer)()
	}
}

func TestCrashesAlongTheWayThroughKafka(t *testing.T) {
	kafka := servers.Kafka(t)
	topic := brokertest.NewTopic(kafka.Addr).String()
	crashEachStage(t, &kafka.Server, topic, topic+quickSession)
}

func TestCrashesAlongTheWayThroughRedis(t *testing.T) {
	redis := testserver.Redis(t, testserver.Config("appendonly yes"))
	crashEachStage(t, &redis.Server, "redis://"+redis.Addr, "redis://"+redis.Addr+quickLease)
}

// crashEachStage kills the collector four times, the indexer four times, the broker and the search server.
func crashEachStage(t *testing.T, broker *testserver.Server, to, from string) {
	search := servers.OpenSearch(t)
	indices := newDailyIndices(t, search)
	collector := start(t, t.TempDir(), "serve", "--to", to)
	indexer := start(t, t.TempDir(), "index", "--from", from, "--to", indices.To)
	beacons := newNumbered(t, collector)
	const step = crashBeacons / 10
	for range 3 {
		beacons.sendThrough(step, killAndStart(collector))
		beacons.sendThrough(step, killAtWork(indexer))
	}
	beacons.sendThrough(step, broker.Kill)
	beacons.sendThrough(step, killAndStart(collector)) // with a backlog
	broker.Start()
	beacons.sendThrough(step, search.Kill)
	beacons.sendUntil(func() bool { return indexer.Ledger().Outputs[0].Failing })
	beacons.sendThrough(step, killAndStart(indexer)) // holding batches
	search.Start()
	beacons.requireEachOnce(indices.numbers(beacons, indexer))
}

func TestCrashesOfTheEmbeddedStore(t *testing.T) {
	alogd := start(t, t.TempDir(), "serve")
	beacons := newNumbered(t, alogd)
	for range 5 {
		beacons.sendThrough(crashBeacons/10, killAndStart(alogd))
		beacons.sendThrough(crashBeacons/10, killAtWork(alogd))
	}
	beacons.requireEachOnce(numbersInStore(t, alogd))
}

func TestTwoCollectorsAndTwoIndexersLoseOneEach(t *testing.T) {
	topic, indices := brokertest.NewTopic(servers.Kafka(t).Addr).String(), newDailyIndices(t, servers.OpenSearch(t))
	var collectors, indexers []*daemon
	for range 2 {
		collectors = append(collectors, start(t, t.TempDir(), "serve", "--to", topic))
		indexers = append(indexers, start(t, t.TempDir(), "index", "--from", topic+quickSession, "--to", indices.To))
	}
	beacons := newNumbered(t, collectors...)
	for tries := 0; tries < 50 && min(indexers[0].Ledger().Outputs[0].Received, indexers[1].Ledger().Outputs[0].Received) == 0; tries++ {
		beacons.send(3000) // until the two have shared the partitions
		indices.waitCount(beacons.count())
	}
	before := indexers[0].Ledger().Outputs[0]
	beacons.sendThrough(20_000, func() {
		collectors[0].Kill()
		// A rebalance can leave it without partitions for a while.
		beacons.sendUntil(func() bool { return indexers[0].Ledger().Outputs[0].Received > before.Received })
		indexers[0].Kill()
	})
	beacons.send(5000)
	collectors[0].Start() // its spool is on its own disk
	indices.waitCount(beacons.drained())
	indexers[0].Start() // only for its ledger: the other has done the rest
	beacons.requireEachOnce(indices.numbers(beacons, indexers...))
}

// ALOGD_TEST_KILLS=200 is the long form. Small segments put many a kill near the change of one.
func TestFaultKillsAtRandomPoints(t *testing.T) {
	alogd := storeAndFile(t, "max_size: 2MiB")
	alogd.Start()
	beacons := newNumbered(t, alogd)
	for range testSetting(t, "ALOGD_TEST_KILLS", 8, strconv.Atoi) {
		beacons.sendThrough(2+beacons.random.IntN(4000), killAndStart(alogd))
	}
	beacons.requireEachOnceInStoreAndFile(alogd.Dir)
}
