package collector

import (
	"errors"
	"net"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const napTime = 50 * time.Microsecond

// poller watches sockets with an epoll of its own, and waits for that through Go's.
type poller struct {
	fd    int
	file  *os.File
	raw   syscall.RawConn
	ready []unix.EpollEvent
	// look is a field so that waiting allocates nothing.
	look   func(uintptr) bool
	mayNap bool
}

func newPoller(maxReady int) (*poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	err = unix.SetNonblock(fd, true) // or NewFile would not have Go watch it
	p := &poller{fd: fd, file: os.NewFile(uintptr(fd), "epoll"), ready: make([]unix.EpollEvent, maxReady)}
	p.look = func(uintptr) bool {
		if p.collect(); len(p.ready) == 0 && p.mayNap {
			pause := unix.NsecToTimespec(int64(napTime))
			_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&pause)), 0, 0) // shorter is fine
			p.collect()
		}
		p.mayNap = false
		return len(p.ready) > 0
	}
	if err == nil {
		p.raw, err = p.file.SyscallConn()
	}
	if err != nil {
		return nil, errors.Join(err, p.close())
	}
	return p, nil
}

// wait returns the sockets that can be read, os.ErrDeadlineExceeded at the alarm, or another error once closed.
//
// If more is expected at once, it naps in place of being woken by the first packet. A wake-up costs as much as
// a beacon, and so does a write to the spool; after the nap, several beacons share them.
func (p *poller) wait(expectMore bool) ([]unix.EpollEvent, error) {
	p.mayNap = expectMore
	err := p.raw.Read(p.look)
	return p.ready, err
}

func (p *poller) collect() {
	all := p.ready[:cap(p.ready)]
	count, _, _ := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.fd), uintptr(unsafe.Pointer(&all[0])), uintptr(len(all)), 0, 0, 0)
	p.ready = all[:max(int(count), 0)]
}

func (p *poller) setAlarm(at time.Time) {
	_ = p.file.SetReadDeadline(at) // it fails only once closed, which wait reports
}

func (p *poller) watch(s socket) error { return p.control(unix.EPOLL_CTL_ADD, s) }

// unwatch gives the socket back to Go.
func (p *poller) unwatch(s socket) (net.Conn, error) {
	_ = p.control(unix.EPOLL_CTL_DEL, s) // it fails only once closed
	file := os.NewFile(uintptr(s), "socket")
	defer file.Close()
	return net.FileConn(file)
}

// hangUp closes a socket. Closing alone would leave it watched while another descriptor for it is open.
func (p *poller) hangUp(s socket) {
	_, _ = p.control(unix.EPOLL_CTL_DEL, s), unix.Close(int(s))
}

func (p *poller) control(operation int, s socket) (err error) {
	closed := p.raw.Control(func(fd uintptr) {
		err = unix.EpollCtl(int(fd), operation, int(s), &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(s)})
	})
	return errors.Join(closed, err)
}

func (p *poller) close() error { return p.file.Close() }

// socket is a descriptor that never blocks. Its calls bypass the scheduler, which would otherwise
// keep waking a thread to see whether they have.
type socket int32

// duplicate returns a second descriptor for conn, which Go's own poller knows nothing of.
func duplicate(conn net.Conn) (socket, error) {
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
