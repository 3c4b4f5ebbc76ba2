package admin_test

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/web/admin"
)

const (
	password = "correct horse"
	token    = "a-token-for-monitoring"
)

func privatePaths() []string {
	return []string{"/api/summary", "/api/export", "/api/status", "/api/setup", "/api/demo/t.gif", "/metrics"}
}

func (p port) signIn(secret string, headers ...string) *httptest.ResponseRecorder {
	return p.call(http.MethodPost, "/api/session", fmt.Sprintf(`{"password": %q}`, secret), headers...)
}

// session signs in, and returns the cookie with the header that sends it back.
func (p port) session(t *testing.T, headers ...string) (*http.Cookie, string) {
	t.Helper()
	reply := p.signIn(password, headers...)
	require.Equal(t, http.StatusNoContent, reply.Code)
	cookie, err := http.ParseSetCookie(reply.Header().Get("Set-Cookie"))
	require.NoError(t, err)
	return cookie, "Cookie: " + cookie.Name + "=" + cookie.Value
}

func basic(secret string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+secret))
}

func TestDataNeedsCredentials(t *testing.T) {
	for header, status := range map[string]int{
		"Accept: */*":                          401,
		"Authorization: Bearer ":               401,
		"Authorization: Bearer " + token[1:]:   401,
		"Authorization: Bearer " + token + "x": 401,
		"Cookie: alogd_session=":               401,
		"Cookie: alogd_session=" + password:    401,
		basic(""):                              401,
		"Authorization: Bearer " + token:       200,
		basic(token):                           200,
		basic(password):                        200,
	} {
		// An empty token is what an unset variable leaves in the configuration.
		p := newPort(admin.Auth{Password: password, Tokens: []string{"", token}})
		for _, path := range privatePaths() {
			assert.Equal(t, status, p.get(path, header).Code, "%s with %s", path, header)
		}
	}
}

func TestWithOnlyATokenNoPasswordIsRight(t *testing.T) {
	p := newPort(admin.Auth{Tokens: []string{token}})
	assert.Equal(t, http.StatusUnauthorized, p.signIn("").Code)
	assert.Equal(t, http.StatusNoContent, p.signIn(token).Code)
	assert.Equal(t, http.StatusBadRequest, p.call(http.MethodPost, "/api/session", "password="+token).Code)
}

func TestASessionEndsOnSigningOutOrAfterAWeek(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPort(admin.Auth{Password: password})
		assert.JSONEq(t, `{"login_required": true, "signed_in": false}`, p.get("/api/session").Body.String())
		_, first := p.session(t)
		_, second := p.session(t)
		assert.JSONEq(t, `{"login_required": true, "signed_in": true}`, p.get("/api/session", first).Body.String())

		p.call(http.MethodDelete, "/api/session", "", first)
		assert.Equal(t, http.StatusUnauthorized, p.get("/api/summary", first).Code)

		time.Sleep(7*24*time.Hour - time.Second)
		assert.Equal(t, http.StatusOK, p.get("/api/summary", second).Code)
		time.Sleep(time.Second)
		assert.Equal(t, http.StatusUnauthorized, p.get("/api/summary", second).Code)
	})
}

func TestTheSessionCookieStaysPrivate(t *testing.T) {
	p := newPort(admin.Auth{Password: password})
	cookie, header := p.session(t)
	assert.True(t, cookie.HttpOnly)
	assert.Equal(t, http.SameSiteStrictMode, cookie.SameSite)
	assert.Empty(t, cookie.Path, "so that it is for /api alone")
	assert.False(t, cookie.Secure)

	demo := p.get("/api/demo/t.gif", header)
	assert.Equal(t, http.StatusOK, demo.Code)
	assert.Empty(t, demo.Body.String(), "the collector must not see it")

	cookie, _ = p.session(t, "Host: stats.example.com", "Origin: https://stats.example.com")
	assert.True(t, cookie.Secure, "behind a proxy that speaks HTTPS")
}

