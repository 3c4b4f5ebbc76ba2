package redis

import (
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/brokertest"
	"github.com/alogd/alogd/internal/testserver"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/sink/sinktest"
)

const key = "logstash-list"

// open returns a sink on database 2, and a client of the test's own on the same.
func open(t testing.TB, server *testserver.RedisServer, options Options) (*Sink, *redis.Client) {
	t.Helper()
	s, err := New(brokertest.URL(t, "redis://"+server.Addr+"/2"), options, brokertest.Quiet())
	require.NoError(t, err)
	admin := redis.NewClient(&redis.Options{Addr: server.Addr, DB: 2})
	t.Cleanup(func() { s.Close(); admin.Close() })
	return s, admin
}

func TestContract(t *testing.T) {
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		s, admin := open(t, testserver.Redis(t), DefaultOptions())
		return sinktest.Subject{Sink: s, Stored: func() (elements [][]byte) {
			require.NoError(t, admin.LRange(t.Context(), key, 0, -1).ScanSlice(&elements))
			return elements
		}}
	})
}

func TestTheListHoldsPlainEventsInOrder(t *testing.T) {
	s, admin := open(t, testserver.Redis(t), DefaultOptions())
	batch := brokertest.Traffic(10_000)
	require.NoError(t, s.Write(t.Context(), batch[:1]))
	require.NoError(t, s.Write(t.Context(), batch[1:]))
	assert.Equal(t, brokertest.Texts(batch), admin.LRange(t.Context(), key, 0, -1).Val())
	assert.Equal(t, []string{key}, admin.Keys(t.Context(), "*").Val())
}

func TestCongestionPausesWriting(t *testing.T) {
	server, options := testserver.Redis(t), DefaultOptions()
	options.CongestionThreshold = 15
	s, admin := open(t, server, options)
	batch := sinktest.Events(0, 10)
	require.NoError(t, s.Write(t.Context(), batch))
	require.NoError(t, s.Write(t.Context(), batch))

	restarted, _ := open(t, server, options)
	for _, err := range []error{s.Write(t.Context(), batch), restarted.Write(t.Context(), batch)} {
		assert.ErrorContains(t, err, "holds 20 events and congestion_threshold is 15")
		assert.NotErrorAs(t, err, new(*sink.BatchError))
	}
	assert.EqualValues(t, 20, admin.LLen(t.Context(), key).Val())

	require.NoError(t, admin.LTrim(t.Context(), key, 6, -1).Err())
	assert.NoError(t, s.Write(t.Context(), batch))
	options.CongestionThreshold = 0
	unlimited, _ := open(t, server, options)
	assert.NoError(t, unlimited.Write(t.Context(), batch))
}

func TestAFullRedisCostsFewSocketsAndRecovers(t *testing.T) {
	s, admin := open(t, testserver.Redis(t, testserver.Config("maxmemory 1")), DefaultOptions())
	batch := sinktest.Events(0, 10)
	var writers sync.WaitGroup
	for range 300 {
		writers.Go(func() { assert.ErrorContains(t, s.Write(t.Context(), batch), "raise maxmemory") })
	}
	writers.Wait()
	assert.LessOrEqual(t, s.client.PoolStats().Misses, uint32(4), "connections made")

	require.NoError(t, admin.ConfigSet(t.Context(), "maxmemory", "0").Err())
	require.NoError(t, s.Write(t.Context(), batch))
	assert.Equal(t, brokertest.Texts(batch), admin.LRange(t.Context(), key, 0, -1).Val())
}

func TestSurvivesARestart(t *testing.T) {
	server := testserver.Redis(t, testserver.Config("appendonly yes"))
	s, admin := open(t, server, DefaultOptions())
	batch := sinktest.Events(0, 20)
	require.NoError(t, s.Write(t.Context(), batch[:10]))
	server.Kill()
	assert.ErrorContains(t, s.Write(t.Context(), batch[10:]), "check that Redis is up")
	server.Start()
	require.NoError(t, s.Write(t.Context(), batch[10:]))
	assert.Equal(t, brokertest.Texts(batch), admin.LRange(t.Context(), key, 0, -1).Val())
}

// By default Redis syncs in the background, and answers from memory alone for as long as that takes.
func TestAKillDuringASlowSyncLosesNothing(t *testing.T) {
	server := testserver.Redis(t, testserver.Config("appendonly yes"))
	s, admin := open(t, server, DefaultOptions())
	repair := testserver.SpoilSyncs(t, server.PID(), "delay_enter=1s")
	var written event.Batch
	write := func() {
		batch := sinktest.Events(len(written), 10)
		require.NoError(t, s.Write(t.Context(), batch))
		written = append(written, batch...)
	}
	write()
	for admin.InfoMap(t.Context(), "persistence").Item("Persistence", "aof_pending_bio_fsync") == "0" {
		write()
	}
	write()
	server.Kill()
	repair()
	server.Start()
	assert.EqualValues(t, len(written), admin.LLen(t.Context(), key).Val())
}

func TestWarnsAtFirstContact(t *testing.T) {
	var log brokertest.Log
	s, err := New(brokertest.URL(t, "redis://"+testserver.Redis(t).Addr), DefaultOptions(), log.Logger())
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, s.Write(t.Context(), sinktest.Events(0, 1)))
	assert.Contains(t, log.String(), "appendonly yes")
	assert.NoError(t, s.Check(t.Context()))
}

func BenchmarkWrite(b *testing.B) {
	s, admin := open(b, testserver.Redis(b, testserver.Config(`save ""`)), DefaultOptions())
	brokertest.MeasureWrites(b, s, Batching(), func() { require.NoError(b, admin.Del(b.Context(), key).Err()) })
}
