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
	if secure != nil {
		return c.serveTLS(ctx, listener, secure)
	}
	fast, err := c.listenFast(listener)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	return httpserve.Run(ctx, c.newFastServer(), fast)
}
