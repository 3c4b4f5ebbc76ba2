//go:build !linux

package collector

import "net"

// behindLoops leaves every connection to fasthttp: the loops need epoll.
func (*Collector) behindLoops(listener net.Listener) (net.Listener, error) { return listener, nil }
