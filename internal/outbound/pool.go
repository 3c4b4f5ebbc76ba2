// Package outbound is the dialling half of a protocol over TCP. It keeps connections to several hosts,
// and balances, fails over, times out and throttles.
package outbound

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/alogd/alogd/internal/tlsconf"
)

// Options are the settings that every such output has.
type Options struct {
	// NetworkTimeout bounds connecting, and each wait for the peer to take or send bytes.
	NetworkTimeout time.Duration `yaml:"network_timeout"`
	// NetMax is the most bits per second that all connections together may send. Zero is unlimited.
	NetMax int64 `yaml:"net_max"`
	// LoadBalance has the hosts take turns. Without it the first that works gets everything.
	LoadBalance bool             `yaml:"load_balance"`
	TLS         *tlsconf.Options `yaml:"tls"`
}

// DefaultOptions balance over all hosts at full speed.
func DefaultOptions() Options { return Options{NetworkTimeout: time.Minute, LoadBalance: true} }

const (
	maxWindowBytes = 4 << 20
	// maxWindowSeconds keeps a throttled window well within the time that receivers allow for one.
	maxWindowSeconds = 4
	// A host that failed is passed over for minRest, and for restFactor times what the failure cost.
	minRest    = 10 * time.Second
	restFactor = 10
)

// Pool lends out connections. It is safe for concurrent use.
type Pool struct {
	options  Options
	greet    func(*Conn) error
	tls      *tls.Config
	throttle *rate.Limiter // in bytes; nil without net_max
	log      *slog.Logger
	hosts    []*host

	mu     sync.Mutex
	turn   int
	closed bool
}

type host struct {
	address string
	// These are guarded by the pool's mutex.
	idle      []*Conn
	restUntil time.Time // zero unless its last exchange failed
}

// New returns a pool for the comma-separated hosts of address. greet, if not nil, runs first on each connection.
func New(address *url.URL, defaultPort string, options Options, greet func(*Conn) error, log *slog.Logger) (*Pool, error) {
	if options.NetworkTimeout <= 0 {
		return nil, fmt.Errorf("network_timeout is %s: it must be above zero", options.NetworkTimeout)
	}
	if options.NetMax < 0 {
		return nil, fmt.Errorf("net_max is %d: give bits per second, or 0 for no limit", options.NetMax)
	}
	hosts, err := parseHosts(address, defaultPort)
	if err != nil {
		return nil, err
	}
	config, err := options.TLS.Client()
	if err != nil {
		return nil, err
	}
	p := &Pool{options: options, greet: greet, tls: config, log: log, hosts: hosts}
	if options.NetMax > 0 {
		// Bursts of a twentieth of a second keep the flow even.
		p.throttle = rate.NewLimiter(rate.Limit(options.NetMax)/8, int(min(options.NetMax/8/20+1, 1<<30)))
	}
	return p, nil
}

func parseHosts(address *url.URL, defaultPort string) ([]*host, error) {
	var hosts []*host
	for text := range strings.SplitSeq(address.Host, ",") {
		one := url.URL{Host: text}
		port := one.Port()
		if port == "" {
			port = defaultPort
		}
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 || one.Hostname() == "" || (address.Path != "" && address.Path != "/") {
			return nil, fmt.Errorf("%q is not a list of hosts: write it like %s://a:%s,b:%[3]s", address.Host+address.Path, address.Scheme, defaultPort)
		}
		hosts = append(hosts, &host{address: net.JoinHostPort(one.Hostname(), port)})
	}
	return hosts, nil
}

// WindowBytes returns how many bytes of events one exchange should carry at most.
func (p *Pool) WindowBytes() int {
	if p.throttle == nil {
		return maxWindowBytes
	}
	return int(min(p.options.NetMax/8, maxWindowBytes/maxWindowSeconds) * maxWindowSeconds)
}

