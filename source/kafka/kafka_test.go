package kafka

import (
	"net/url"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/brokertest"
	"github.com/alogd/alogd/internal/testserver"
	kafkasink "github.com/alogd/alogd/sink/kafka"
	"github.com/alogd/alogd/sink/sinktest"
	"github.com/alogd/alogd/source"
)

var servers = testserver.Shared{KafkaOptions: []testserver.Option{
	testserver.Config("log.retention.check.interval.ms=200", "log.initial.task.delay.ms=0"),
	testserver.Config("authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "allow.everyone.if.no.acl.found=true", "super.users=User:ANONYMOUS"),
}}

func TestMain(m *testing.M) { servers.Main(m) }

// fixture is a new topic, with a sink that fills it.
type fixture struct {
	t       testing.TB
	topic   *url.URL
	options Options
	sink    *kafkasink.Sink
	log     brokertest.Log
}

func newFixture(t testing.TB, partitions int) *fixture {
	options := DefaultOptions()
	options.Partitions = partitions
	return fixtureAt(t, servers.Kafka(t).Addr, options)
}

func fixtureAt(t testing.TB, broker string, options Options) *fixture {
	f := &fixture{t: t, topic: brokertest.NewTopic(broker), options: options}
	sinkOptions := kafkasink.DefaultOptions()
	sinkOptions.Options = options.Options
	var err error
	f.sink, err = kafkasink.New(f.topic, sinkOptions, brokertest.Quiet())
	require.NoError(t, err)
	t.Cleanup(func() { f.sink.Close() })
	return f
}

func (f *fixture) open() *Source {
	s, err := New(f.topic, f.options, f.log.Logger())
	require.NoError(f.t, err)
	f.t.Cleanup(func() { s.Close() })
	return s
}

// write sends batches of ten new events, each to the next partition, and returns their JSON.
func (f *fixture) write(batches int) (texts []string) {
	for range batches {
		batch := sinktest.Events(len(texts), 10)
		f.eventually(func() error { return f.sink.Write(f.t.Context(), batch) })
		texts = append(texts, brokertest.Texts(batch)...)
	}
	return texts
}

func (f *fixture) eventually(try func() error) {
	f.t.Helper()
	require.EventuallyWithT(f.t, func(t *assert.CollectT) { assert.NoError(t, try()) }, brokertest.Patience, 50*time.Millisecond)
}

func (f *fixture) requireLag(s *Source, want int64) {
	f.t.Helper()
	var lag int64
	f.eventually(func() (err error) { lag, err = s.Lag(f.t.Context()); return err })
	require.Equal(f.t, want, lag)
}

// consume reads and commits exactly these events.
func (f *fixture) consume(s *Source, want []string) {
	f.t.Helper()
	held := brokertest.Read(f.t, s, len(want))
	require.ElementsMatch(f.t, want, brokertest.Texts(held.Events()))
	held.Commit(f.t)
}

func TestEventsArriveUnchangedWithTagAndLabel(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	want := brokertest.Traffic(5000) // several fetches
	want[1].Tag, want[1].Label, want[2].Tag = "app.首页", "@AUDIT", ""
	require.NoError(t, f.sink.Write(t.Context(), want))
	f.options.FetchBytes = 1024 // less than any batch
	assert.Equal(t, want, brokertest.Read(t, f.open(), len(want)).Events())
}

func TestOnlyCommitMovesTheGroup(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 3)
	all := f.write(6)
	first := f.open()
	f.requireLag(first, 60)
	committed := brokertest.Read(t, first, 25) // this ends inside a record batch
	brokertest.Read(t, first, 35)
	f.requireLag(first, 60)
	seen := brokertest.Texts(committed.Events())
	committed.Commit(t)
	f.requireLag(first, 35)
	require.NoError(t, first.Close())

	second := f.open()
	rest := brokertest.Read(t, second, 35)
	assert.ElementsMatch(t, all, append(seen, brokertest.Texts(rest.Events())...))
	rest.Commit(t)
	f.requireLag(second, 0)
	brokertest.RequireNothing(t, second, 100*time.Millisecond)
}

func TestShortWaitsLoseNothingAndWantIsKept(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 3)
	all := f.write(9)
	s := f.open()
	var got []string
	wants := []source.Want{{Events: 3, Bytes: 1 << 20}, {Events: 100, Bytes: 2*len(all[0]) + 10, Wait: time.Microsecond}}
	for i, deadline := 0, time.Now().Add(brokertest.Patience); len(got) < len(all) && time.Now().Before(deadline); i++ {
		batch, _ := s.Read(t.Context(), wants[i%2])
		require.LessOrEqual(t, len(batch.Events), 3)
		got = append(got, brokertest.Texts(batch.Events)...)
		time.Sleep(time.Millisecond)
	}
	assert.ElementsMatch(t, all, got)
}

func TestUncommittedEventsOutliveLaterReads(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	s := f.open()
	want := f.write(1)
	head, tail := brokertest.Read(t, s, 4), brokertest.Read(t, s, 6)
	head.Commit(t)
	for range 3 {
		f.write(1)
		brokertest.Read(t, s, 10)
	}
	assert.Equal(t, want[4:], brokertest.Texts(tail.Events()))
}

