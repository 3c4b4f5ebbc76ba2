package beacon

import (
	"bytes"
	"fmt"
	"net/netip"
	"unsafe"
)

// Network is a range of addresses, written as 10.0.0.0/8 or as a single address.
type Network struct{ netip.Prefix }

// UnmarshalText reads a range or an address.
func (n *Network) UnmarshalText(text []byte) error {
	if addr, err := netip.ParseAddr(string(text)); err == nil {
		addr = addr.Unmap()
		n.Prefix = netip.PrefixFrom(addr, addr.BitLen())
		return nil
	}
	prefix, err := netip.ParsePrefix(string(text))
	if err != nil {
		return fmt.Errorf("%q is neither an address nor a range such as 10.0.0.0/8", text)
	}
	n.Prefix = prefix.Masked()
	return nil
}

func loopback() []Network {
	return []Network{{netip.MustParsePrefix("127.0.0.0/8")}, {netip.MustParsePrefix("::1/128")}}
}

// Trusts reports whether headers from this peer are believed.
func (p *Parser) Trusts(peer netip.Addr) bool {
	for _, network := range p.options.TrustedProxies {
		if network.Contains(peer) {
			return true
		}
	}
	return false
}

// clientAddr reads X-Forwarded-For from the right, for as long as the hop that wrote an entry is trusted.
func (p *Parser) clientAddr(peer, forwardedFor []byte) netip.Addr {
	client := parseAddr(peer)
	for len(forwardedFor) > 0 && p.Trusts(client) {
		comma := bytes.LastIndexByte(forwardedFor, ',')
		hop := parseAddr(forwardedFor[comma+1:])
		if !hop.IsValid() {
			break
		}
		client, forwardedFor = hop, forwardedFor[:max(comma, 0)]
	}
	return client
}

// parseAddr returns the bare address in text, which may have a port, brackets, a zone or an IPv6 wrapping.
func parseAddr(text []byte) netip.Addr {
	host, _ := splitPort(bytes.TrimSpace(text))
	if len(host) > 2 && host[0] == '[' {
		host = host[1 : len(host)-1]
	}
	// Nothing keeps the string: the error is dropped, and so is the zone.
	addr, _ := netip.ParseAddr(unsafe.String(unsafe.SliceData(host), len(host)))
	return addr.Unmap().WithZone("")
}

// splitPort leaves the colons of an IPv6 address alone, and so finds no port in a host that it has returned.
func splitPort(hostPort []byte) (host, port []byte) {
	colon := bytes.LastIndexByte(hostPort, ':')
	if colon <= 0 {
		return hostPort, nil
	}
	hostEnd := bytes.IndexByte(hostPort, ':')
	if hostPort[0] == '[' {
		hostEnd = bytes.IndexByte(hostPort, ']') + 1
	}
	if hostEnd == colon {
		return hostPort[:colon], hostPort[colon+1:]
	}
	return hostPort, nil
}

func truncate(addr netip.Addr) netip.Addr {
	bits := 48
	if addr.Is4() {
		bits = 24
	}
	prefix, _ := addr.Prefix(bits) // the bits fit both families
	return prefix.Addr()
}

// appendTruncatedList truncates each address in X-Forwarded-For. Other text could hide one, so it goes too.
func appendTruncatedList(dst, forwardedFor []byte) []byte {
	separator := ""
	for entry := range bytes.SplitSeq(forwardedFor, []byte(",")) {
		dst, separator = append(dst, separator...), ", "
		if addr := parseAddr(entry); addr.IsValid() {
			dst = truncate(addr).AppendTo(dst)
		} else {
			dst = append(dst, "unknown"...)
		}
	}
	return dst
}

func (p *Parser) country(addr netip.Addr) string {
	if p.countries == nil || !addr.IsValid() {
		return ""
	}
	var code string
	_ = p.countries.Lookup(addr).DecodePath(&code, "country", "iso_code") // an unknown address has no country
	return code
}
