package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/brokertest"
	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/internal/testserver"
)

func redisAdmin(t *testing.T, server *testserver.RedisServer) *redis.Client {
	admin := redis.NewClient(&redis.Options{Addr: server.Addr})
	t.Cleanup(func() { admin.Close() })
	return admin
}

// It runs the manual's commands, and gives Redis the manual's ACL rule.
func TestBrokerManualWithARecordThatIsNoEvent(t *testing.T) {
	commands := regexp.MustCompile(`(?m)^alogd (serve .+)\nalogd (index .+)`).FindAllStringSubmatch(documented(t, "brokers.md", "alogd serve"), -1)
	require.Len(t, commands, 2)
	rule := documentedLine(t, "brokers.md", "user alogd ")
	list, topic := testserver.Redis(t, testserver.Config(rule)), brokertest.NewTopic(servers.Kafka(t).Addr)
	addJunk := []func(){
		func() { brokertest.Kcat(t, topic, "no JSON\n", "-P") },
		func() { require.NoError(t, redisAdmin(t, list).RPush(t.Context(), "logstash-list", "no JSON").Err()) },
	}
	for i, pair := range commands {
		indices := newDailyIndices(t, servers.OpenSearch(t))
		local := strings.NewReplacer("'", "", "kafka://kafka1:9092,kafka2:9092/alog", topic.String(),
			"localhost:6379", "alogd:PASSWORD@"+list.Addr, "http://localhost:9200", indices.To)
		beacons := newNumbered(t, start(t, t.TempDir(), strings.Fields(local.Replace(pair[1]))...))
		beacons.send(50)
		beacons.drained()
		addJunk[i]()
		beacons.send(50)
		indexer := start(t, t.TempDir(), strings.Fields(local.Replace(pair[2]))...)
		beacons.requireEachOnce(indices.numbers(beacons))
		eventually(t, func(c *assert.CollectT) { assert.EqualValues(c, 1, indexer.Ledger().Inputs[0].Dead) })
	}
}

func TestBrokerManualConfiguration(t *testing.T) {
	secure := servers.Kafka(t).Secure()
	config := localised(t, blocksOf(t, "brokers.md", "yaml")[0],
		"kafka://kafka1:9093/alog", brokertest.NewTopic(secure.SASLTLSAddr).String(), "collector", secure.User, "ca.pem", secure.Certs.CAFile)
	t.Setenv("KAFKA_PASSWORD", secure.Password)
	alogd := start(t, t.TempDir(), "serve", "--config", writeFile(t, t.TempDir(), "alogd.yaml", config))
	alogd.Beacon("t=pageview")
	assert.EqualValues(t, 1, alogd.WaitDrained().Outputs[0].Delivered)
}

func TestFaultRedisOutOfMemory(t *testing.T) {
	server := testserver.Redis(t, testserver.Config("maxmemory 1"))
	admin, list := redisAdmin(t, server), "redis://"+server.Addr
	collector := start(t, t.TempDir(), "serve", "--to", list)
	beacons := newNumbered(t, collector)
	beacons.send(5000)
	waitOutput(collector, "redis", func(o pipeline.OutputLedger) bool {
		return o.Failures > 3 && strings.Contains(o.LastError, "maxmemory")
	})
	assert.EqualValues(t, beacons.next.Load(), beacons.count(), "every beacon got its 200")
	assert.LessOrEqual(t, strings.Count(admin.ClientList(t.Context()).Val(), "\n"), 1+4)

	require.NoError(t, admin.ConfigSet(t.Context(), "maxmemory", "0").Err())
	indexer := start(t, t.TempDir(), "index", "--from", list, "--to", "file:events.json")
	beacons.requireEachOnce(func() []int {
		waitOutput(indexer, "file", func(o pipeline.OutputLedger) bool { return o.Delivered == int64(beacons.count()) })
		return numbersInFile(t, filepath.Join(indexer.Dir, "events.json"))()
	})
}
