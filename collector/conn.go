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
	for {
		conn, err := l.Listener.Accept()
		if err == nil {
			remote, local := withoutPort(conn.RemoteAddr().String()), withoutPort(conn.LocalAddr().String())
			return &fastConn{Conn: conn, endpoints: l.collector.endpointsOf(remote, local)}, nil
		}
		// fasthttp would stop serving for good when file descriptors run out.
		if passing, ok := err.(interface{ Temporary() bool }); !ok || !passing.Temporary() {
			return nil, err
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
	// unread is set when a request was refused before its end.
	unread bool
}

func fastConnOf(conn net.Conn) *fastConn {
	fast, _ := conn.(*fastConn) // fastListener makes no other kind
	return fast
}

// Read ends the connection for fasthttp once a loop has taken it back. A sender of batches stays here.
func (c *fastConn) Read(p []byte) (int, error) {
	if len(c.begun) > 0 {
		n := copy(p, c.begun)
		c.begun = c.begun[n:]
		return n, nil
	}
	if c.idle && c.sentPlain && c.takeBack != nil && c.takeBack(c) {
		return 0, io.EOF
	}
	return c.Conn.Read(p)
}

// Close first drains what a refused sender is still sending. Closing at once would reset the connection,
// and the sender might never see why it was refused.
func (c *fastConn) Close() error {
	tcp, ok := c.Conn.(*net.TCPConn)
	if ok && c.unread && tcp.CloseWrite() == nil && c.SetReadDeadline(time.Now().Add(time.Second)) == nil {
		_, _ = io.CopyN(io.Discard, c.Conn, 16<<20)
	}
	return c.Conn.Close()
}
