// Package collector is the public HTTP edge: it answers beacons with a GIF and hands on their events.
//
// Collector.answer holds all the logic. The fasthttp server and the net/http handler only adapt to it.
// On Linux, event loops stand before the fasthttp server and take the same steps for many beacons at once.
package collector

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/units"
)

// Destination takes the events. A batch is not used after the call returns.
type Destination interface {
	// Append returns once the operating system holds the batch, and Write once the disk does.
	Append(batch event.Batch) error
	Write(ctx context.Context, batch event.Batch) error
	// Refused counts a request that was turned away.
	Refused(reason string)
}

// Limits bound one request.
type Limits struct {
	RequestHead units.Size `yaml:"request_head"`
	// Body counts after decompression.
	Body          units.Size `yaml:"body"`
	EventsPerPost int        `yaml:"events_per_post"`
	JSONDepth     int        `yaml:"json_depth"`
	// RequestTime bounds reading a request and writing its reply, and IdleTime the wait for the next.
	RequestTime time.Duration `yaml:"request_time"`
	IdleTime    time.Duration `yaml:"idle_time"`
}

// DefaultLimits returns the default limits. IdleTime is longer than nginx's keepalive_timeout,
// so that nginx never sends a request into a connection that we are closing.
func DefaultLimits() Limits {
	return Limits{
		RequestHead: 64 * units.KiB, Body: units.MiB, EventsPerPost: 500, JSONDepth: event.DefaultMaxDepth,
		RequestTime: 15 * time.Second, IdleTime: 90 * time.Second,
	}
}

// Options are what a Collector is made of.
type Options struct {
	Parser      *beacon.Parser
	Destination Destination
	Limits      Limits
	// AccessLog, if set, gets the lines of each accepted request in one Write, which must not block.
	AccessLog io.Writer
	// UntrustedProxy, if set, is told of each peer whose X-Forwarded-For was not believed.
	UntrustedProxy func(peer []byte)
	// Script is served as /alog.js.
	Script []byte
	Log    *slog.Logger
}

// Collector is safe for concurrent use.
type Collector struct {
	Options
	script  script
	workers sync.Pool
	// expanding has a place for each POST that is being expanded, or is large and not yet stored.
	expanding chan struct{}
}

// New returns a Collector.
func New(options Options) *Collector {
	c := &Collector{Options: options, script: newScript(options.Script), expanding: make(chan struct{}, maxExpanding)}
	c.workers.New = func() any { return &worker{encoder: c.Parser.NewEncoder()} }
	return c
}

// worker is the reusable memory for one request.
type worker struct {
	request   request
	encoder   *beacon.Encoder
	builder   event.Builder
	events    event.Batch
	requestID []byte
	lines     []byte
}

func (w *worker) forgetEvents() {
	w.builder.Reset()
	w.events, w.lines = w.events[:0], w.lines[:0]
}

// largeWorker is the memory from which a worker counts against maxExpanding, and is not reused.
const largeWorker = 256 << 10

func (w *worker) isLarge() bool {
	return w.builder.Len()+len(w.lines)+len(w.request.body) > largeWorker
}

func (c *Collector) release(w *worker) {
	if !w.isLarge() {
		c.workers.Put(w)
	}
}
