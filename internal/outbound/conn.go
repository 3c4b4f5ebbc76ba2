package outbound

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/time/rate"
)

const (
	// writeStep is the most that must leave within one network_timeout.
	writeStep = 256 << 10
	// objectionWait is how long a check gives a peer to turn a new connection away.
	objectionWait = 250 * time.Millisecond
)

// Conn is a connection to one host. Each read and write has its own time-out.
type Conn struct {
	*bufio.Reader
	io.Writer
	// SingleUse is set by a greeting whose peer takes only one exchange on a connection.
	SingleUse bool

	socket  *socket
	watched chan bool // whether the connection outlived its idle time
}

func (p *Pool) dial(ctx context.Context, h *host) (*Conn, error) {
	dialer := net.Dialer{Timeout: p.options.NetworkTimeout}
	tcp, err := dialer.DialContext(ctx, "tcp", h.address)
	if err != nil {
		return nil, fmt.Errorf("cannot connect; check the address and that the server is running: %w", err)
	}
	c := &Conn{socket: &socket{Conn: tcp, timeout: p.options.NetworkTimeout, throttle: p.throttle}, watched: make(chan bool, 1)}
	err = c.within(ctx, func(c *Conn) error {
		var stream io.ReadWriter = c.socket
		if p.tls != nil {
			config := p.tls.Clone()
			if config.ServerName == "" {
				config.ServerName, _, _ = net.SplitHostPort(h.address)
			}
			secured := tls.Client(c.socket, config)
			if err := secured.HandshakeContext(ctx); err != nil {
				return fmt.Errorf("TLS handshake (see tls.ca and tls.server_name): %w", err)
			}
			stream = secured
		}
		c.Reader, c.Writer = bufio.NewReader(stream), stream
		if p.greet == nil {
			return nil
		}
		return p.greet(c)
	})
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// within runs exchange, and breaks it off if ctx ends.
func (c *Conn) within(ctx context.Context, exchange func(*Conn) error) error {
	c.socket.ctx = ctx
	defer context.AfterFunc(ctx, c.close)()
	return exchange(c)
}

func (c *Conn) close() { _ = c.socket.Close() } // what matters was acknowledged, or has failed already

// leave closes a connection that is in good order. Over TLS it says so first, or the peer would log an error.
func (c *Conn) leave() {
	if secured, ok := c.Writer.(*tls.Conn); ok {
		c.socket.throttle, c.socket.timeout = nil, time.Second
		_ = secured.CloseWrite() // a courtesy
	}
	c.close()
}

// watch reads from an idle connection, to close it as soon as the peer does. A later write would
// seem to succeed, and be lost if no acknowledgement is asked for.
func (c *Conn) watch() {
	c.socket.untimed = true
	_ = c.socket.SetReadDeadline(time.Time{})
	go func() {
		_, err := c.Peek(1)
		interrupted := errors.Is(err, os.ErrDeadlineExceeded)
		if !interrupted {
			c.close()
		}
		c.watched <- interrupted
	}()
}

// endWatch reports whether the connection is still fit for use.
func (c *Conn) endWatch() bool {
	_ = c.socket.SetReadDeadline(time.Now())
	fit := <-c.watched
	c.socket.untimed = false
	return fit
}

// awaitObjection finds a peer that accepts a connection and then wants something else,
// such as a client certificate, which TLS 1.3 refuses only after the handshake.
func (c *Conn) awaitObjection() error {
	c.socket.timeout = objectionWait
	switch _, err := c.Peek(1); {
	case err == nil:
		return errors.New("the server spoke first: it wants a shared key, or speaks another protocol")
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil
	default:
		return err
	}
}

func hungUp(err error) bool {
	var op *net.OpError
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || (errors.As(err, &op) && (op.Op == "read" || op.Op == "write"))
}

// socket lies under TLS, so the throttle counts the bytes on the wire.
type socket struct {
	net.Conn
	timeout  time.Duration
	untimed  bool
	throttle *rate.Limiter
	ctx      context.Context // of the exchange under way
}

func (s *socket) Read(p []byte) (int, error) {
	if !s.untimed {
		_ = s.SetReadDeadline(time.Now().Add(s.timeout)) // fails only when closed, which Read reports
	}
	return s.Conn.Read(p)
}

// Write starts each step's time-out after the throttle has let it through.
func (s *socket) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		step := min(len(p)-written, writeStep)
		if s.throttle != nil {
			step = min(step, s.throttle.Burst())
			if err := s.throttle.WaitN(s.ctx, step); err != nil {
				return written, err
			}
		}
		_ = s.SetWriteDeadline(time.Now().Add(s.timeout))
		step, err = s.Conn.Write(p[written : written+step])
		written += step
	}
	return written, err
}
