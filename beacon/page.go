package beacon

import (
	"bytes"
	"slices"
)

// location is the part of a URL that says which page it is.
type location struct {
	host, port, path []byte
	// onlyOrigin is set if nothing but a slash follows the host.
	onlyOrigin bool
}

// parseLocation reads an absolute URL or a bare path. It keeps a fragment only if that is a route, as in /#/cart.
func parseLocation(url []byte) (l location) {
	if slashes := bytes.IndexByte(url, '/'); slashes >= 0 && bytes.HasPrefix(url[slashes:], []byte("//")) &&
		(slashes == 0 || url[slashes-1] == ':') && bytes.IndexByte(url[:slashes], '?') < 0 {
		url = url[slashes+2:]
		end := 0
		for end < len(url) && url[end] != '/' && url[end] != '?' && url[end] != '#' {
			end++
		}
		l.host, l.port = splitPort(url[bytes.LastIndexByte(url[:end], '@')+1 : end])
		url = url[end:]
		l.onlyOrigin = len(url) == 0 || string(url) == "/"
	}
	url, fragment, _ := bytes.Cut(url, []byte("#"))
	l.path = url[:indexOfByte(url, 0, '?')]
	if bytes.HasPrefix(fragment, []byte("/")) || bytes.HasPrefix(fragment, []byte("!")) {
		l.path = slices.Concat(l.path, []byte("#"), fragment[:indexOfByte(fragment, 0, '?')])
	}
	if len(l.path) == 0 && len(l.host) > 0 {
		l.path = []byte("/")
	}
	return l
}

// whereabouts says on which page of which site a beacon was fired, and what brought the visitor there.
type whereabouts struct {
	site, page, source []byte
	// portMattered is set if only the port told the Referer's origin from ours.
	portMattered bool
}

func (e *Encoder) locate(host, port, referer []byte) (w whereabouts) {
	page := parseLocation(e.roles[pageRole])
	if len(page.host) == 0 {
		referring := parseLocation(referer)
		page.host = referring.host
		if len(page.path) == 0 {
			// Browsers cut a cross-origin Referer down to its origin, and that slash is not the home page.
			sameHost := bytes.EqualFold(referring.host, host)
			w.portMattered = referring.onlyOrigin && sameHost && len(port) > 0 && !bytes.Equal(referring.port, port)
			if !referring.onlyOrigin || (sameHost && !w.portMattered) {
				page.path = referring.path
			}
		}
	}
	w.page = e.percent.text(page.path)
	if len(page.host) == 0 {
		page.host = host
	}
	if w.site = e.roles[siteRole]; w.site == nil {
		w.site = e.arena.lowerASCII(page.host)
	}
	if w.source = e.roles[campaignSourceRole]; w.source == nil {
		from := withoutWWW(e.arena.lowerASCII(parseLocation(e.roles[referrerRole]).host))
		if !bytes.EqualFold(from, withoutWWW(page.host)) {
			w.source = from
		}
	}
	return w
}

func withoutWWW(host []byte) []byte { return bytes.TrimPrefix(host, []byte("www.")) }
