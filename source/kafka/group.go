package kafka

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/alogd/alogd/internal/kafkaconn"
)

const (
	// watchInterval is how often the group's leader looks for added partitions.
	watchInterval = time.Second
	// leaveTimeout is how long a shutdown waits to say goodbye to the coordinator.
	leaveTimeout = 2 * time.Second
)

// group is the membership of a consumer group. Its methods are called one at a time.
type group struct {
	client     *kafkaconn.Client
	config     kafka.ConsumerGroupConfig
	balancer   countingBalancer
	membership *kafka.ConsumerGroup // nil until the topic exists
	hangUp     context.CancelFunc
}

func newGroup(client *kafkaconn.Client, options Options) *group {
	g := &group{client: client, balancer: countingBalancer{topic: client.Topic}}
	var connected context.Context
	connected, g.hangUp = context.WithCancel(context.Background())
	dialer := client.Dialer()
	dialer.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		return dialUntil(ctx, connected, network, address)
	}
	g.config = kafka.ConsumerGroupConfig{
		ID: options.Group, Brokers: client.Brokers, Topics: []string{client.Topic}, Dialer: dialer,
		GroupBalancers: []kafka.GroupBalancer{&g.balancer}, StartOffset: kafka.FirstOffset, Timeout: options.Timeout,
		SessionTimeout: options.SessionTimeout, RebalanceTimeout: options.SessionTimeout,
		HeartbeatInterval: min(options.SessionTimeout/6, 3*time.Second), JoinGroupBackoff: 250 * time.Millisecond,
	}
	return g
}

// join waits for the next generation. The context that it returns ends with that generation, or with ctx.
func (g *group) join(ctx context.Context) (*kafka.Generation, context.Context, error) {
	// kafka-go would join without the topic, be given nothing and say nothing.
	_, err := g.client.EnsureTopic(ctx)
	if err == nil && g.membership == nil {
		g.membership, err = kafka.NewConsumerGroup(g.config)
	}
	if err != nil {
		return nil, nil, err
	}
	generation, err := g.membership.Next(ctx)
	// A coordinator that is moving or loading is routine too, and kafka-go is already trying again.
	for superseded(err) || errors.Is(err, kafka.NotCoordinatorForGroup) || errors.Is(err, kafka.GroupLoadInProgress) {
		generation, err = g.membership.Next(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	lifetime, end := context.WithCancel(ctx)
	assigned := g.balancer.assigned.Swap(nil)
	generation.Start(func(current context.Context) {
		defer end()
		g.watch(ctx, current, assigned)
	})
	return generation, lifetime, nil
}

// superseded reports whether err only says that the group has moved on to another generation.
func superseded(err error) bool {
	return errors.Is(err, kafka.RebalanceInProgress) || errors.Is(err, kafka.IllegalGeneration) || errors.Is(err, kafka.UnknownMemberId)
}

// watch returns when the generation ends, or to end it because the topic no longer has the number of
// partitions that this member shared out as the leader. kafka-go's own watcher counts them only after
// the assignment, and so misses for good those that appear in between.
func (g *group) watch(ctx, generation context.Context, assigned *int) {
	if assigned == nil {
		<-generation.Done()
		return
	}
	for {
		select {
		case <-generation.Done():
			return
		case <-time.After(watchInterval):
		}
		partitions, err := g.client.Partitions(ctx)
		if (err == nil || errors.Is(err, kafka.UnknownTopicOrPartition)) && len(partitions) != *assigned {
			return
		}
	}
}

// leave ends the membership. kafka-go cannot interrupt a pending join, so its sockets are closed under it.
func (g *group) leave() error {
	defer g.hangUp()
	if g.membership == nil {
		return nil
	}
	defer time.AfterFunc(leaveTimeout, g.hangUp).Stop()
	return g.membership.Close()
}

// countingBalancer is the range balancer, noting how many of the topic's partitions it shared out.
type countingBalancer struct {
	kafka.RangeGroupBalancer
	topic    string
	assigned atomic.Pointer[int]
}

func (b *countingBalancer) AssignGroups(members []kafka.GroupMember, partitions []kafka.Partition) kafka.GroupMemberAssignments {
	count := 0
	for _, partition := range partitions {
		if partition.Topic == b.topic {
			count++
		}
	}
	b.assigned.Store(&count)
	return b.RangeGroupBalancer.AssignGroups(members, partitions)
}

// dialUntil returns a connection that is closed when lifetime ends.
func dialUntil(ctx, lifetime context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(lifetime, cancel)()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{Conn: conn, unwatch: context.AfterFunc(lifetime, func() { _ = conn.Close() })}, nil
}

type watchedConn struct {
	net.Conn
	unwatch func() bool
}

func (c watchedConn) Close() error {
	c.unwatch()
	return c.Conn.Close()
}
