package collector

import "net/netip"

// request is what the collector needs of an HTTP request. Its slices belong to the server.
type request struct {
	method, path, query, body []byte
	peer                      *endpoints

	host, agent, referer, origin, purpose []byte
	cookies, forwardedFor                 joined
	requestID, contentEncoding            []byte
	acceptEncoding, ifNoneMatch           []byte
	preflightHeaders                      []byte
}

// endpoints are the two addresses of a connection, worked out once for all its requests.
type endpoints struct {
	trusted       bool
	remote, local []byte
}

func (c *Collector) endpointsOf(remote, local netip.Addr) *endpoints {
	remote, local = remote.Unmap(), local.Unmap()
	return &endpoints{trusted: c.Parser.Trusts(remote), remote: remote.AppendTo(nil), local: local.AppendTo(nil)}
}

func withoutPort(hostPort string) netip.Addr {
	addrPort, _ := netip.ParseAddrPort(hostPort) // a Unix socket has no address
	return addrPort.Addr().WithZone("")
}

// joined is a header that may come in several lines.
type joined []byte

func (j *joined) add(value []byte, separator string) {
	if len(*j) == 0 {
		*j = value[:len(value):len(value)]
	} else {
		*j = append(append(*j, separator...), value...)
	}
}

// setHeader takes a name in canonical form.
func (r *request) setHeader(name, value []byte) {
	switch string(name) {
	case "Host":
		r.host = value
	case "User-Agent":
		r.agent = value
	case "Referer":
		r.referer = value
	case "Origin":
		r.origin = value
	case "Cookie":
		r.cookies.add(value, "; ")
	case "X-Forwarded-For":
		r.forwardedFor.add(value, ", ")
	case "X-Alog-Request":
		r.requestID = value
	case "Sec-Purpose", "Purpose", "X-Purpose", "X-Moz":
		if len(value) > len(r.purpose) {
			r.purpose = value
		}
	case "Content-Encoding":
		r.contentEncoding = value
	case "Accept-Encoding":
		r.acceptEncoding = value
	case "If-None-Match":
		r.ifNoneMatch = value
	case "Access-Control-Request-Headers":
		r.preflightHeaders = value
	}
}
