package collector

import (
	"context"
	"crypto/tls"
	"errors"
	"net"

	"github.com/alogd/alogd/internal/httpserve"
)

// Serve answers on the listener until ctx ends and the requests in progress are done.
// With a TLS configuration it speaks HTTPS, with HTTP/2.
func (c *Collector) Serve(ctx context.Context, listener net.Listener, secure *tls.Config) error {
	if secure == nil {
		fast, err := c.listenFast(listener)
		if err != nil {
			return errors.Join(err, listener.Close())
		}
		return httpserve.Run(ctx, c.newFastServer(), fast)
	}
	server := httpserve.New(c.Handler(), c.Log)
	server.ReadTimeout, server.WriteTimeout = c.Limits.RequestTime, 2*c.Limits.RequestTime
	server.IdleTimeout = c.Limits.IdleTime
	// net/http refuses without telling us, so it gets slack and the handler holds the limit.
	server.MaxHeaderBytes = 4 * int(c.Limits.RequestHead)
	secure = secure.Clone()
	secure.NextProtos = []string{"h2", "http/1.1"}
	return httpserve.Run(ctx, server, tls.NewListener(listener, secure))
}
