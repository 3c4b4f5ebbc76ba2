package redis

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/brokertest"
	"github.com/alogd/alogd/internal/testserver"
	redissink "github.com/alogd/alogd/sink/redis"
	"github.com/alogd/alogd/sink/sinktest"
	"github.com/alogd/alogd/source"
)

const (
	key        = "logstash-list"
	shortLease = 200 * time.Millisecond
	// acl is the rule that docs/brokers.md gives. Every test works under it.
	acl = "user alogd on >secret ~logstash-list* +select +info +llen +rpush +eval +evalsha +time +lrange +ltrim +del +zadd +zrem +zrangebyscore"
)

// fixture is a Redis of the test's own, with a sink that fills it.
type fixture struct {
	t      testing.TB
	server *testserver.RedisServer
	admin  *redis.Client
	sink   *redissink.Sink
}

func newFixture(t testing.TB, config ...string) *fixture {
	server := testserver.Redis(t, testserver.Config(acl), testserver.Config(config...))
	options := redissink.DefaultOptions()
	options.CongestionThreshold = 0
	to, err := redissink.New(brokertest.URL(t, "redis://alogd:secret@"+server.Addr), options, brokertest.Quiet())
	require.NoError(t, err)
	f := &fixture{t: t, server: server, sink: to, admin: redis.NewClient(&redis.Options{Addr: server.Addr})}
	t.Cleanup(func() { f.sink.Close(); f.admin.Close() })
	return f
}

func (f *fixture) open(lease time.Duration) *Source {
	options := DefaultOptions()
	options.Lease = lease
	s, err := New(brokertest.URL(f.t, "redis://alogd:secret@"+f.server.Addr), options, brokertest.Quiet())
	require.NoError(f.t, err)
	f.t.Cleanup(func() { s.Close() })
	return s
}

func (f *fixture) write(count int) []string {
	batch := sinktest.Events(0, count)
	require.NoError(f.t, f.sink.Write(f.t.Context(), batch))
	return brokertest.Texts(batch)
}

func (f *fixture) requireLag(s *Source, want int64) {
	f.t.Helper()
	lag, err := s.Lag(f.t.Context())
	require.NoError(f.t, err)
	require.Equal(f.t, want, lag)
}

// finish commits, and then nothing may be left in Redis.
func (f *fixture) finish(held brokertest.Held) {
	f.t.Helper()
	held.Commit(f.t)
	keys, err := f.admin.Keys(f.t.Context(), "*").Result()
	require.NoError(f.t, err)
	require.Empty(f.t, keys)
}

// kill stops a consumer without letting it end its leases.
func kill(s *Source) {
	s.stop()
	s.renewing.Wait()
	s.client.Close()
}

func TestEventsArriveUnchangedWithTagAndLabel(t *testing.T) {
	f := newFixture(t)
	want := brokertest.Traffic(100)
	want[1].Tag, want[2].Label = "app.首页", "@AUDIT"
	require.NoError(t, f.sink.Write(t.Context(), want))
	s := f.open(time.Minute)
	require.NoError(t, s.Check(t.Context()))
	held := slices.Concat(brokertest.Read(t, s, 30), brokertest.Read(t, s, 30))
	f.requireLag(s, 100)
	assert.Equal(t, want[:60], held.Events())
	held[:1].Commit(t)
	f.requireLag(s, 70)
	held = append(held[1:], brokertest.Read(t, s, 40)...)
	assert.Equal(t, want[30:], held.Events())
	f.finish(held)
	brokertest.RequireNothing(t, s, 0)
}

func TestWantBoundsABatch(t *testing.T) {
	f := newFixture(t)
	all, s := f.write(20_300), f.open(time.Minute)
	for _, test := range []struct{ events, bytes, want int }{
		{20_000, 1 << 30, 20_000}, // more than Lua can unpack at once
		{1000, 100 * len(all[20_000]), 100},
		{1000, 1, 1},
		{1000, 1 << 30, 199},
	} {
		batch, err := s.Read(t.Context(), source.Want{Events: test.events, Bytes: test.bytes})
		require.NoError(t, err)
		require.Equal(t, all[:test.want], brokertest.Texts(batch.Events))
		all = all[test.want:]
	}
}

func TestReadWaitsForAnEventOrShutdown(t *testing.T) {
	f := newFixture(t)
	s, want := f.open(time.Minute), source.Want{Events: 10, Bytes: 1 << 20, Wait: time.Hour}
	time.AfterFunc(2*pollInterval, func() { f.admin.RPush(t.Context(), key, "{}") })
	batch, err := s.Read(t.Context(), want)
	require.NoError(t, err)
	assert.Len(t, batch.Events, 1)

	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(2*pollInterval, cancel)
	_, err = s.Read(ctx, want)
	assert.ErrorIs(t, err, context.Canceled)
	f.finish(brokertest.Held{batch})
}

func TestADeadConsumersBatchesReturnWithTheSameIds(t *testing.T) {
	f := newFixture(t)
	fromLogstash := `{"@timestamp":"2025-01-01T00:30:00.000Z","@version":"1","type":"nginx","message":"same"}`
	require.NoError(t, f.admin.RPush(t.Context(), key, fromLogstash, "not JSON", fromLogstash, `{"a":1}`, `{"a":1}`, "").Err())
	victim := f.open(shortLease)
	held := slices.Concat(brokertest.Read(t, victim, 4), brokertest.Read(t, victim, 2))
	events, unreadable := held.Events(), held.Unreadable()
	assert.Len(t, slices.Compact(brokertest.Texts(events)), 4, "equal elements are distinct events")
	assert.Equal(t, "2025-01-01T00:30:00.000Z", events[0].Time().Format(event.TimeLayout))
	assert.Equal(t, []string{"nginx", "log", ""}, []string{string(events[0].Type()), string(events[2].Type()), events[0].Tag})
	require.Len(t, unreadable, 2)
	assert.Equal(t, "not JSON", string(unreadable[0].Text))
	assert.Regexp(t, `^Redis list logstash-list, batch \S+, element 2$`, unreadable[0].Where)
	assert.Error(t, unreadable[0].Err)

	kill(victim)
	again := brokertest.Read(t, f.open(time.Minute), 6)
	assert.ElementsMatch(t, events, again.Events())
	f.finish(again)
}

