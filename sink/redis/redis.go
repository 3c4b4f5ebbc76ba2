// Package redis appends events to a Redis list, one JSON object an element, as Logstash does.
package redis

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/redisconn"
	"github.com/alogd/alogd/sink"
)

const filePollGap = 2 * time.Millisecond

// Options are the settings of a Redis output.
type Options struct {
	redisconn.Options `yaml:",inline"`
	// CongestionThreshold is the length of the list at which writing pauses. Zero means never.
	CongestionThreshold int64 `yaml:"congestion_threshold"`
}

// DefaultOptions returns the defaults. A list of beacons at the threshold takes roughly 400 MB.
func DefaultOptions() Options {
	return Options{Options: redisconn.DefaultOptions(), CongestionThreshold: 500_000}
}

// Batching returns a batch size that holds up Redis's one thread only briefly. One worker keeps the order.
func Batching() sink.Batching {
	return sink.Batching{Workers: 1, Events: 1000, Bytes: 512 << 10, Linger: 50 * time.Millisecond}
}

// Sink writes each batch with one RPUSH, which Redis applies whole or not at all.
type Sink struct {
	client    *redisconn.Client
	threshold int64
	// hasRoom is whether the last RPUSH left the list below the threshold. While it did, none needs to ask first.
	hasRoom atomic.Bool
}

// New returns a sink for redis://host:6379/0 or rediss://host:6379/0.
func New(address *url.URL, options Options, log *slog.Logger) (*Sink, error) {
	if options.CongestionThreshold < 0 {
		return nil, fmt.Errorf("congestion_threshold is %d: make it a number of events, or 0 for no limit", options.CongestionThreshold)
	}
	client, err := redisconn.New(address, options.Options, log)
	if err != nil {
		return nil, err
	}
	return &Sink{client: client, threshold: options.CongestionThreshold}, nil
}

// Write implements sink.Sink.
func (s *Sink) Write(ctx context.Context, batch event.Batch) error {
	if len(batch) == 0 {
		return nil
	}
	return s.client.Explain("write to", s.push(ctx, batch))
}

func (s *Sink) push(ctx context.Context, batch event.Batch) error {
	if !s.hasRoom.Load() {
		length, err := s.client.LLen(ctx, s.client.Key).Result()
		if err != nil {
			return err
		}
		s.client.WarnOnce(ctx)
		if s.congested(length) {
			return fmt.Errorf("it holds %d events and congestion_threshold is %d: run more indexers, or raise the threshold", length, s.threshold)
		}
	}
	command := append(make([]any, 0, 2+len(batch)), "rpush", s.client.Key)
	for _, e := range batch {
		command = append(command, redisconn.Element(e))
	}
	conn := s.client.Conn() // one connection, so that a restarted Redis cannot vouch for the old one
	defer conn.Close()
	length, err := conn.Do(ctx, command...).Int64()
	s.hasRoom.Store(err == nil && !s.congested(length))
	if err != nil {
		return err
	}
	return s.awaitFile(ctx, conn)
}

// awaitFile returns once Redis has written the earlier commands to its append-only file, if it keeps one.
// Under its default, appendfsync everysec, it answers from memory alone while a sync runs, so a kill would lose them.
// The buffer only grows until it is written whole.
func (s *Sink) awaitFile(ctx context.Context, conn *redis.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, s.client.Options().ReadTimeout)
	defer cancel()
	for before := 0; ; time.Sleep(filePollGap) {
		info := conn.InfoMap(ctx, "persistence")
		if err := info.Err(); err != nil && !redisconn.IsForbidden(err) { // which WarnOnce reports
			return fmt.Errorf("wait for the append-only file: %w", err)
		}
		buffered, _ := strconv.Atoi(info.Item("Persistence", "aof_buffer_length")) // absent without that file
		if buffered == 0 || buffered < before {
			return nil
		}
		before = buffered
	}
}

func (s *Sink) congested(length int64) bool { return s.threshold > 0 && length >= s.threshold }

// Check implements sink.Checker.
func (s *Sink) Check(ctx context.Context) error { return s.client.Check(ctx) }

// Close implements sink.Sink.
func (s *Sink) Close() error { return s.client.Close() }
