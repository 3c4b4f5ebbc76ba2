package collector

import (
	"net"
	"sync"
)

// handover is a listener for connections that were accepted elsewhere.
type handover struct {
	addr  net.Addr
	conns chan net.Conn
	ended chan struct{}
	end   sync.Once
}

func newHandover(addr net.Addr) *handover {
	return &handover{addr: addr, conns: make(chan net.Conn), ended: make(chan struct{})}
}

// passOn closes the connection if nobody will accept it.
func (h *handover) passOn(conn net.Conn) {
	select {
	case h.conns <- conn:
	case <-h.ended:
		_ = conn.Close()
	}
}

func (h *handover) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.ended:
		return nil, net.ErrClosed
	}
}

func (h *handover) Addr() net.Addr { return h.addr }

func (h *handover) Close() error {
	h.end.Do(func() { close(h.ended) })
	return nil
}
