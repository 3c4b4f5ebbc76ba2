package inbound

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/alogd/alogd/source"
)

// Listener is a source of the windows that senders deliver to one TCP port.
type Listener struct {
	options  Options
	protocol Protocol
	tls      *tls.Config
	log      *slog.Logger
	logLimit *rate.Limiter // a sender that is refused usually tries again at once

	socket  net.Listener
	slots   chan struct{} // one for each open connection
	memory  budget
	windows chan *Window

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Listen opens the port that address names.
func Listen(address *url.URL, options Options, protocol Protocol, log *slog.Logger) (*Listener, error) {
	config, err := options.load()
	if err != nil {
		return nil, err
	}
	if address.Host == "" || (address.Path != "" && address.Path != "/") {
		return nil, fmt.Errorf("write the address to listen on like %s://127.0.0.1:%s", address.Scheme, protocol.DefaultPort)
	}
	hostPort := net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), protocol.DefaultPort))
	socket, err := new(net.ListenConfig).Listen(context.Background(), "tcp", hostPort)
	if err != nil {
		return nil, err
	}
	l := &Listener{
		options:  options,
		protocol: protocol,
		tls:      config,
		log:      log,
		logLimit: rate.NewLimiter(1, 20),
		socket:   socket,
		slots:    make(chan struct{}, options.MaxConnections),
		memory:   budget{free: int(options.MaxMemory)},
		windows:  make(chan *Window, 1024),
	}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.running.Go(l.accept)
	return l, nil
}

// Addr returns the address that is listened on.
func (l *Listener) Addr() net.Addr { return l.socket.Addr() }

// Read returns whole windows. Their senders are acknowledged by the batch's Commit.
func (l *Listener) Read(ctx context.Context, want source.Want) (source.Batch, error) {
	if len(l.windows) > 0 {
		return l.gather(<-l.windows, want), nil
	}
	select {
	case first := <-l.windows:
		return l.gather(first, want), nil
	case <-time.After(want.Wait):
		return source.Batch{}, nil
	case <-ctx.Done():
		return source.Batch{}, ctx.Err()
	}
}

// gather adds to first the windows that are ready, as far as they are wanted.
func (l *Listener) gather(first *Window, want source.Want) source.Batch {
	windows, size := []*Window{first}, first.kept
	batch := source.Batch{Events: first.Events, Unreadable: first.Unreadable}
	for len(l.windows) > 0 && len(batch.Events) < want.Events && size < want.Bytes {
		w := <-l.windows
		windows, size = append(windows, w), size+w.kept
		batch.Events = append(batch.Events, w.Events...)
		batch.Unreadable = append(batch.Unreadable, w.Unreadable...)
	}
	batch.Commit = func(context.Context) error {
		for _, w := range windows {
			w.release()
			close(w.committed)
		}
		windows = nil
		return nil
	}
	return batch
}

// Close sends the acknowledgements that are due and ends every connection.
func (l *Listener) Close() error {
	l.cancel()
	err := l.socket.Close()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	l.running.Wait()
	lost := 0
	for len(l.windows) > 0 {
		if w := <-l.windows; len(w.Ack) == 0 {
			lost += len(w.Events)
		}
	}
	if lost > 0 {
		l.log.Warn("stopped before taking events that will not be sent again: have their senders ask for acknowledgements", "events", lost)
	}
	return err
}

func (l *Listener) accept() {
	for l.ctx.Err() == nil {
		socket, err := l.socket.Accept()
		if err != nil {
			l.pauseAfter(err)
			continue
		}
		select {
		case l.slots <- struct{}{}:
			l.running.Go(func() {
				serve(l, socket)
				<-l.slots
			})
		default:
			l.refuse(socket, ReasonConnections, fmt.Errorf("%d connections are open: raise max_connections", cap(l.slots)))
			_ = socket.Close()
		}
	}
}

// pauseAfter waits out a failure to accept, such as a lack of file descriptors.
func (l *Listener) pauseAfter(err error) {
	if errors.Is(err, net.ErrClosed) {
		return
	}
	l.log.Warn("cannot accept a connection", "error", err)
	select {
	case <-time.After(time.Second):
	case <-l.ctx.Done():
	}
}

func (l *Listener) refuse(socket net.Conn, reason string, cause error) {
	if l.logLimit.Allow() {
		l.log.Warn("dropped a sender's connection", "sender", socket.RemoteAddr().String(), "reason", reason, "error", cause)
	}
	if l.options.Refused != nil {
		l.options.Refused(reason)
	}
}
