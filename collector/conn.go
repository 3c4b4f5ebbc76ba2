package collector

import (
	"io"
	"net"
	"time"
)

type fastListener struct{ net.Listener }

func (l fastListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err == nil {
			return &fastConn{Conn: conn}, nil
		}
		// fasthttp would stop serving for good when file descriptors run out.
		if passing, ok := err.(interface{ Temporary() bool }); !ok || !passing.Temporary() {
			return nil, err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// fastConn is a connection with what the collector remembers of it.
type fastConn struct {
	net.Conn
	endpoints *endpoints
	// unread is set when a request was refused before its end.
	unread bool
}

// Close first drains what a refused sender is still sending. Closing at once would reset the connection,
// and the sender might never see why it was refused.
func (c *fastConn) Close() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok && c.unread && tcp.CloseWrite() == nil && tcp.SetReadDeadline(time.Now().Add(time.Second)) == nil {
		_, _ = io.CopyN(io.Discard, tcp, 16<<20)
	}
	return c.Conn.Close()
}