func TestForeignRecordsKeepTheirIdentity(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.options.Type = "app"
	s := f.open()
	f.eventually(func() error { _, err := s.client.EnsureTopic(t.Context()); return err })
	start := time.Now().Truncate(time.Millisecond)
	brokertest.Kcat(t, f.topic, `{"message":"same"}`+"\nnot JSON\n"+`{"message":"same"}`+"\n[1]\n", "-P", "-z", "zstd")
	brokertest.Kcat(t, f.topic, `{"@timestamp":"2025-01-01T00:30:00+08:00","type":"nginx"}`+"\n", "-P", "-z", "lz4", "-k", "key")

	held := brokertest.Read(t, s, 5)
	events := held.Events()
	require.Len(t, events, 3)
	assert.NotEqual(t, events[0].ID(), events[1].ID())
	assert.WithinRange(t, events[0].Time(), start, time.Now())
	assert.Equal(t, "app", string(events[0].Type()))
	assert.Empty(t, events[0].Tag)
	assert.Equal(t, "nginx", string(events[2].Type()))
	assert.Equal(t, "2024-12-31T16:30:00.000Z", events[2].Time().Format(event.TimeLayout))
	unreadable := held.Unreadable()
	require.Len(t, unreadable, 2)
	assert.Equal(t, "not JSON", string(unreadable[0].Text))
	assert.Equal(t, "Kafka topic "+s.client.Topic+", partition 0, offset 1", unreadable[0].Where)
	assert.Error(t, unreadable[0].Err)

	require.NoError(t, s.Close())
	assert.Equal(t, events, brokertest.Read(t, f.open(), 5).Events())
}

func TestTransactionMarkersAreCommittedNotDelivered(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	s := f.open()
	f.consume(s, f.write(1))
	brokertest.Kcat(t, f.topic, "{}\n", "-P", "-X", "transactional.id="+s.client.Topic)
	f.eventually(func() error { // the marker follows the producer's exit
		spans, err := s.client.Spans(t.Context())
		if err == nil && spans[0].End != 12 {
			return assert.AnError
		}
		return err
	})
	held := drain(t, s)
	assert.Len(t, held, 1)
}

func TestLogins(t *testing.T) {
	t.Parallel()
	for _, login := range brokertest.KafkaLogins(servers.Kafka(t)) {
		t.Run(login.Name, func(t *testing.T) {
			options := DefaultOptions()
			options.Options = login.Options
			f := fixtureAt(t, login.Addr, options)
			s := f.open()
			if login.Fix == "" {
				require.NoError(t, s.Check(t.Context()))
				f.consume(s, f.write(1))
				return
			}
			assert.ErrorContains(t, s.Check(t.Context()), login.Fix)
			_, err := s.Read(t.Context(), patient)
			assert.ErrorContains(t, err, login.Fix)
		})
	}
}

func TestMissingRightsAreNamed(t *testing.T) {
	t.Parallel()
	server := servers.Kafka(t)
	secure, admin := server.Secure(), fixtureAt(t, server.Addr, DefaultOptions()).open().client
	options := DefaultOptions()
	options.User, options.Password = secure.User, secure.Password
	for resource, fix := range map[kafka.ResourceType]string{
		kafka.ResourceTypeTopic: "Read (input) on the topic", kafka.ResourceTypeGroup: "Read on the group",
	} {
		f := fixtureAt(t, secure.SASLAddr, options)
		f.options.Group = f.topic.Path[1:]
		f.write(1)
		response, err := admin.CreateACLs(t.Context(), &kafka.CreateACLsRequest{ACLs: []kafka.ACLEntry{{
			ResourceType: resource, ResourceName: f.options.Group, ResourcePatternType: kafka.PatternTypeLiteral,
			Principal: "User:" + secure.User, Host: "*", Operation: kafka.ACLOperationTypeAll, PermissionType: kafka.ACLPermissionTypeDeny,
		}}})
		require.NoError(t, err)
		require.NoError(t, response.Errors[0])
		s := f.open()
		require.EventuallyWithT(t, func(c *assert.CollectT) { assert.ErrorContains(c, s.Check(t.Context()), fix) }, brokertest.Patience, 50*time.Millisecond)
		_, err = s.Read(t.Context(), patient)
		assert.ErrorContains(t, err, fix)
	}
}

var patient = source.Want{Events: 100, Bytes: 1 << 20, Wait: brokertest.Patience}

func TestBadOptionsAreErrors(t *testing.T) {
	for setting, change := range map[string]func(*Options){
		"session_timeout": func(o *Options) { o.SessionTimeout = -1 },
		"fetch_bytes":     func(o *Options) { o.FetchBytes = 0 },
		"type":            func(o *Options) { o.Type = "" },
		"timeout":         func(o *Options) { o.Timeout = 0 },
		"partitions":      func(o *Options) { o.Partitions = 0 },
	} {
		options := DefaultOptions()
		change(&options)
		_, err := New(brokertest.NewTopic("localhost"), options, brokertest.Quiet())
		assert.ErrorContains(t, err, setting+" is ")
	}
}

func BenchmarkRead(b *testing.B) {
	server := testserver.Kafka(b, testserver.Heap("1g"))
	b.Run("default", func(b *testing.B) {
		f := fixtureAt(b, server.Addr, DefaultOptions())
		brokertest.MeasureReads(b, f.sink, f.open())
	})
}
