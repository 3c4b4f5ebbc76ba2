package kafka

import (
	"context"
	"errors"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/brokertest"
	"github.com/alogd/alogd/internal/testserver"
	"github.com/alogd/alogd/source"
)

// drain reads and commits, as the pipeline would, until the group has no lag. It returns the distinct events.
func drain(t *testing.T, members ...*Source) []string {
	t.Helper()
	var texts []string
	for deadline := time.Now().Add(brokertest.Patience); ; {
		for _, s := range members {
			batch, err := s.Read(t.Context(), source.Want{Events: 1000, Bytes: 1 << 20, Wait: 100 * time.Millisecond})
			require.Empty(t, batch.Unreadable)
			texts = append(texts, brokertest.Texts(batch.Events)...)
			for err == nil && batch.Commit != nil && batch.Commit(t.Context()) != nil {
				require.True(t, time.Now().Before(deadline), "a commit keeps failing")
				time.Sleep(50 * time.Millisecond)
			}
		}
		lag, err := members[0].Lag(t.Context())
		if err == nil && lag == 0 {
			return slices.Compact(slices.Sorted(slices.Values(texts)))
		}
		require.True(t, time.Now().Before(deadline), "the lag stays at %d: %v", lag, err)
		time.Sleep(20 * time.Millisecond)
	}
}

func TestAKilledMembersBatchGoesToTheNext(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	all := f.write(4)
	victim := f.open()
	brokertest.Read(t, victim, len(all))
	victim.group.hangUp() // no goodbye
	f.consume(f.open(), all)
}

func TestRebalanceDuringAnOutageNeitherWedgesNorSkips(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 4)
	all := f.write(8)
	first := f.open()
	held := brokertest.Read(t, first, 30) // its output is down: no commit, and no more reads

	second := f.open()
	taken := brokertest.Read(t, second, 1)
	delivered := brokertest.Texts(slices.Concat(held, taken).Events())
	held.Commit(t) // from a generation that is over
	taken.Commit(t)

	all = append(all, f.write(4)...)
	delivered = append(delivered, drain(t, first, second)...)
	assert.ElementsMatch(t, all, slices.Compact(slices.Sorted(slices.Values(delivered))))
	assert.Len(t, first.session.generation.Assignments[first.client.Topic], 2)
}

func TestACommitThatTheCoordinatorCallsStaleSucceeds(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.write(1)
	s := f.open()
	held := brokertest.Read(t, s, 10)
	old := s.session.generation
	// The group moves on, and this member has not heard yet.
	_, err := s.client.LeaveGroup(t.Context(), &kafka.LeaveGroupRequest{
		GroupID: old.GroupID, Members: []kafka.LeaveGroupRequestMember{{ID: old.MemberID}},
	})
	require.NoError(t, err)
	held.Commit(t)
	f.requireLag(s, 10)
	assert.Len(t, drain(t, s), 10)
}

// Not parallel: it takes the broker away.
func TestSurvivesABrokerRestart(t *testing.T) {
	server, f := servers.Kafka(t), newFixture(t, 2)
	s := f.open()
	f.consume(s, f.write(2))
	all := f.write(2)
	held := brokertest.Read(t, s, 5)
	delivered := brokertest.Texts(held.Events())

	server.Kill()
	assert.Error(t, s.Check(t.Context()))
	assert.Error(t, f.sink.Check(t.Context()))
	for _, batch := range held {
		f.eventually(func() error { return batch.Commit(t.Context()) })
	}
	server.Start()

	all = append(all, f.write(2)...)
	assert.Subset(t, append(delivered, drain(t, s)...), all)
}

func TestWaitsAloudForAMissingTopic(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	f.options.CreateTopic = false
	s := f.open()
	assert.ErrorContains(t, s.Check(t.Context()), "create the topic")
	_, err := s.Read(t.Context(), patient)
	assert.ErrorContains(t, err, "create the topic")
	f.consume(s, f.write(2))
}

