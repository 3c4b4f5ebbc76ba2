package collector

import (
	"bufio"
	"bytes"
	"net"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sys/unix"
)

const (
	// The two bound a turn's memory. A longer head is left to fasthttp.
	maxTurn     = 128
	maxLoopHead = 16 << 10
	// A loop is busy when many senders keep its turns close together. A few senders that each await
	// their reply would only be slowed by a nap.
	busyConns = 16
	busyGap   = 500 * time.Microsecond
)

// loop answers plain beacons in turns: it reads from every ready connection, stores all their events with one
// write, and then replies. It passes a connection with any other request on to fasthttp.
//
// Against a goroutine per connection, that saves a failed read, two switches and four timers for each beacon.
type loop struct {
	*Collector
	poller *poller
	passOn func(net.Conn)
	// shareOut is set for the loop that also watches the listener.
	shareOut func()

	mu    sync.Mutex           // held for the length of a turn
	conns map[socket]*loopConn // nil once closed

	worker   worker
	received []byte
	source   bytes.Reader
	buffered *bufio.Reader
	head     fasthttp.RequestHeader
	waiting  []*loopConn
	reply    rawReply
}

type loopConn struct {
	socket    socket
	endpoints *endpoints
	expires   time.Time

	// The rest describes the request that awaits its reply.
	origin  []byte
	refused *refusal
	last    bool
}

func (c *Collector) newLoop(passOn func(net.Conn)) (*loop, error) {
	poller, err := newPoller(maxTurn)
	return &loop{
		Collector: c, poller: poller, passOn: passOn, conns: map[socket]*loopConn{}, worker: worker{encoder: c.Parser.NewEncoder()},
		received: make([]byte, min(maxLoopHead, int(c.Limits.RequestHead))), buffered: bufio.NewReaderSize(nil, maxLoopHead),
	}, err
}

// add serves the socket from now on, or closes it if the loop has ended.
func (l *loop) add(s socket, peer *endpoints, patience time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conns == nil || l.poller.watch(s) != nil {
		_ = unix.Close(int(s))
		return false
	}
	l.conns[s] = &loopConn{socket: s, endpoints: peer, expires: time.Now().Add(patience)}
	return true
}

// takeBack reports whether the loop serves the connection again. If so, the caller closes its own descriptor.
func (l *loop) takeBack(conn *fastConn) bool {
	s, err := duplicate(conn.Conn)
	return err == nil && l.add(s, conn.endpoints, l.Limits.IdleTime)
}

// run returns once the poller's bell has rung.
func (l *loop) run() {
	sweepGap := min(l.Limits.RequestTime, l.Limits.IdleTime) / 4
	lastTurn, lastSweep := time.Now(), time.Now()
	for busy := false; ; {
		ready, open := l.poller.wait(sweepGap, busy)
		if !open {
			return
		}
		now := time.Now()
		conns, arrivals := l.turn(ready, now)
		busy, lastTurn = conns >= busyConns && now.Sub(lastTurn) < busyGap, now
		if arrivals {
			l.shareOut()
		}
		if now.Sub(lastSweep) >= sweepGap {
			l.hangUpExpired(now)
			lastSweep = now
		}
	}
}

// turn returns how many connections are open, and whether new ones wait at the listener.
func (l *loop) turn(ready []unix.EpollEvent, now time.Time) (conns int, arrivals bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w := &l.worker
	w.forgetEvents()
	l.waiting = l.waiting[:0]
	for _, event := range ready {
		if conn := l.conns[socket(event.Fd)]; conn == nil {
			arrivals = true
		} else if l.readBeacon(conn) {
			hit := l.hitFor(w, now)
			conn.refused = refusalFor(l.addEvent(w, &hit))
			l.waiting = append(l.waiting, conn)
		}
	}
	var notStored *refusal
	if len(w.events) > 0 {
		notStored = l.logIfStored(w, l.Destination.Append(w.events))
	}
	for _, conn := range l.waiting {
		if conn.refused == nil {
			conn.refused = notStored
		}
		l.replyTo(conn, now)
	}
	return len(l.conns), arrivals
}

// readBeacon reports whether the worker now holds a plain beacon from the connection.
func (l *loop) readBeacon(conn *loopConn) bool {
	size, errno := conn.socket.read(l.received)
	if size <= 0 {
		if errno != unix.EAGAIN && errno != unix.EINTR {
			l.hangUp(conn)
		}
		return false
	}
	l.source.Reset(l.received[:size])
	l.buffered.Reset(&l.source)
	r := &l.worker.request
	if l.head.Read(l.buffered) != nil || l.buffered.Buffered() > 0 || !r.readFast(&l.head, conn.endpoints) {
		delete(l.conns, conn.socket)
		if general, err := l.poller.unwatch(conn.socket); err == nil {
			go l.passOn(&fastConn{Conn: general, endpoints: conn.endpoints, begun: bytes.Clone(l.received[:size]), takeBack: l.takeBack})
		}
		return false
	}
	conn.origin, conn.last = append(conn.origin[:0], r.origin...), l.head.ConnectionClose()
	return true
}

func (l *loop) replyTo(conn *loopConn, now time.Time) {
	l.reply.begin(now)
	if conn.last {
		l.reply.header("Connection", "close")
	}
	allowOrigin(&l.reply, conn.origin)
	l.sendPixel(&l.reply, conn.refused)
	// A reply that does not fit means that the sender has left very many unread.
	if sent, _ := conn.socket.write(l.reply.whole); sent < len(l.reply.whole) || conn.last {
		l.hangUp(conn)
	}
	conn.expires = now.Add(l.Limits.IdleTime)
}

func (l *loop) hangUp(conn *loopConn) {
	delete(l.conns, conn.socket)
	l.poller.hangUp(conn.socket)
}

func (l *loop) hangUpExpired(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		if conn.expires.Before(now) {
			l.hangUp(conn)
		}
	}
}

// close is for a loop that no longer runs.
func (l *loop) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		l.hangUp(conn)
	}
	l.conns = nil
	l.poller.close()
}