func TestALiveConsumerKeepsItsBatchesWithoutReading(t *testing.T) {
	const lease = 10 * time.Second // a busy machine may hold a renewal up
	f := newFixture(t)
	f.write(10)
	held := brokertest.Read(t, f.open(lease), 10)
	brokertest.RequireNothing(t, f.open(lease), lease*3/2)
	f.finish(held)
}

func TestCloseReturnsLeftoversAheadOfNewEvents(t *testing.T) {
	f := newFixture(t)
	all, first := f.write(20), f.open(time.Hour)
	brokertest.Read(t, first, 10)
	require.NoError(t, first.Close())
	assert.Equal(t, all, brokertest.Texts(brokertest.Read(t, f.open(time.Hour), 20).Events()))
}

func TestAnExpiredLeaseIsHarmless(t *testing.T) {
	f := newFixture(t)
	all, slow := f.write(10), f.open(time.Hour)
	held := brokertest.Read(t, slow, 10)
	slow.renew(t.Context(), 0)
	brokertest.RequireNothing(t, slow, 0) // it is not handed its own batch again

	slow.renew(t.Context(), 0)
	other := f.open(time.Hour)
	taken := brokertest.Read(t, other, 10)
	assert.Equal(t, all, brokertest.Texts(taken.Events()))
	held.Commit(t)
	other.renew(t.Context(), time.Hour) // this must not bring the lease back
	f.finish(nil)
	f.finish(taken)
}

func TestConsumersShareTheListWithoutRepeats(t *testing.T) {
	f := newFixture(t)
	all := f.write(4000)
	var (
		consumers sync.WaitGroup
		shares    [4][]string
	)
	for i := range shares {
		s := f.open(time.Minute)
		consumers.Go(func() {
			for {
				batch, err := s.Read(t.Context(), source.Want{Events: 37, Bytes: 1 << 20})
				if !assert.NoError(t, err) || batch.Commit == nil {
					return
				}
				shares[i] = append(shares[i], brokertest.Texts(batch.Events)...)
				assert.NoError(t, batch.Commit(t.Context()))
			}
		})
	}
	consumers.Wait()
	assert.Equal(t, slices.Sorted(slices.Values(all)), slices.Sorted(slices.Values(slices.Concat(shares[:]...))))
	f.finish(nil)
}

func TestDrainsAFullRedis(t *testing.T) {
	f := newFixture(t)
	all := f.write(300)
	require.NoError(t, f.admin.ConfigSet(t.Context(), "maxmemory", "1").Err())
	require.ErrorContains(t, f.admin.RPush(t.Context(), key, "x").Err(), "OOM")
	require.ErrorContains(t, f.admin.BLMove(t.Context(), key, key, "LEFT", "LEFT", time.Second).Err(), "OOM")

	first := f.open(time.Hour)
	brokertest.Read(t, first, 100)
	require.NoError(t, first.Close()) // its lease must change though Redis is full
	second := f.open(time.Hour)
	f.requireLag(second, 300)
	held := brokertest.Read(t, second, 300)
	assert.Equal(t, all, brokertest.Texts(held.Events()))
	f.finish(held)
}

func TestSurvivesARestartThatForgetsTheScripts(t *testing.T) {
	f := newFixture(t, "appendonly yes", "appendfsync always") // or a kill during a sync loses the latest claims
	all, s := f.write(30), f.open(time.Minute)
	brokertest.Read(t, s, 10).Commit(t)
	held := brokertest.Read(t, s, 10)

	f.server.Kill()
	assert.Error(t, held[0].Commit(t.Context()))
	_, err := s.Read(t.Context(), source.Want{Events: 10, Bytes: 1 << 20})
	assert.ErrorContains(t, err, "check that Redis is up")
	f.server.Start()

	held = append(held, brokertest.Read(t, s, 10)...)
	assert.Equal(t, all[10:], brokertest.Texts(held.Events()))
	f.finish(held)
}

func TestAllKeysShareTheListsClusterSlot(t *testing.T) {
	f := newFixture(t, "cluster-enabled yes", "cluster-port "+strconv.Itoa(testserver.FreePort(t)))
	s := f.open(time.Minute)
	slot, err := f.admin.ClusterKeySlot(t.Context(), key).Result()
	require.NoError(t, err)
	assert.Equal(t, slot, f.admin.ClusterKeySlot(t.Context(), s.queue.leases).Val())
	assert.Equal(t, slot, f.admin.ClusterKeySlot(t.Context(), s.queue.batchPrefix+"name").Val())
}

func TestCheckFindsAUserWhoMayNotRunScripts(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.admin.ACLSetUser(t.Context(), "alogd", "-evalsha").Err())
	assert.ErrorContains(t, f.open(time.Minute).Check(t.Context()), "grant this user")
}

func BenchmarkRead(b *testing.B) {
	f := newFixture(b, `save ""`)
	brokertest.MeasureReads(b, f.sink, f.open(time.Minute))
}
