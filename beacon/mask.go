package beacon

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

const (
	maskPrefix = "masked-"
	// longValue is the length from which a value could be a session key.
	longValue = 16
	// maxURLNesting is how deep maskURL follows a URL in a parameter of a URL.
	maxURLNesting = 3
)

// secrecy says when the value of a name is masked.
type secrecy uint8

const (
	never secrecy = iota
	whenLong
	always
)

func (s secrecy) hides(value []byte) bool {
	return (s == always || (s == whenLong && len(value) >= longValue)) && len(value) > 0 && !isMasked(value)
}

func (m Masking) keeps(name string) bool {
	return slices.Contains(m.Keep, name) || slices.Contains(m.Keep, "*")
}

// argSecrecy judges the name of an argument or of a parameter in a URL.
func argSecrecy(name string) secrecy {
	lower := strings.ToLower(name)
	for _, part := range [...]string{
		"token", "secret", "passw", "passphrase", "credential", "session", "sessid", "apikey", "api_key", "api-key",
		"accesskey", "access_key", "private_key", "signature", "csrf", "xsrf", "authoriz", "oauth", "bearer", "saml",
	} {
		if strings.Contains(lower, part) {
			return always
		}
	}
	for _, word := range words(name) {
		switch word {
		case "auth", "pwd", "pass", "jwt", "otp", "sess":
			return always
		}
	}
	switch lower {
	case "code", "key", "sig", "ticket": // an error code is short, an OAuth code long
		return whenLong
	}
	return never
}

// cookieSecrecy is stricter, since browsers send login cookies unasked.
func cookieSecrecy(name string) secrecy {
	lower := strings.ToLower(name)
	if argSecrecy(name) != never || strings.HasSuffix(lower, "sid") || strings.Contains(lower, "sess") ||
		strings.Contains(lower, "login") || strings.Contains(lower, "remember") || strings.HasSuffix(lower, "auth") {
		return always
	}
	return whenLong
}

// words splits user_pass and userPass alike, so that "pass" is found but not in "passenger".
func words(name string) []string {
	var spaced strings.Builder
	var previous rune
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

func isMasked(value []byte) bool {
	sum, found := bytes.CutPrefix(value, []byte(maskPrefix))
	return found && len(sum) == sumTextLen && !slices.ContainsFunc(sum, func(c byte) bool { return unhex(c) >= 16 })
}

func (e *Encoder) mask(value []byte) []byte {
	return e.arena.keep(e.parser.maskKey.appendSum(append(e.arena, maskPrefix...), value))
}

// maskVerbatim is maskURL for text that nothing has decoded. The text stays as it is written,
// unless only decoding shows a secret.
func (e *Encoder) maskVerbatim(text []byte) (_ []byte, masked bool) {
	if text, masked = e.maskURL(text, 1); bytes.IndexByte(text, '%') < 0 {
		return text, masked
	}
	text, decoded := e.maskDecoded(text, text, 1)
	return text, masked || decoded
}

// maskURL masks the password and the credential-named parameters of any URL in text. It reports whether it found one.
func (e *Encoder) maskURL(text []byte, nesting int) (_ []byte, hadPassword bool) {
	if bytes.IndexByte(text, '@') >= 0 {
		text, hadPassword = e.maskPasswords(text)
	}
	if bytes.IndexByte(text, '=') < 0 {
		return text, hadPassword
	}
	var edits []edit
	for at := beforeParameters(text); at < len(text); {
		equals := indexOfAny(text, at+1, "=?#;&")
		if equals == len(text) || text[equals] != '=' {
			at = equals
			continue
		}
		// A value that is no secret may hold a further URL, so only a secret one runs past ? and ;.
		secrecy := e.argName(text[at+1 : equals]).secrecy
		stops := "?;&# \t\n"
		if secrecy != never {
			stops = stops[len("?;"):]
		}
		end := indexOfAny(text, equals+1, stops)
		if hidden, changed := e.maskParameter(secrecy, text[equals+1:end], nesting); changed {
			edits = append(edits, edit{equals + 1, end, hidden})
		}
		at = indexOfAny(text, end, "?#;&")
	}
	return e.arena.splice(text, edits), hadPassword || len(edits) > 0
}

// beforeParameters returns the offset of the sign that opens a URL's parameters, or -1 if text is a bare form.
func beforeParameters(text []byte) int {
	end := indexOfAny(text, 0, "=?#;/ ")
	if text[end] == '=' && end+1 < len(text) && text[end+1] != '=' { // the rest is base64's padding
		return -1
	}
	return indexOfAny(text, end, "?#;")
}

// maskPasswords masks the password in each scheme://user:password@host.
func (e *Encoder) maskPasswords(text []byte) ([]byte, bool) {
	var edits []edit
	for at := 0; ; {
		before := bytes.Index(text[at:], []byte("://"))
		if before < 0 {
			return e.arena.splice(text, edits), len(edits) > 0
		}
		at += before + len("://")
		authority := text[at:indexOfAny(text, at, "/?# \t\n")]
		user := authority[:max(0, bytes.LastIndexByte(authority, '@'))]
		if _, password, _ := bytes.Cut(user, []byte(":")); always.hides(password) {
			edits = append(edits, edit{at + len(user) - len(password), at + len(user), e.mask(password)})
		}
	}
}

// maskDecoded is maskURL for the decoded form of raw. One bad escape leaves a whole value as typed,
// and must not carry the secrets beside it through.
func (e *Encoder) maskDecoded(raw, value []byte, nesting int) ([]byte, bool) {
	if len(value) < len(raw) || bytes.IndexByte(value, '%') < 0 {
		return e.maskURL(value, nesting)
	}
	if hidden, changed := e.maskURL(e.percent.loosely(raw), nesting); changed {
		return hidden, true
	}
	return value, false
}

func (e *Encoder) maskParameter(secrecy secrecy, raw []byte, nesting int) ([]byte, bool) {
	value := e.percent.query(raw)
	if secrecy.hides(value) {
		return e.mask(value), true
	}
	if bytes.IndexByte(raw, '%') < 0 || nesting == maxURLNesting {
		return nil, false
	}
	inner, changed := e.maskDecoded(raw, value, nesting+1)
	if !changed {
		return nil, false
	}
	return e.arena.keep(appendQueryEscaped(e.arena, inner)), true
}

// indexOfAny returns len(text) if none of the ASCII characters in set stands at or after from.
func indexOfAny(text []byte, from int, set string) int {
	if i := bytes.IndexAny(text[from:], set); i >= 0 {
		return from + i
	}
	return len(text)
}

// edit replaces the bytes from start to end.
type edit struct {
	start, end int
	text       []byte
}

// splice applies edits that are in order and do not overlap.
func (a *arena) splice(text []byte, edits []edit) []byte {
	if len(edits) == 0 {
		return text
	}
	out, at := []byte(*a), 0
	for _, e := range edits {
		out, at = append(append(out, text[at:e.start]...), e.text...), e.end
	}
	return a.keep(append(out, text[at:]...))
}
