package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/alogd/alogd/internal/synth"
	"github.com/alogd/alogd/internal/testserver"
)

const (
	benchConnections = 64
	benchRoundTime   = 2 * time.Second
	distinctBeacons  = 50_000
)

// load sends requests to a base URL for one round, and returns how many were answered.
type load func(url string) int

// pin moves every thread of a running process to the given cores.
func pin(t testing.TB, cores string, pid int) {
	t.Helper()
	output, err := exec.Command("taskset", "--all-tasks", "--pid", "--cpu-list", cores, strconv.Itoa(pid)).CombinedOutput()
	require.NoError(t, err, string(output))
}

// beaconTargets returns varied requests, other ones on each run. Each URL is only a path and a query.
func beaconTargets() []vegeta.Target {
	traffic, targets := synth.New(uint64(time.Now().UnixNano())), make([]vegeta.Target, distinctBeacons)
	for i := range targets {
		sent := traffic.Next(time.Now())
		header := http.Header{
			"Host": {sent.Host}, "User-Agent": {sent.UserAgent}, "Referer": {sent.Referer}, "X-Forwarded-For": {sent.ClientIP},
			"Accept": {"image/avif,image/webp,image/*,*/*;q=0.8"}, "Accept-Encoding": {"gzip, deflate, br"}, "Accept-Language": {"en-US,en;q=0.9"},
		}
		if sent.Cookie != "" {
			header.Set("Cookie", sent.Cookie)
		}
		targets[i] = vegeta.Target{Method: http.MethodGet, URL: "/t.gif?" + sent.Query, Header: header}
	}
	return targets
}

// wrkScript reads requests that each end with a NUL.
const wrkScript = `
local requests, at = {}, 0
function init(args)
	for text in io.open(args[1]):read("*a"):gmatch("%Z+") do requests[#requests + 1] = text end
end
function request()
	at = at % #requests + 1
	return requests[at]
end`

// wrkLoad sends as fast as the server answers.
func wrkLoad(b *testing.B, targets []vegeta.Target) load {
	return wrkLoadOver(b, targets, benchConnections)
}

func wrkLoadOver(b *testing.B, targets []vegeta.Target, connections int) load {
	var requests strings.Builder
	for _, target := range targets {
		fmt.Fprintf(&requests, "%s %s HTTP/1.1\r\n", target.Method, target.URL)
		require.NoError(b, target.Header.Write(&requests))
		fmt.Fprintf(&requests, "\r\n%s\x00", target.Body)
	}
	dir := b.TempDir()
	wrk, script, file := testserver.Program(b, "wrk"), writeFile(b, dir, "beacons.lua", wrkScript), writeFile(b, dir, "requests", requests.String())
	return func(url string) int {
		command := onCore(loadCore, wrk, "-t1", "-c", strconv.Itoa(connections), "-d", benchRoundTime.String(), "--timeout", "10s", "-s", script, url, "--", file)
		output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
		require.NoError(b, err, string(output))
		require.NotRegexp(b, "Non-2xx|Socket errors", string(output))
		count, err := strconv.Atoi(string(regexp.MustCompile(`(\d+) requests in`).FindSubmatch(output)[1]))
		require.NoError(b, err)
		return count
	}
}

// vegetaLoad sends as fast as vegeta can on one core, which leaves the server idle between requests.
func vegetaLoad(b *testing.B, targets []vegeta.Target, secure *tls.Config) load {
	attack := newAttack(b, targets, secure)
	return func(url string) int { return int(attack(url, 0).Requests) }
}

// newAttack returns a function that sends one round at a rate, or without pause if that is 0. Over TLS it speaks HTTP/2.
func newAttack(b *testing.B, targets []vegeta.Target, secure *tls.Config) func(url string, perSecond int) *vegeta.Metrics {
	pin(b, loadCore, os.Getpid())
	b.Cleanup(func() { pin(b, serverCore+","+loadCore, os.Getpid()) })
	procs := runtime.GOMAXPROCS(1)
	b.Cleanup(func() { runtime.GOMAXPROCS(procs) })
	var next atomic.Int64
	return func(url string, perSecond int) *vegeta.Metrics {
		targeter := func(target *vegeta.Target) error {
			*target = targets[int(next.Add(1))%len(targets)]
			target.URL = url + target.URL
			return nil
		}
		transport := &http.Transport{MaxIdleConnsPerHost: benchConnections, TLSClientConfig: secure, ForceAttemptHTTP2: true}
		defer transport.CloseIdleConnections()
		attacker := vegeta.NewAttacker(vegeta.Client(&http.Client{Transport: transport}), vegeta.Workers(benchConnections), vegeta.MaxWorkers(benchConnections))
		var metrics vegeta.Metrics
		for result := range attacker.Attack(targeter, vegeta.Rate{Freq: perSecond, Per: time.Second}, benchRoundTime, "") {
			metrics.Add(result)
		}
		metrics.Close()
		require.Empty(b, metrics.Errors)
		return &metrics
	}
}
