package collector

import (
	"errors"
	"net"
	"runtime"
	"sync"
)

// loops shares a listener's connections among one loop per core.
// It is itself the listener for the connections that the loops pass on.
type loops struct {
	net.Listener
	all      []*loop
	passedOn chan net.Conn
	running  sync.WaitGroup
	stop     sync.Once
	// ended is closed, after err is set, when the listener has failed or was closed.
	ended chan struct{}
	err   error
}

func (c *Collector) behindLoops(listener net.Listener) (net.Listener, error) {
	l := &loops{Listener: listener, passedOn: make(chan net.Conn), ended: make(chan struct{})}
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
	defer close(l.ended)
	for turn := 0; ; turn++ {
		var conn net.Conn
		if conn, l.err = l.Listener.Accept(); l.err != nil {
			return
		}
		if fast := fastConnOf(conn); l.all[turn%len(l.all)].take(fast) {
			_ = conn.Close() // the loop has its own descriptor
		} else {
			l.passOn(conn)
		}
	}
}

func (l *loops) passOn(conn net.Conn) {
	select {
	case l.passedOn <- conn:
	case <-l.ended:
		_ = conn.Close()
	}
}

func (l *loops) Accept() (net.Conn, error) {
	select {
	case conn := <-l.passedOn:
		return conn, nil
	case <-l.ended:
		return nil, l.err
	}
}

// Close returns once every beacon that a loop has read is answered.
func (l *loops) Close() (err error) {
	l.stop.Do(func() {
		err = l.Listener.Close()
		for _, one := range l.all {
			err = errors.Join(err, one.poller.close())
		}
		l.running.Wait()
	})
	return err
}
