package collector

import (
	"io"
	"net"
	"time"
)

// acceptPause is the wait for a descriptor to become free.
const acceptPause = 50 * time.Millisecond

type fastListener struct {
	net.Listener
	collector *Collector
}

func (l fastListener) Accept() (net.Conn, error) {
	conn, err := acceptPatiently(l.Listener)
	if err != nil {
		return nil, err
	}
	return l.collector.newFastConn(conn), nil
}

// acceptPatiently outlasts a lack of descriptors, at which fasthttp would stop serving for good.
func acceptPatiently(listener net.Listener) (net.Conn, error) {
	for {
		conn, err := listener.Accept()
		if passing, ok := err.(interface{ Temporary() bool }); !ok || !passing.Temporary() {
			return conn, err
		}
		time.Sleep(acceptPause)
	}
}

// fastConn is a connection with what the collector remembers of it.
type fastConn struct {
	net.Conn
	endpoints *endpoints
	// begun is what a loop had read when it passed the connection on, and takeBack offers it to that loop again.
	begun    []byte
	takeBack func(*fastConn) bool

	// idle is set between requests, and sentPlain if the last one was a plain beacon.
	idle, sentPlain bool
	// heard is set once anything has arrived, and unread when a request was refused before its end.
	heard, unread bool
}

func (c *Collector) newFastConn(conn net.Conn) *fastConn {
	return &fastConn{Conn: conn, endpoints: c.endpointsOf(withoutPort(conn.RemoteAddr().String()), withoutPort(conn.LocalAddr().String()))}
}

func fastConnOf(conn net.Conn) *fastConn {
	fast, _ := conn.(*fastConn) // the fast server is given no other kind
	return fast
}

// Read ends the connection for fasthttp once a loop has taken it back. A sender of batches stays here.
func (c *fastConn) Read(p []byte) (int, error) {
	if len(c.begun) > 0 {
		n := copy(p, c.begun)
		c.begun, c.heard = c.begun[n:], true
		return n, nil
	}
	if c.idle && c.sentPlain && c.takeBack != nil && c.takeBack(c) {
		return 0, io.EOF
	}
	n, err := c.Conn.Read(p)
	c.heard = c.heard || n > 0
	return n, err
}

// Close first drains what a refused sender is still sending. Closing at once would reset the connection,
// and the sender might never see why it was refused.
func (c *fastConn) Close() error {
	duplex, ok := c.Conn.(interface{ CloseWrite() error })
	if ok && c.unread && duplex.CloseWrite() == nil && c.SetReadDeadline(time.Now().Add(time.Second)) == nil {
		_, _ = io.CopyN(io.Discard, c.Conn, 16<<20)
	}
	return c.Conn.Close()
}