func TestCreatesAMissingTopicAndNoticesAddedPartitions(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	s := f.open()
	f.eventually(func() error {
		if _, err := s.Read(t.Context(), source.Want{Wait: 50 * time.Millisecond}); s.session == nil {
			return errors.Join(errors.New("not in the group"), err)
		}
		return nil
	})
	assert.Len(t, s.session.generation.Assignments[s.client.Topic], 2)

	_, err := s.client.CreatePartitions(t.Context(), &kafka.CreatePartitionsRequest{
		Topics: []kafka.TopicPartitionsConfig{{Name: s.client.Topic, Count: 3}},
	})
	require.NoError(t, err)
	f.eventually(func() error { // the controller answers before the broker has the partition
		_, err := s.client.SpansOf(t.Context(), 2)
		return err
	})
	brokertest.Kcat(t, f.topic, "{}\n", "-P", "-p", "2")
	assert.Len(t, brokertest.Read(t, s, 1).Events(), 1)
}

func (f *fixture) setOffset(s *Source, offset int64) {
	f.eventually(func() error {
		response, err := s.client.OffsetCommit(f.t.Context(), &kafka.OffsetCommitRequest{
			GroupID: s.options.Group, GenerationID: -1, Topics: map[string][]kafka.OffsetCommit{s.client.Topic: {{Offset: offset}}},
		})
		if err != nil {
			return err
		}
		return response.Topics[s.client.Topic][0].Error
	})
}

func TestAnOffsetPastTheEndRereadsThePartition(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	all, s := f.write(2), f.open()
	f.setOffset(s, 1000)
	f.requireLag(s, 20)
	f.consume(s, all)
	f.requireLag(s, 0)
	assert.Contains(t, f.log.String(), "past the end")
}

func (f *fixture) configure(s *Source, settings map[string]string) {
	resource := kafka.IncrementalAlterConfigsRequestResource{ResourceType: kafka.ResourceTypeTopic, ResourceName: s.client.Topic}
	for name, value := range settings {
		resource.Configs = append(resource.Configs, kafka.IncrementalAlterConfigsRequestConfig{Name: name, Value: value})
	}
	response, err := s.client.IncrementalAlterConfigs(f.t.Context(), &kafka.IncrementalAlterConfigsRequest{
		Resources: []kafka.IncrementalAlterConfigsRequestResource{resource},
	})
	require.NoError(f.t, err)
	require.NoError(f.t, response.Resources[0].Error)
}

func TestRecordsLostToRetentionAreReported(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.write(2)
	s := f.open()
	f.setOffset(s, 5)
	f.configure(s, map[string]string{"retention.ms": "3000"})
	require.Eventually(t, func() bool {
		spans, err := s.client.Spans(t.Context())
		return err == nil && spans[0].First == 20
	}, brokertest.Patience, 100*time.Millisecond)
	f.configure(s, map[string]string{"retention.ms": "-1"})
	f.consume(s, f.write(1))
	assert.Regexp(t, `level=ERROR.*retention.ms.*lost=15`, f.log.String())
}

func TestStepsOverABatchThatCompactionEmptied(t *testing.T) {
	c := newChunk("topic", DefaultOptions())
	empty := &protocol.RecordBatch{BaseOffset: 7, Records: protocol.NewRecordReader()}
	position, err := c.add(0, 7, protocol.RecordSet{Records: &protocol.RecordStream{Records: []protocol.RecordReader{empty}}})
	require.NoError(t, err)
	batch, next := c.take(patient)
	assert.Empty(t, batch.Events)
	assert.Equal(t, offsets{0: 8}, next)
	assert.EqualValues(t, 8, position)
}

func TestASilentBrokerHoldsUpNeitherReadNorClose(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	options := DefaultOptions()
	options.Timeout = time.Hour
	s := fixtureAt(t, listener.Addr().String(), options).open()
	brokertest.RequireNothing(t, s, 10*time.Millisecond)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = s.Read(ctx, patient)
	assert.ErrorIs(t, err, context.Canceled)
	assert.NoError(t, s.Close())
}

func TestAFailureLastsUntilTheBrokerAnswers(t *testing.T) {
	s := fixtureAt(t, testserver.FreeAddr(t), DefaultOptions()).open()
	_, err := s.Read(t.Context(), patient)
	for range 20 {
		require.ErrorContains(t, err, "check that the broker is up")
		_, err = s.Read(t.Context(), source.Want{Events: 1, Bytes: 1})
	}
}
