package collector

import (
	"errors"
	"net"
	"net/netip"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// loops shares a listener's connections among the loops, of which the first also accepts them.
// It is itself the listener for the connections that they pass on.
type loops struct {
	*handover
	listening socket
	all       []*loop
	accepted  int
	running   sync.WaitGroup
	stop      sync.Once
}

// listenFast puts loops before fasthttp, if the listener's socket can be reached. They take the socket over.
func (c *Collector) listenFast(listener net.Listener) (_ net.Listener, err error) {
	tcp, ok := listener.(*net.TCPListener)
	if !ok {
		return fastListener{listener, c}, nil
	}
	l := &loops{handover: newHandover(listener.Addr())}
	if l.listening, err = duplicate(tcp); err != nil {
		return nil, err
	}
	// A loop holds its processor even while it sleeps, so one is left for everything else.
	for range max(runtime.GOMAXPROCS(0)-1, 1) {
		one, err := c.newLoop(l.passOn)
		if err != nil {
			return nil, errors.Join(err, l.Close())
		}
		l.all = append(l.all, one)
	}
	l.all[0].shareOut = l.shareOut
	if err := errors.Join(l.all[0].poller.watch(l.listening), listener.Close()); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	for _, one := range l.all {
		l.running.Go(one.run)
	}
	return l, nil
}

// shareOut accepts the waiting connections, up to a turn's worth.
func (l *loops) shareOut() {
	for range maxTurn {
		fd, remote, err := unix.Accept4(int(l.listening), unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		switch {
		case err == nil:
			local, _ := unix.Getsockname(fd) // without it the event has no host
			one := l.all[l.accepted%len(l.all)]
			one.add(socket(fd), one.endpointsOf(addrOf(remote), addrOf(local)), one.Limits.RequestTime)
			l.accepted++
		case errors.Is(err, unix.EAGAIN):
			return
		case !errors.Is(err, unix.ECONNABORTED) && !errors.Is(err, unix.EINTR):
			l.pause()
			return
		}
	}
}

// pause lets the first loop serve its open connections while there are no descriptors for new ones.
func (l *loops) pause() {
	poller := l.all[0].poller
	poller.listenFor(l.listening, 0)
	l.running.Go(func() {
		time.Sleep(acceptPause)
		poller.listenFor(l.listening, unix.EPOLLIN)
	})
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
		for _, one := range l.all {
			one.poller.ring()
		}
		l.running.Wait()
		for _, one := range l.all {
			one.close()
		}
		err = errors.Join(unix.Close(int(l.listening)), l.handover.Close())
	})
	return err
}
