package collector

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The kinds of request make a connection move between a loop and fasthttp, in any order.
func TestEveryRequestOnABusyConnectionGetsItsOwnReply(t *testing.T) {
	const connections, requests = 20, 60
	forEachAdapter(t, nil, func(t *testing.T, s *server) {
		var senders sync.WaitGroup
		var want []any
		for connection := range connections {
			c, random := s.dial(), rand.New(rand.NewPCG(1, uint64(connection)))
			for i := range requests {
				want = append(want, strconv.Itoa(connection*requests+i))
			}
			senders.Go(func() {
				for i := 0; i < requests; {
					var origins []string
					var text string
					for range min(1+random.IntN(8)/6, requests-i) {
						n := connection*requests + i
						origin := fmt.Sprint("https://", n)
						text += [...]string{
							head(fmt.Sprint("GET /t.gif?n=", n), "Origin: "+origin),
							head(fmt.Sprint("GET /t.gif?n=", n), "Origin: "+origin),
							head(fmt.Sprint("GET /t.gif?n=", n), "Origin: "+origin, "Padding: "+strings.Repeat("x", 20_000)),
							post(fmt.Sprint("/t.gif?n=", n), "", "Origin: "+origin),
							post("/t.gif", fmt.Sprint("n=", n), "Origin: "+origin),
						}[random.IntN(5)]
						origins, i = append(origins, origin), i+1
					}
					cut := min(len(text), 1+random.IntN(3*len(text)))
					c.send(text[:cut])
					c.send(text[cut:])
					for _, origin := range origins {
						got := c.read(http.MethodGet)
						assert.Equal(t, reply{http.StatusOK, got.header, pixel}, got)
						assert.Equal(t, origin, got.header.Get("Access-Control-Allow-Origin"))
					}
				}
			})
		}
		senders.Wait()
		assert.ElementsMatch(t, want, s.take().values("arg_n"))
	})
}

func (c *client) requireClosedByServer() {
	c.t.Helper()
	_, err := io.Copy(io.Discard, c.replies)
	if timeout, ok := err.(interface{ Timeout() bool }); ok {
		require.False(c.t, timeout.Timeout(), "the server keeps the connection open")
	}
}

func TestTheServerClosesWhenAsked(t *testing.T) {
	forEachAdapter(t, nil, func(t *testing.T, s *server) {
		c := s.dial()
		assert.Equal(t, http.StatusOK, c.do(head("GET /t.gif", "Connection: close")).status)
		c.requireClosedByServer()
	})
}

func TestSlowAndIdleSendersAreCutOff(t *testing.T) {
	impatient := func(u *setup) {
		u.options.Limits.RequestTime, u.options.Limits.IdleTime = 300*time.Millisecond, 300*time.Millisecond
	}
	forEachAdapter(t, impatient, func(t *testing.T, s *server) {
		var clients []*client
		for _, sent := range []string{"", "GET /t.gif?slow=1 HTTP/1.1\r\nHo", head("POST /t.gif", "Content-Length: 10") + "slow=1", head("GET /t.gif")} {
			c := s.dial()
			_, _ = io.WriteString(c, sent) // it may be cut off already
			clients = append(clients, c)
		}
		for _, c := range clients {
			c.requireClosedByServer()
		}
		assert.NotContains(t, s.take().values("arg_slow"), "1")
	})
}

func TestWhatIsNotHTTPGets400(t *testing.T) {
	forEachAdapter(t, nil, func(t *testing.T, s *server) {
		for _, text := range []string{"hello\r\n\r\n", head("POST /t.gif", "Content-Length: -1"), head("GET /t.gif", "Origin: a\rSet-Cookie: b=1")} {
			c := s.dial()
			c.send(text)
			assert.Equal(t, http.StatusBadRequest, c.read(http.MethodGet).status, text)
		}
		assert.Empty(t, s.take().events)
	})
}

func TestShutdownAnswersTheBeaconsInProgress(t *testing.T) {
	var storing, proceed chan struct{}
	blocking := func(u *setup) {
		storing, proceed = make(chan struct{}), make(chan struct{})
		u.recorder.before = func() error { close(storing); <-proceed; return nil }
	}
	forEachAdapter(t, blocking, func(t *testing.T, s *server) {
		c := s.dial()
		c.send(head("GET /t.gif?a=1"))
		<-storing
		s.stop()
		close(proceed)
		assert.Equal(t, http.StatusOK, c.read(http.MethodGet).status)
		s.wait()
		c.requireClosedByServer()
		assert.Len(t, s.take().events, 1)
	})
}

func TestTLSSpeaksHTTP2(t *testing.T) {
	s := startServer(t, viaTLS, nil)
	transport := &http.Transport{TLSClientConfig: s.secure, ForceAttemptHTTP2: true}
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Post("https://"+s.addr+"/t.gif", "text/plain", strings.NewReader("a=1"))
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, "HTTP/2.0", response.Proto)
	assert.Equal(t, []any{"1"}, s.take().values("arg_a"))
}

func TestTheTLSPortTurnsAwayPlainAndSilentSenders(t *testing.T) {
	s := startServer(t, viaTLS, func(u *setup) { u.options.Limits.RequestTime = 3 * time.Second })
	s.secure = nil
	silent := s.dial()
	got := s.do(head("GET /t.gif"))
	assert.Equal(t, http.StatusBadRequest, got.status)
	assert.Contains(t, got.body, "https://")
	silent.requireClosedByServer()
	assert.Empty(t, s.take().events)
}

func TestAConnectionWithoutARequestIsNoRefusal(t *testing.T) {
	forEachAdapter(t, func(u *setup) { u.options.Limits.RequestTime = time.Second }, func(t *testing.T, s *server) {
		s.dial().requireClosedByServer()
		assert.Empty(t, s.take().refusals)
	})
}
