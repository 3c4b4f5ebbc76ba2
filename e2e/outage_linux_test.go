package e2e

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/brokertest"
	"github.com/alogd/alogd/internal/testserver"
)

// freeze makes a server hang: it keeps its connections, takes new ones and answers none.
func freeze(t *testing.T, server *testserver.Server) (thaw func()) {
	pid := server.PID()
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	return func() { require.NoError(t, syscall.Kill(pid, syscall.SIGCONT)) }
}

// hangBroker checks that beacons are answered, that both sides say what is wrong, and that both recover unaided.
func hangBroker(t *testing.T, broker *testserver.Server, beacons *numbered, indexer *daemon) {
	collector := beacons.collectors[0]
	beacons.sendThrough(4000, func() {
		defer freeze(t, broker)()
		beacons.send(1000)
		waitOutput(collector, collector.Ledger().Outputs[0].Name, isFailing)
		eventually(t, func(c *assert.CollectT) { assert.True(c, indexer.Ledger().Inputs[0].Failing) })
	})
	beacons.send(1000)
}

func TestFaultRedisHangs(t *testing.T) {
	redis := testserver.Redis(t)
	address := "redis://" + redis.Addr + "?timeout=1s"
	beacons := newNumbered(t, start(t, t.TempDir(), "serve", "--to", address))
	indexer := start(t, t.TempDir(), "index", "--from", address+"&lease=1s", "--to", "file:events.json")
	hangBroker(t, &redis.Server, beacons, indexer)
	beacons.requireEachOnce(func() (numbers []int) {
		total := beacons.drained()
		eventually(t, func(c *assert.CollectT) { // the lag alone may be an answer from before the last beacons
			require.Equal(c, new(int64(0)), indexer.Ledger().Inputs[0].Lag)
			numbers = numbersInFile(c, filepath.Join(indexer.Dir, "events.json"))()
			assert.GreaterOrEqual(c, len(numbers), total)
		})
		requireBalanced(t, indexer.WaitDrained())
		return numbers
	})
}

func TestKafkaAndThenTheSearchServerHang(t *testing.T) {
	kafka, search := servers.Kafka(t), servers.OpenSearch(t)
	topic, indices := brokertest.NewTopic(kafka.Addr).String(), newDailyIndices(t, search)
	beacons := newNumbered(t, start(t, t.TempDir(), "serve", "--to", topic+"?timeout=2s"))
	indexer := start(t, t.TempDir(), "index", "--from", topic+quickSession+"&timeout=2s", "--to", indices.To+"&timeout=3s")
	beacons.send(1000)
	indices.waitCount(beacons.count())
	hangBroker(t, &kafka.Server, beacons, indexer)
	beacons.sendThrough(4000, func() {
		defer freeze(t, &search.Server)()
		beacons.send(1000)
		waitOutput(indexer, indexer.Ledger().Outputs[0].Name, isFailing)
	})
	beacons.requireEachOnce(indices.numbers(beacons, indexer))
}
