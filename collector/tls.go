package collector

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"

	"golang.org/x/sync/errgroup"

	"github.com/alogd/alogd/internal/httpserve"
)

const http2Protocol = "h2"

// serveTLS shakes hands, and then leaves HTTP/2 to net/http and HTTP/1.1 to fasthttp.
func (c *Collector) serveTLS(ctx context.Context, listener net.Listener, secure *tls.Config) error {
	secure = secure.Clone()
	secure.NextProtos = []string{http2Protocol, "http/1.1"}
	http1, http2 := newHandover(listener.Addr()), newHandover(listener.Addr())
	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error { return httpserve.Run(ctx, c.newFastServer(), http1) })
	running.Go(func() error { return httpserve.Run(ctx, c.newHTTPServer(), http2) })
	running.Go(func() error { <-ctx.Done(); return listener.Close() })
	running.Go(func() error {
		for {
			raw, err := acceptPatiently(listener)
			if errors.Is(err, net.ErrClosed) {
				return nil
			} else if err != nil {
				return err
			}
			running.Go(func() error {
				switch conn := tls.Server(raw, secure); {
				case !c.shakeHands(ctx, conn):
					_ = raw.Close()
				case conn.ConnectionState().NegotiatedProtocol == http2Protocol:
					http2.passOn(conn)
				default:
					http1.passOn(c.newFastConn(conn))
				}
				return nil
			})
		}
	})
	return running.Wait()
}

func (c *Collector) shakeHands(ctx context.Context, conn *tls.Conn) bool {
	ctx, cancel := context.WithTimeout(ctx, c.Limits.RequestTime)
	defer cancel()
	err := conn.HandshakeContext(ctx)
	if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
		_, _ = io.WriteString(plain.Conn, "HTTP/1.0 400 Bad Request\r\n\r\nthis port speaks TLS: use https://\n")
	}
	if err != nil {
		c.Log.Debug("TLS handshake failed", "error", err)
	}
	return err == nil
}
