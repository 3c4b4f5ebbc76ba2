package kafka

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/rawproduce"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/brokertest"
	"github.com/alogd/alogd/internal/testserver"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/sink/sinktest"
)

var servers testserver.Shared

func TestMain(m *testing.M) { servers.Main(m) }

func open(t testing.TB, topic *url.URL, options Options) *Sink {
	t.Helper()
	s, err := New(topic, options, brokertest.Quiet())
	require.NoError(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// stored reads the topic with kcat, so that the records are judged by another client than the one that wrote them.
func stored(t *testing.T, topic *url.URL, format string) []string {
	t.Helper()
	output := brokertest.Kcat(t, topic, "", "-C", "-e", "-X", "check.crcs=true", "-X", "fetch.wait.max.ms=10", "-f", format+`\n`)
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' })
}

func createTopic(t *testing.T, s *Sink, setting, value string) {
	t.Helper()
	response, err := s.client.CreateTopics(t.Context(), &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{{
		Topic: s.client.Topic, NumPartitions: 1, ReplicationFactor: 1,
		ConfigEntries: []kafka.ConfigEntry{{ConfigName: setting, ConfigValue: value}},
	}}})
	require.NoError(t, err)
	require.NoError(t, response.Errors[s.client.Topic])
	require.Eventually(t, func() bool { _, err := s.client.Spans(t.Context()); return err == nil }, brokertest.Patience, 20*time.Millisecond)
}

// incompressible returns an event that stays larger than size under any compression.
func incompressible(size int) event.Event {
	noise := make([]byte, size)
	rand.Read(noise)
	var builder event.Builder
	builder.Begin(event.RandomID(time.Now()), "log")
	builder.AddString("message", fmt.Sprintf("%x", noise))
	return builder.Finish()
}

func TestContract(t *testing.T) {
	server := servers.Kafka(t)
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		topic := brokertest.NewTopic(server.Addr)
		return sinktest.Subject{Sink: open(t, topic, DefaultOptions()), Stored: func() (values [][]byte) {
			for _, value := range stored(t, topic, "%s") {
				values = append(values, []byte(value))
			}
			return values
		}}
	})
}

func TestEachCompressionCarriesTagAndLabel(t *testing.T) {
	topic := brokertest.NewTopic(servers.Kafka(t).Addr)
	var want []string
	for _, name := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		options := DefaultOptions()
		require.NoError(t, options.Compression.UnmarshalText([]byte(name)))
		batch := sinktest.Events(0, 600)
		batch[0].Tag, batch[0].Label, batch[1].Tag = "app.db", "@AUDIT", "x"
		require.NoError(t, open(t, topic, options).Write(t.Context(), batch))
		texts := brokertest.Texts(batch)
		texts[0], texts[1] = "alogd-v1-tag=app.db,alogd-v1-label=@AUDIT"+texts[0], "alogd-v1-tag=x"+texts[1]
		want = append(want, texts...)
	}
	assert.Equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(stored(t, topic, "%h%s"))))
}

func TestCreatesTheTopicAndFillsEveryPartition(t *testing.T) {
	topic := brokertest.NewTopic(testserver.FreeAddr(t) + "," + servers.Kafka(t).Addr) // the first broker is down
	s := open(t, topic, DefaultOptions())
	require.NoError(t, s.Check(t.Context()))
	assert.NotContains(t, brokertest.Kcat(t, topic, "", "-L", "-X", "allow.auto.create.topics=false"), "partition 0", "a check changes nothing")
	for i := range 6 {
		require.NoError(t, s.Write(t.Context(), sinktest.Events(i, 1)))
	}
	assert.ElementsMatch(t, []string{"0", "1", "2", "3", "4", "5"}, stored(t, topic, "%p"))
}

func TestReportsAMissingTopicThatItMayNotCreate(t *testing.T) {
	options := DefaultOptions()
	options.CreateTopic = false
	topic := brokertest.NewTopic(servers.Kafka(t).Addr)
	s := open(t, topic, options)
	for _, err := range []error{s.Check(t.Context()), s.Write(t.Context(), sinktest.Events(0, 1))} {
		assert.ErrorContains(t, err, topic.Path[1:])
		assert.ErrorContains(t, err, "create the topic")
	}
}

func TestRefusesOnlyTheOversizedEvent(t *testing.T) {
	// The first event shares a request with its neighbours, and the second gets its own.
	for limit, size := range map[string]int{"20000": 30_000, "1048588": 1_500_000} {
		topic := brokertest.NewTopic(servers.Kafka(t).Addr)
		s := open(t, topic, DefaultOptions())
		createTopic(t, s, "max.message.bytes", limit)
		good := brokertest.Traffic(2000)
		var failed *sink.BatchError
		require.ErrorAs(t, s.Write(t.Context(), slices.Insert(slices.Clone(good), 7, incompressible(size))), &failed)
		assert.Empty(t, failed.Retry)
		require.Len(t, failed.Refused, 1)
		assert.Equal(t, 7, failed.Refused[0].Position)
		assert.ErrorContains(t, failed.Refused[0].Err, "max.message.bytes")
		assert.Equal(t, brokertest.Texts(good), stored(t, topic, "%s"))
	}
}

