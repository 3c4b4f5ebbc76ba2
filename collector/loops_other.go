//go:build !linux

package collector

import "net"

// listenFast leaves every connection to fasthttp: the loops need epoll.
func (c *Collector) listenFast(listener net.Listener) (net.Listener, error) {
	return fastListener{listener, c}, nil
}