// Do runs exchange on a connection. If that fails it goes on to the other hosts, once each,
// so exchange should leave out what was acknowledged in an earlier call.
func (p *Pool) Do(ctx context.Context, exchange func(*Conn) error) error {
	var failures []error
	for _, h := range p.candidates() {
		began := time.Now()
		err := p.try(ctx, h, exchange)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		p.record(h, err, time.Since(began))
		if err == nil {
			return nil
		}
		failures = append(failures, p.explain(h, err))
	}
	return errors.Join(failures...)
}

// candidates returns the hosts in the order to try them: resting ones come last.
func (p *Pool) candidates() []*host {
	p.mu.Lock()
	defer p.mu.Unlock()
	var ready, resting []*host
	now := time.Now()
	for _, h := range p.hosts {
		if now.Before(h.restUntil) {
			resting = append(resting, h)
		} else {
			ready = append(ready, h)
		}
	}
	first := 0
	if p.options.LoadBalance && len(ready) > 0 {
		first, p.turn = p.turn%len(ready), (p.turn+1)%len(ready)
	}
	return slices.Concat(ready[first:], ready[:first], resting)
}

func (p *Pool) try(ctx context.Context, h *host, exchange func(*Conn) error) error {
	if c := p.takeIdle(h); c != nil {
		// The peer may have closed it just now, which says nothing about the host.
		if err := p.run(ctx, h, c, exchange); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
	c, err := p.dial(ctx, h)
	if err != nil {
		return err
	}
	return p.run(ctx, h, c, exchange)
}

func (p *Pool) run(ctx context.Context, h *host, c *Conn, exchange func(*Conn) error) error {
	err := c.within(ctx, exchange)
	if err != nil || c.SingleUse || !p.putIdle(h, c) {
		c.close()
	}
	return err
}

func (p *Pool) putIdle(h *host, c *Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		c.watch()
		h.idle = append(h.idle, c)
	}
	return !p.closed
}

// takeIdle returns a kept connection that is still open, or nil.
func (p *Pool) takeIdle(h *host) *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(h.idle) > 0 {
		c := h.idle[len(h.idle)-1]
		h.idle = h.idle[:len(h.idle)-1]
		if c.endWatch() {
			return c
		}
	}
	return nil
}

func (p *Pool) record(h *host, err error, took time.Duration) {
	p.mu.Lock()
	hadFailed := !h.restUntil.IsZero()
	h.restUntil = time.Time{}
	if err != nil {
		h.restUntil = time.Now().Add(minRest + restFactor*min(took, p.options.NetworkTimeout))
	}
	p.mu.Unlock()
	switch {
	case len(p.hosts) == 1: // the pipeline reports an output that is down
	case err != nil && !hadFailed:
		p.log.Warn("a host failed, so the others take its share", "error", p.explain(h, err))
	case err == nil && hadFailed:
		p.log.Info("a host works again", "host", h.address)
	}
}

func (p *Pool) explain(h *host, err error) error {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%s was silent for network_timeout (%s): %w", h.address, p.options.NetworkTimeout, err)
	case hungUp(err):
		return fmt.Errorf("%s closed the connection; see its log, and check that both sides agree on protocol and TLS: %w", h.address, err)
	}
	return fmt.Errorf("%s: %w", h.address, err)
}

// Check connects to every host.
func (p *Pool) Check(ctx context.Context) error {
	failures := make([]error, len(p.hosts))
	var checks sync.WaitGroup
	for i, h := range p.hosts {
		checks.Go(func() {
			c, err := p.dial(ctx, h)
			if err == nil {
				err = c.within(ctx, (*Conn).awaitObjection)
				c.close()
			}
			if err != nil {
				failures[i] = p.explain(h, err)
			}
		})
	}
	checks.Wait()
	return errors.Join(failures...)
}

// Close closes the idle connections, and those in use as they come back.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	for _, h := range p.hosts {
		for c := p.takeIdle(h); c != nil; c = p.takeIdle(h) {
			c.leave()
		}
	}
	return nil
}