func TestAMisconfiguredTopicMakesNoDeadLetters(t *testing.T) {
	s := open(t, brokertest.NewTopic(servers.Kafka(t).Addr), DefaultOptions())
	createTopic(t, s, "cleanup.policy", "compact")
	err := s.Write(t.Context(), sinktest.Events(0, 3))
	assert.ErrorContains(t, err, "cleanup.policy")
	assert.NotErrorAs(t, err, new(*sink.BatchError))
}

// hook sees each produce request before it is sent, and may fail it.
type hook struct {
	kafka.RoundTripper
	before func(*rawproduce.Request) error
}

func (h hook) RoundTrip(ctx context.Context, addr net.Addr, request kafka.Request) (kafka.Response, error) {
	if produce, ok := request.(*rawproduce.Request); ok {
		if err := h.before(produce); err != nil {
			return nil, err
		}
	}
	return h.RoundTripper.RoundTrip(ctx, addr, request)
}

func TestABatchIsOneRequestThatAllReplicasAcknowledge(t *testing.T) {
	s := open(t, brokertest.NewTopic(servers.Kafka(t).Addr), DefaultOptions())
	var acks []int16
	s.client.Transport = hook{s.client.Transport, func(r *rawproduce.Request) error { acks = append(acks, r.Acks); return nil }}
	require.NoError(t, s.Write(t.Context(), sinktest.Events(0, Batching().Events)))
	assert.Equal(t, []int16{-1}, acks)
}

func TestRetriesOnlyWhatWasNotSent(t *testing.T) {
	topic := brokertest.NewTopic(servers.Kafka(t).Addr)
	s, requests := open(t, topic, DefaultOptions()), 0
	s.client.Transport = hook{s.client.Transport, func(*rawproduce.Request) error {
		if requests++; requests > 1 {
			return io.ErrUnexpectedEOF
		}
		return nil
	}}
	batch := brokertest.Traffic(3000)
	var failed *sink.BatchError
	require.ErrorAs(t, s.Write(t.Context(), batch), &failed)
	sent := stored(t, topic, "%s")
	assert.Equal(t, brokertest.Texts(batch[:failed.Retry[0].Position]), sent)
	assert.Len(t, failed.Retry, len(batch)-len(sent))
	assert.Empty(t, failed.Refused)
}

func TestARequestThatOutlivesWriteIsIntact(t *testing.T) {
	topic := brokertest.NewTopic(servers.Kafka(t).Addr)
	s := open(t, topic, DefaultOptions())
	transport := s.client.Transport
	var late *rawproduce.Request
	s.client.Transport = hook{transport, func(r *rawproduce.Request) error { late = r; return context.Canceled }}
	batch := sinktest.Events(0, 5)
	want := brokertest.Texts(batch)
	require.Error(t, s.Write(t.Context(), batch))
	for _, e := range batch {
		clear(e.JSON)
	}
	s.client.Transport = transport
	next := sinktest.Events(5, 5)
	require.NoError(t, s.Write(t.Context(), next))
	_, err := transport.RoundTrip(t.Context(), s.client.Addr, late)
	require.NoError(t, err)
	assert.ElementsMatch(t, append(want, brokertest.Texts(next)...), stored(t, topic, "%s"))
}

func TestOldEventsGetTodaysRecordTime(t *testing.T) {
	topic := brokertest.NewTopic(servers.Kafka(t).Addr)
	var builder event.Builder
	builder.Begin(event.RandomID(time.Now().AddDate(-1, 0, 0)), "web")
	start := time.Now().UnixMilli()
	require.NoError(t, open(t, topic, DefaultOptions()).Write(t.Context(), event.Batch{builder.Finish()}))
	assert.GreaterOrEqual(t, stored(t, topic, "%T")[0], fmt.Sprint(start))
}

func TestLogins(t *testing.T) {
	for _, login := range brokertest.KafkaLogins(servers.Kafka(t)) {
		t.Run(login.Name, func(t *testing.T) {
			t.Parallel()
			s := open(t, brokertest.NewTopic(login.Addr), Options{Options: login.Options})
			for _, err := range []error{s.Check(t.Context()), s.Write(t.Context(), sinktest.Events(0, 1))} {
				if login.Fix == "" {
					require.NoError(t, err)
					continue
				}
				require.ErrorContains(t, err, login.Fix)
				assert.NotContains(t, err.Error(), "secret")
			}
		})
	}
}

func TestReportsABrokerThatIsDown(t *testing.T) {
	s := open(t, brokertest.NewTopic(testserver.FreeAddr(t)), DefaultOptions())
	assert.ErrorContains(t, s.Check(t.Context()), "check that the broker is up")
	assert.ErrorContains(t, s.Write(t.Context(), sinktest.Events(0, 1)), "check that the broker is up")
}

func BenchmarkWrite(b *testing.B) {
	server := testserver.Kafka(b, testserver.Heap("1g"))
	for _, compression := range []kafka.Compression{0, kafka.Snappy, kafka.Lz4, kafka.Zstd, kafka.Gzip} {
		b.Run(compression.String(), func(b *testing.B) {
			options := DefaultOptions()
			options.Compression = compression
			brokertest.MeasureWrites(b, open(b, brokertest.NewTopic(server.Addr), options), Batching(), nil)
			var encoded bytes.Buffer
			sample := brokertest.Traffic(700)
			require.NoError(b, encode(&encoded, sample, compression))
			b.ReportMetric(float64(encoded.Len()/len(sample)), "sent-bytes/event")
		})
	}
}