func TestGuessingIsSlowedWithoutLockingOutMonitoring(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPort(admin.Auth{Password: password, Tokens: []string{token, "1234"}})
		_, session := p.session(t)
		for range 10 {
			require.Equal(t, http.StatusUnauthorized, p.signIn("guess").Code)
		}
		for _, secret := range []string{"guess", password, "1234"} {
			assert.Equal(t, http.StatusTooManyRequests, p.signIn(secret).Code, secret)
			assert.Equal(t, http.StatusTooManyRequests, p.get("/metrics", basic(secret)).Code, secret)
		}
		assert.Equal(t, http.StatusOK, p.get("/metrics", basic(token)).Code)
		assert.Equal(t, http.StatusOK, p.get("/api/summary", session).Code)
		time.Sleep(time.Second)
		assert.Equal(t, http.StatusNoContent, p.signIn(password).Code)
	})
}

func TestHostAndOrigin(t *testing.T) {
	open, locked := admin.Auth{}, admin.Auth{Tokens: []string{token}}
	listed := admin.Auth{Tokens: []string{token}, Hosts: []string{"", "stats.example.com"}}
	for _, c := range []struct {
		auth         admin.Auth
		host, origin string
		status       int
	}{
		{open, "127.0.0.1:8081", "", 200},
		{open, "[::1]:8081", "http://[::1]:8081", 200},
		{open, "LocalHost:8081", "http://localhost:8081", 200},
		{open, "rebound.example:8081", "", 403},
		{open, "localhost.example:8081", "http://localhost.example:8081", 403},
		{open, "localhost:8081", "http://localhost:3000", 403},
		{open, "localhost:8081", "https://other.example", 403},
		{open, "localhost:8081", "null", 403},
		{locked, "any.example", "https://any.example", 200},
		{locked, "any.example", "https://other.example", 403},
		{listed, "Stats.Example.com", "", 200},
		{listed, "127.0.0.1:8081", "https://stats.example.com", 200},
		{listed, "any.example", "", 403},
		{listed, "stats.example.com", "null", 403},
	} {
		p := newPort(c.auth)
		for _, path := range append(privatePaths(), "/", "/api/session") {
			reply := p.get(path, "Host: "+c.host, "Origin: "+c.origin, basic(token))
			assert.Equal(t, c.status, reply.Code, "%s with %+v", path, c)
			assert.Empty(t, reply.Header().Get("Access-Control-Allow-Origin"))
		}
	}
	assert.Equal(t, http.StatusForbidden, newPort(locked).signIn(token, "Origin: https://other.example").Code)
}

func TestOnlyLoopbackMayGoWithoutCredentials(t *testing.T) {
	for address, loopback := range map[string]bool{
		"127.0.0.1:8081": true, "[::1]:8081": true, "0.0.0.0:8081": false, "[::]:8081": false, "192.0.2.7:8081": false,
	} {
		addr := net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address))
		assert.NoError(t, admin.Auth{Password: password}.CheckAddress(addr))
		assert.NoError(t, admin.Auth{Tokens: []string{token}}.CheckAddress(addr))
		if err := (admin.Auth{Tokens: []string{""}}).CheckAddress(addr); loopback {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, "ALOGD_ADMIN_PASSWORD")
		}
	}
}

func TestNoReplyHoldsASecret(t *testing.T) {
	p := newPort(admin.Auth{Password: password, Tokens: []string{token}})
	replies := []*httptest.ResponseRecorder{p.signIn(password), p.signIn(password + "!"), p.call(http.MethodPost, "/api/session", password)}
	for _, path := range append(privatePaths(), "/", "/api/session") {
		replies = append(replies, p.get(path, basic(token)), p.get(path, "Authorization: Bearer "+token+"!"))
	}
	for _, reply := range replies {
		assert.NotRegexp(t, password+"|"+token, fmt.Sprint(reply.Header(), reply.Body))
	}
}
