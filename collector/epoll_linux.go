package collector

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const napTime = 50 * time.Microsecond

// poller watches sockets with an epoll of its own. Its goroutine sleeps in the system call: were Go's poller
// to watch this one, each packet would wake an idle thread.
type poller struct {
	fd int
	// bell is watched like a socket, and ends the waiting.
	bell  socket
	ready []unix.EpollEvent
}

func newPoller(maxReady int) (*poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	bell, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, errors.Join(os.NewSyscallError("eventfd", err), unix.Close(fd))
	}
	p := &poller{fd: fd, bell: socket(bell), ready: make([]unix.EpollEvent, maxReady)}
	if err := p.watch(p.bell); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// wait returns the sockets that can be read, or none after about the timeout. It is not open once ring was called.
//
// If more is expected at once, it naps in place of being woken by the first packet. A wake-up costs as much as
// a beacon, and so does a write to the spool; after the nap, several beacons share them.
func (p *poller) wait(timeout time.Duration, expectMore bool) (ready []unix.EpollEvent, open bool) {
	if expectMore {
		if ready = p.collect(0); len(ready) == 0 {
			pause := unix.NsecToTimespec(int64(napTime))
			_ = unix.Nanosleep(&pause, nil) // shorter is fine
		}
	}
	if len(ready) == 0 {
		ready = p.collect(int(timeout.Milliseconds()) + 1)
	}
	return ready, !slices.ContainsFunc(ready, func(event unix.EpollEvent) bool { return socket(event.Fd) == p.bell })
}

func (p *poller) collect(milliseconds int) []unix.EpollEvent {
	count, _ := unix.EpollWait(p.fd, p.ready, milliseconds) // only a signal makes it fail
	return p.ready[:max(count, 0)]
}

func (p *poller) ring() { _, _ = p.bell.write(binary.NativeEndian.AppendUint64(nil, 1)) }

func (p *poller) watch(s socket) error { return p.control(unix.EPOLL_CTL_ADD, s, unix.EPOLLIN) }

// listenFor changes the events that a watched socket is reported for.
func (p *poller) listenFor(s socket, events uint32) { _ = p.control(unix.EPOLL_CTL_MOD, s, events) }

// unwatch gives the socket back to Go.
func (p *poller) unwatch(s socket) (net.Conn, error) {
	_ = p.control(unix.EPOLL_CTL_DEL, s, 0) // it is being watched
	file := os.NewFile(uintptr(s), "socket")
	defer file.Close()
	return net.FileConn(file)
}

// hangUp closes a socket. Closing alone would leave it watched while another descriptor for it is open.
func (p *poller) hangUp(s socket) {
	_, _ = p.control(unix.EPOLL_CTL_DEL, s, 0), unix.Close(int(s))
}

func (p *poller) control(operation int, s socket, events uint32) error {
	return unix.EpollCtl(p.fd, operation, int(s), &unix.EpollEvent{Events: events, Fd: int32(s)})
}

func (p *poller) close() { _, _ = unix.Close(p.fd), unix.Close(int(p.bell)) }

// socket is a descriptor that never blocks. Its calls bypass the scheduler, which would otherwise
// keep waking a thread to see whether they have.
type socket int32

// duplicate returns a second descriptor for conn, which Go's own poller knows nothing of.
func duplicate(conn io.Closer) (socket, error) {
	system, ok := conn.(syscall.Conn)
	if !ok {
		return 0, errors.ErrUnsupported
	}
	raw, err := system.SyscallConn()
	if err != nil {
		return 0, err
	}
	var fd int
	closed := raw.Control(func(original uintptr) { fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	return socket(fd), errors.Join(closed, err)
}

func (s socket) read(into []byte) (int, unix.Errno) { return s.call(unix.SYS_READ, into) }

func (s socket) write(data []byte) (int, unix.Errno) { return s.call(unix.SYS_WRITE, data) }

func (s socket) call(number uintptr, data []byte) (int, unix.Errno) {
	count, _, errno := unix.RawSyscall(number, uintptr(s), uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)))
	return int(count), errno
}
