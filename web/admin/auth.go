package admin

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-json"
	"golang.org/x/time/rate"
)

// Auth are the settings under the auth key.
type Auth struct {
	// Password signs people in. Tokens are for programs, as "Authorization: Bearer TOKEN".
	Password string   `yaml:"password"`
	Tokens   []string `yaml:"tokens"`
	// Hosts lists the names under which the port is reached, beside localhost and plain addresses.
	Hosts []string `yaml:"hosts"`
}

func (a Auth) required() bool {
	return a.Password != "" || slices.ContainsFunc(a.Tokens, func(token string) bool { return token != "" })
}

// CheckAddress refuses to offer the events to other machines without credentials.
func (a Auth) CheckAddress(addr net.Addr) error {
	if tcp, ok := addr.(*net.TCPAddr); a.required() || (ok && tcp.IP.IsLoopback()) {
		return nil
	}
	return fmt.Errorf("the admin address %s is open to other machines: set a password or token (ALOGD_ADMIN_PASSWORD, ALOGD_ADMIN_TOKEN), or use 127.0.0.1", addr)
}

const (
	sessionCookie = "alogd_session"
	sessionLife   = 7 * 24 * time.Hour
	// unguessable is the length from which a token needs no limit on tries.
	unguessable = 16
)

// gate decides who gets in. Sessions live in memory, so a restart signs everyone out.
type gate struct {
	Auth
	// guesses is spent by wrong credentials only.
	guesses *rate.Limiter

	mu       sync.Mutex
	sessions map[string]time.Time
}

func newGate(auth Auth) *gate {
	return &gate{Auth: auth, guesses: rate.NewLimiter(1, 10), sessions: map[string]time.Time{}}
}

// checkHostAndOrigin keeps other sites' pages out, also when they point their own name at our address.
func (g *gate) checkHostAndOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin, err := url.Parse(r.Header.Get("Origin"))
		switch {
		case !g.knowsHost((&url.URL{Host: r.Host}).Hostname()):
			sendError(w, http.StatusForbidden, "this host name is not listed under auth.hosts")
		case r.Header.Get("Origin") != "" && (err != nil || (!strings.EqualFold(origin.Host, r.Host) && !g.listsHost(origin.Hostname()))):
			sendError(w, http.StatusForbidden, "requests from other origins are refused; behind a proxy, pass Host on or set auth.hosts")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (g *gate) knowsHost(host string) bool {
	_, err := netip.ParseAddr(host)
	// With credentials a borrowed name gains nothing, so a list is optional.
	return err == nil || strings.EqualFold(host, "localhost") || g.listsHost(host) || (g.required() && len(g.Hosts) == 0)
}

func (g *gate) listsHost(host string) bool {
	return slices.ContainsFunc(g.Hosts, func(listed string) bool { return host != "" && strings.EqualFold(listed, host) })
}

func (g *gate) requireCredentials(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		secret, given := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		if !given {
			_, secret, given = r.BasicAuth()
		}
		switch {
		case g.signedIn(r):
			next.ServeHTTP(w, r)
		case !given:
			sendError(w, http.StatusUnauthorized, "sign in, or send a token as Authorization: Bearer TOKEN")
		case g.admits(w, secret):
			next.ServeHTTP(w, r)
		}
	})
}

// admits checks a password or token, and answers for itself if it is wrong.
// A flood of guesses locks the password, which a person chose, but not the long tokens that monitoring uses.
func (g *gate) admits(w http.ResponseWriter, secret string) bool {
	given := sha256.Sum256([]byte(secret))
	matches := func(known string) bool {
		sum := sha256.Sum256([]byte(known))
		return known != "" && subtle.ConstantTimeCompare(given[:], sum[:]) == 1
	}
	isToken := slices.ContainsFunc(g.Tokens, matches)
	right := isToken || matches(g.Password)
	g.mu.Lock() // or guesses sent at once would share the last try
	mayTry := g.guesses.Tokens() >= 1 && (right || g.guesses.Allow())
	g.mu.Unlock()
	switch {
	case right && mayTry, isToken && len(secret) >= unguessable:
		return true
	case mayTry:
		sendError(w, http.StatusUnauthorized, "wrong password or token")
	default:
		w.Header().Set("Retry-After", "10")
		sendError(w, http.StatusTooManyRequests, "too many wrong tries: wait a moment")
	}
	return false
}

func (g *gate) signedIn(r *http.Request) bool {
	if !g.required() {
		return true
	}
	cookie, err := r.Cookie(sessionCookie)
	g.mu.Lock()
	defer g.mu.Unlock()
	return err == nil && time.Now().Before(g.sessions[cookie.Value])
}

func (g *gate) showSession(w http.ResponseWriter, r *http.Request) {
	sendJSON(w, http.StatusOK, map[string]bool{"login_required": g.required(), "signed_in": g.signedIn(r)})
}

func (g *gate) signIn(w http.ResponseWriter, r *http.Request) {
	var form struct {
		Password string `json:"password"`
	}
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, 4<<10)).Decode(&form) != nil {
		sendError(w, http.StatusBadRequest, `send {"password": "..."}`)
		return
	}
	if !g.admits(w, form.Password) {
		return
	}
	session, now := rand.Text(), time.Now()
	g.mu.Lock()
	maps.DeleteFunc(g.sessions, func(_ string, expiry time.Time) bool { return expiry.Before(now) })
	g.sessions[session] = now.Add(sessionLife)
	g.mu.Unlock()
	setSession(w, r, session, int(sessionLife.Seconds()))
}

func (g *gate) signOut(w http.ResponseWriter, r *http.Request) {
	if cookie, err := r.Cookie(sessionCookie); err == nil {
		g.mu.Lock()
		delete(g.sessions, cookie.Value)
		g.mu.Unlock()
	}
	setSession(w, r, "", -1)
}

// setSession names no path, so the browser keeps the cookie to /api, under any proxy's prefix. Cookies ignore ports:
// one for / would go with every beacon to this host.
func setSession(w http.ResponseWriter, r *http.Request, session string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookie, Value: session, MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	})
	w.WriteHeader(http.StatusNoContent)
}
