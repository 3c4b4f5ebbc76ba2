package collector

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// loops shares a listener's connections among one loop per core.
// It is itself the listener for the connections that the loops pass on.
type loops struct {
	*handover
	listener net.Listener
	// listening is a second descriptor for the listener. Accepting from that keeps a socket out of Go's poller.
	listening *os.File
	all       []*loop
	running   sync.WaitGroup
	stop      sync.Once
}

// listenFast puts loops before fasthttp, if the listener's socket can be reached.
func (c *Collector) listenFast(listener net.Listener) (_ net.Listener, err error) {
	tcp, ok := listener.(*net.TCPListener)
	if !ok {
		return fastListener{listener, c}, nil
	}
	l := &loops{handover: newHandover(listener.Addr()), listener: listener}
	if l.listening, err = tcp.File(); err != nil {
		return nil, err
	}
	for range runtime.GOMAXPROCS(0) {
		one, err := c.newLoop(l.passOn)
		if err != nil {
			return nil, errors.Join(err, l.Close())
		}
		l.all = append(l.all, one)
		l.running.Go(one.run)
	}
	l.running.Go(l.shareOut)
	return l, nil
}

func (l *loops) shareOut() {
	var (
		fd     int
		remote unix.Sockaddr
		failed error
	)
	accept := func(listening uintptr) bool {
		fd, remote, failed = unix.Accept4(int(listening), unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		return !errors.Is(failed, unix.EAGAIN)
	}
	raw, _ := l.listening.SyscallConn() // it fails only for a nil file
	for turn := 0; raw.Read(accept) == nil; turn++ {
		switch {
		case failed == nil:
			local, _ := unix.Getsockname(fd) // without it the event has no host
			one := l.all[turn%len(l.all)]
			one.add(socket(fd), one.endpointsOf(addrOf(remote), addrOf(local)), one.Limits.RequestTime)
		case !errors.Is(failed, unix.ECONNABORTED) && !errors.Is(failed, unix.EINTR):
			time.Sleep(acceptPause)
		}
	}
}

func addrOf(address unix.Sockaddr) netip.Addr {
	switch address := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrFrom4(address.Addr)
	case *unix.SockaddrInet6:
		return netip.AddrFrom16(address.Addr)
	}
	return netip.Addr{}
}

// Close returns once every beacon that a loop has read is answered.
func (l *loops) Close() (err error) {
	l.stop.Do(func() {
		err = errors.Join(l.listening.Close(), l.listener.Close(), l.handover.Close())
		for _, one := range l.all {
			err = errors.Join(err, one.poller.close())
		}
		l.running.Wait()
	})
	return err
}
