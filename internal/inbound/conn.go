package inbound

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// progressStep is how much of a window earns its sender a new time-out.
	progressStep = 1 << 10
	// closeGrace is how long Close waits for a sender to take its last acknowledgements.
	closeGrace = time.Second
	// tlsHandshakeRecord is the first byte that a TLS client sends.
	tlsHandshakeRecord = 0x16
)

// conn is one sender. One goroutine reads its windows while another answers those that are committed.
type conn struct {
	net.Conn
	listener *Listener
	reader   *bufio.Reader

	heard    bool // whether any byte has arrived
	inWindow bool
	progress int // bytes since the deadline was last moved

	unanswered chan *Window
	owed       atomic.Int32 // windows begun and not yet acknowledged
	keepAlive  atomic.Pointer[[]byte]
}

func serve(l *Listener, socket net.Conn) {
	c := &conn{Conn: socket, listener: l, unanswered: make(chan *Window, 64)}
	var stream net.Conn = c
	if l.tls != nil {
		stream = tls.Server(c, l.tls)
	}
	defer stream.Close()
	c.reader = bufio.NewReaderSize(stream, 32<<10)
	defer context.AfterFunc(l.ctx, func() {
		_ = socket.SetReadDeadline(time.Now())
		time.AfterFunc(closeGrace, func() { _ = socket.Close() })
	})()

	if err := c.greet(stream); err != nil {
		c.report(err)
		return
	}
	var answering sync.WaitGroup
	answering.Go(func() { c.answer(stream) })
	c.report(c.readWindows())
	close(c.unanswered)
	answering.Wait()
}

// Read moves the deadline as a window advances. While others wait for memory it does not, so that
// a sender cannot keep its share by trickling.
func (c *conn) Read(p []byte) (int, error) {
	if err := c.listener.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(p)
	c.heard = c.heard || n > 0
	if c.progress += n; c.inWindow && c.progress >= progressStep && !c.listener.memory.contended() {
		c.allow(c.listener.options.Timeout)
	}
	return n, err
}

// allow gives the sender some time from now, or for ever if that is zero.
func (c *conn) allow(wait time.Duration) {
	var deadline time.Time
	if wait > 0 {
		deadline = time.Now().Add(wait)
	}
	c.progress = 0
	_ = c.SetReadDeadline(deadline) // fails only when closed, which the next read reports
}

func (c *conn) greet(stream net.Conn) error {
	_ = c.SetDeadline(time.Now().Add(c.listener.options.Timeout))
	if secured, ok := stream.(*tls.Conn); ok {
		if err := secured.HandshakeContext(c.listener.ctx); err != nil {
			return Refuse(ReasonTLS, "TLS handshake: %w", err)
		}
	}
	if greet := c.listener.protocol.Greet; greet != nil {
		return greet(c.reader, stream)
	}
	return nil
}

// readWindows returns nil when the sender leaves, or is idle, between windows.
func (c *conn) readWindows() error {
	l := c.listener
	for c.awaitWindow() {
		w, err := c.readWindow()
		if err != nil {
			return err
		}
		if len(w.Ack) == 0 {
			c.owed.Add(-1)
		} else if !c.pass(w, c.unanswered) {
			break
		}
		if len(w.Ack)+len(w.Events)+len(w.Unreadable) == 0 {
			w.release()
		} else if !c.pass(w, l.windows) {
			break
		}
	}
	return nil
}

func (c *conn) awaitWindow() bool {
	for {
		c.allow(c.listener.options.IdleTimeout)
		wasOwed := c.owed.Load() > 0
		_, err := c.reader.Peek(1)
		if !wasOwed || !errors.Is(err, os.ErrDeadlineExceeded) {
			return err == nil
		}
	}
}

func (c *conn) readWindow() (*Window, error) {
	l := c.listener
	if first, _ := c.reader.Peek(1); first[0] == tlsHandshakeRecord && l.tls == nil {
		return nil, Refuse(ReasonTLS, "the sender speaks TLS: set tls.cert and tls.key, or turn TLS off at the sender")
	}
	w := &Window{options: &l.options, conn: c, committed: make(chan struct{})}
	c.owed.Add(1)
	c.allow(l.options.Timeout)
	c.inWindow = true
	err := l.protocol.Decode(c.reader, w)
	c.inWindow = false
	if err != nil {
		w.release()
	}
	return w, err
}

func (c *conn) pass(w *Window, to chan<- *Window) bool {
	select {
	case to <- w:
		return true
	case <-c.listener.ctx.Done():
		return false
	}
}

// takeMemory does not count our own wait against the sender.
func (c *conn) takeMemory(w *Window, size int) error {
	waited, err := c.listener.memory.take(c.listener.ctx, w, size)
	if waited {
		c.allow(c.listener.options.Timeout)
	}
	return err
}

// answer acknowledges windows in order as they are committed, and sends keep-alives in the meantime.
func (c *conn) answer(stream io.Writer) {
	var ticks <-chan time.Time
	if interval := c.listener.protocol.KeepAlive; interval > 0 {
		ticks = time.Tick(interval)
	}
	for {
		select {
		case <-ticks:
			c.sendKeepAlive(stream)
		case w, open := <-c.unanswered:
			if !open || !c.awaitCommit(w, ticks, stream) {
				return
			}
			c.send(stream, w.Ack)
			c.owed.Add(-1)
		}
	}
}

// awaitCommit returns false if the listener closes and w was not committed.
func (c *conn) awaitCommit(w *Window, ticks <-chan time.Time, stream io.Writer) bool {
	for {
		select {
		case <-ticks:
			c.sendKeepAlive(stream)
		case <-w.committed:
			return true
		case <-c.listener.ctx.Done():
			select {
			case <-w.committed:
				return true
			default:
				return false
			}
		}
	}
}

func (c *conn) sendKeepAlive(stream io.Writer) {
	if reply := c.keepAlive.Load(); reply != nil && c.owed.Load() > 0 {
		c.send(stream, *reply)
	}
}

// send closes the connection if the sender does not take the reply. It will then send the window again.
func (c *conn) send(stream io.Writer, reply []byte) {
	_ = c.SetWriteDeadline(time.Now().Add(c.listener.options.Timeout))
	if _, err := stream.Write(reply); err != nil {
		_ = c.Close()
	}
}

// report counts and logs what ended the connection. One that never sent a byte is a health check.
func (c *conn) report(err error) {
	timedOut := errors.Is(err, os.ErrDeadlineExceeded)
	if err == nil || c.listener.ctx.Err() != nil || (!c.heard && !timedOut) {
		return
	}
	var refusal *Refusal
	switch {
	case timedOut:
		c.listener.refuse(c, ReasonTimeout, fmt.Errorf("the sender stalled for longer than timeout (%s)", c.listener.options.Timeout))
	case errors.As(err, &refusal):
		c.listener.refuse(c, refusal.Reason, err)
	default:
		c.listener.refuse(c, ReasonCutOff, fmt.Errorf("the connection ended inside a window: %w", err))
	}
}
