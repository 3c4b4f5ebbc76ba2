package beacon

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/alogd/alogd/event"
)

// ErrTooManyParams is the cause when a beacon has more parameters than Options.MaxParams.
var ErrTooManyParams = errors.New("more parameters than limits.params")

// pair is a decoded and masked argument or cookie.
type pair struct {
	name  *name
	value []byte
}

// name is what follows from the name of an argument or cookie alone.
type name struct {
	field   string // with its prefix, decoded, after aliases
	key     event.Key
	secrecy secrecy
	role    role
	// identifies is set if the value stands for the visitor.
	identifies bool
	// mayHoldSecret is about the name itself: pages use URLs as names.
	mayHoldSecret bool
}

// role marks the arguments that other fields are derived from.
type role uint8

const (
	noRole role = iota
	hitTypeRole
	siteRole
	pageRole
	referrerRole
	campaignSourceRole
	roleCount
)

func roleOf(arg string) role {
	switch arg {
	case "t":
		return hitTypeRole
	case "site":
		return siteRole
	case "page":
		return pageRole
	case "referrer":
		return referrerRole
	case "utm_source":
		return campaignSourceRole
	}
	return noRole
}

// nameCache remembers names by their raw text. Visitors choose them, so it is bounded.
type nameCache map[string]*name

func (c nameCache) remember(raw []byte, n *name) *name {
	const maxNames, maxNameLen = 2048, 128
	n.key = event.NewKey(n.field)
	if len(c) == maxNames {
		clear(c)
	}
	if len(raw) <= maxNameLen {
		c[string(raw)] = n
	}
	return n
}

func (e *Encoder) argName(raw []byte) *name {
	if n := e.argNames[string(raw)]; n != nil {
		return n
	}
	options := &e.parser.options
	sent := string(e.percent.query(raw))
	text := sent
	if alias, ok := options.Aliases[sent]; ok {
		text = alias
	}
	n := &name{field: "arg_" + text, role: roleOf(text), identifies: text == options.Visitor.Arg, mayHoldSecret: strings.ContainsAny(sent, "=@%")}
	if text != "sid" && !options.Args.keeps(text) {
		n.secrecy = max(argSecrecy(sent), argSecrecy(text))
	}
	return e.argNames.remember(raw, n)
}

func (e *Encoder) cookieName(raw []byte) *name {
	if n := e.cookieNames[string(raw)]; n != nil {
		return n
	}
	options := &e.parser.options
	text := string(e.percent.text(raw))
	n := &name{field: "cookie_" + text, identifies: text == options.Visitor.Cookie}
	if !options.Cookies.keeps(text) {
		n.secrecy = cookieSecrecy(text)
	}
	return e.cookieNames.remember(raw, n)
}

// readArgs splits first and decodes after, so that an escaped & or = is data.
// It notes in argEdits what the access line must not show.
func (e *Encoder) readArgs(query []byte) error {
	limit := e.parser.options.MaxParams
	var end int
	for start, count := 0, 0; start < len(query); start = end + 1 {
		end = indexOfByte(query, start, '&')
		equals := indexOfByte(query[:end], start, '=')
		if equals >= end-1 {
			e.maskName(query, start, equals)
			continue
		}
		if count++; count > limit {
			return fmt.Errorf("%w (%d)", ErrTooManyParams, limit)
		}
		n := e.argName(query[start:equals])
		if n.mayHoldSecret {
			n = e.argName(e.maskName(query, start, equals))
		}
		raw := query[equals+1 : end]
		value := e.percent.query(raw)
		masked := n.secrecy.hides(value)
		if masked {
			value = e.mask(value)
		} else {
			value, masked = e.maskDecoded(raw, value, 1)
		}
		if masked {
			e.editQuery(equals+1, end, value)
		}
		if equals > start {
			e.addPair(n, value)
		}
	}
	return nil
}

// maskName returns a name as it will stand in the query.
func (e *Encoder) maskName(query []byte, start, end int) []byte {
	raw := query[start:end]
	if text, masked := e.maskDecoded(raw, e.percent.query(raw), 1); masked {
		return e.editQuery(start, end, text)
	}
	return raw
}

// editQuery notes a replacement in the query, and returns it as it will stand there.
func (e *Encoder) editQuery(start, end int, text []byte) []byte {
	escaped := e.arena.keep(appendQueryEscaped(e.arena, text))
	e.argEdits = append(e.argEdits, edit{start, end, escaped})
	return escaped
}

// readCookies takes any bytes for a value: browsers send JSON and UTF-8 that the RFC forbids.
// It notes in cookieEdits what the access line must not show.
func (e *Encoder) readCookies(header []byte) {
	var end int
	for start := 0; start < len(header); start = end + 1 {
		end = indexOfByte(header, start, ';')
		rawName, rawValue, named := bytes.Cut(header[start:end], []byte("="))
		if !named {
			rawName, rawValue = nil, rawName // a cookie set without a name may still be a secret
		}
		rawName = bytes.TrimSpace(rawName)
		n, value := e.cookieName(rawName), e.percent.text(unquote(bytes.TrimSpace(rawValue)))
		if n.secrecy.hides(value) {
			value = e.mask(value)
			e.cookieEdits = append(e.cookieEdits, edit{end - len(rawValue), end, value})
		}
		if len(rawName) > 0 && len(value) > 0 {
			e.addPair(n, value)
		}
	}
}

func (e *Encoder) addPair(n *name, value []byte) {
	e.pairs = append(e.pairs, pair{n, value})
	if e.roles[n.role] == nil {
		e.roles[n.role] = value
	}
	if n.identifies && e.identity == nil {
		e.identity = value
	}
}

func unquote(value []byte) []byte {
	if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
		return value[1 : len(value)-1]
	}
	return value
}

// indexOfByte returns len(text) if c does not stand at or after from.
func indexOfByte(text []byte, from int, c byte) int {
	if i := bytes.IndexByte(text[from:], c); i >= 0 {
		return from + i
	}
	return len(text)
}
