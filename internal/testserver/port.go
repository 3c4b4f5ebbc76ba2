package testserver

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// FreePort returns a loopback TCP port that no other test is given until this one ends, even while
// nothing listens on it.
func FreePort(t testing.TB) int {
	t.Helper()
	port, reservation, err := reservePort()
	check(t, err)
	t.Cleanup(func() { _ = reservation.Close() })
	return port
}

// FreeAddr is FreePort as host:port.
func FreeAddr(t testing.TB) string {
	t.Helper()
	return loopback(FreePort(t))
}

// reservePort picks from below the kernel's range for outgoing connections, any of which could
// otherwise take the port of a stopped server. A UDP socket, on a port derived from the TCP one,
// is the reservation: it excludes other test processes and ends with this one.
func reservePort() (port int, reservation io.Closer, err error) {
	const first, count = 20000, 10000
	var config net.ListenConfig
	for range 100 {
		port = first + rand.IntN(count)
		if reservation, err = config.ListenPacket(context.Background(), "udp", loopback(port-count)); err != nil {
			continue
		}
		var listener net.Listener
		if listener, err = config.Listen(context.Background(), "tcp", loopback(port)); err == nil {
			return port, reservation, listener.Close()
		}
		_ = reservation.Close()
	}
	return 0, nil, fmt.Errorf("find a free port: %w", err)
}

func loopback(port int) string {
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
}

// dial connects to a server; the connection keeps the context's deadline.
func dial(ctx context.Context, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	deadline, _ := ctx.Deadline()
	return conn, conn.SetDeadline(deadline)
}
