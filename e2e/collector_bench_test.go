package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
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

// loggingNginx only answers and logs: the least that any set-up for alog does.
const loggingNginx = `
master_process off;
error_log {{dir}}/error.log;
events { worker_connections 8192; }
http {
	log_format json escape=json '{"@timestamp":"$time_iso8601","host":"$server_addr","clientip":"$remote_addr",'
		'"size":$body_bytes_sent,"responsetime":$request_time,"upstreamtime":"$upstream_response_time",'
		'"upstreamhost":"$upstream_addr","http_host":"$host","url":"$uri","args":"$args","cookies":"$http_cookie",'
		'"xff":"$http_x_forwarded_for","referer":"$http_referer","agent":"$http_user_agent","status":"$status"}';
	access_log {{dir}}/access.log json buffer=64k flush=1s;
	keepalive_requests 1000000000;
	server {
		listen {{addr}};
		location = /t.gif { empty_gif; add_header Cache-Control no-store; }
	}
}`

const (
	benchConnections = 64
	benchRounds      = 5
	benchRoundTime   = 2 * time.Second
	distinctBeacons  = 50_000
)

// load sends beacons to a base URL for one round, and returns how many were answered.
type load func(url string) int

// BenchmarkCollector compares the CPU per beacon of alogd, until the events are in a file, with that of nginx.
func BenchmarkCollector(b *testing.B) {
	for name, newLoad := range map[string]func(*testing.B, []vegeta.Target) load{"wrk": wrkLoad, "vegeta": vegetaLoad} {
		b.Run(name, func(b *testing.B) {
			nginx := testserver.Nginx(b, loggingNginx)
			pin(b, serverCore, nginx.PID())
			alogd := prepare(b, b.TempDir(), "serve", "--to", "file:events.json")
			alogd.Command = onCore(serverCore, alogd.Command...)
			alogd.Start()
			round := newLoad(b, beaconTargets())

			var ours, theirs, ratios, rates []float64
			answered := 0
			for i := range benchRounds + 1 {
				peer, _ := microsPerBeacon(b, nginx.PID(), func() int { return round(nginx.URL) })
				own, count := microsPerBeacon(b, alogd.PID(), func() int { defer alogd.WaitDrained(); return round(alogd.URL) })
				if answered += count; i > 0 { // the first round warms up
					ours, theirs, ratios = append(ours, own), append(theirs, peer), append(ratios, own/peer)
					rates = append(rates, float64(count)/benchRoundTime.Seconds())
				}
				// Rotation keeps the page cache, and so the cost of a write, alike in every round.
				require.NoError(b, os.Truncate(filepath.Join(nginx.Dir, "access.log"), 0))
				require.NoError(b, os.Remove(filepath.Join(alogd.Dir, "events.json")))
			}
			require.GreaterOrEqual(b, alogd.Ledger().Outputs[0].Delivered, int64(answered))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours), "alogd-µs")
			b.ReportMetric(median(theirs), "nginx-µs")
			b.ReportMetric(median(ratios), "x-nginx")
			b.ReportMetric(median(rates), "beacons/s")
			b.ReportMetric(peakRSS(b, alogd.PID()), "MB-RSS")
		})
	}
}

func microsPerBeacon(b *testing.B, pid int, round func() int) (micros float64, count int) {
	before := cpuTime(b, pid)
	count = round()
	return float64((cpuTime(b, pid) - before).Microseconds()) / float64(count), count
}

// pin moves every thread of a running process to the given cores.
func pin(t testing.TB, cores string, pid int) {
	t.Helper()
	output, err := exec.Command("taskset", "--all-tasks", "--pid", "--cpu-list", cores, strconv.Itoa(pid)).CombinedOutput()
	require.NoError(t, err, string(output))
}

// beaconTargets returns varied requests. Each URL is only a path and a query.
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

const wrkScript = `
local requests, at = {}, 0
function init(args)
	for text in io.open(args[1]):read("*a"):gmatch("(.-\r\n\r\n)") do requests[#requests + 1] = text end
end
function request()
	at = at % #requests + 1
	return requests[at]
end`

// wrkLoad sends as fast as the server answers.
func wrkLoad(b *testing.B, targets []vegeta.Target) load {
	var requests strings.Builder
	for _, target := range targets {
		fmt.Fprintf(&requests, "GET %s HTTP/1.1\r\n", target.URL)
		require.NoError(b, target.Header.Write(&requests))
		requests.WriteString("\r\n")
	}
	dir := b.TempDir()
	wrk, script, file := testserver.Program(b, "wrk"), writeFile(b, dir, "beacons.lua", wrkScript), writeFile(b, dir, "requests", requests.String())
	return func(url string) int {
		command := onCore(loadCore, wrk, "-t1", "-c", strconv.Itoa(benchConnections), "-d", benchRoundTime.String(), "-s", script, url, "--", file)
		output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
		require.NoError(b, err, string(output))
		require.NotRegexp(b, "Non-2xx|Socket errors", string(output))
		count, err := strconv.Atoi(string(regexp.MustCompile(`(\d+) requests in`).FindSubmatch(output)[1]))
		require.NoError(b, err)
		return count
	}
}

// vegetaLoad sends as fast as vegeta can on one core, which leaves the server idle between requests.
func vegetaLoad(b *testing.B, targets []vegeta.Target) load {
	attack := newAttack(b, targets)
	return func(url string) int { return int(attack(url, 0).Requests) }
}

// newAttack returns a function that sends one round at a rate, or without pause if that is 0.
func newAttack(b *testing.B, targets []vegeta.Target) func(url string, perSecond int) *vegeta.Metrics {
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
		transport := &http.Transport{MaxIdleConnsPerHost: benchConnections}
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

// BenchmarkLatency compares reply times at half of the rate that vegeta can reach.
func BenchmarkLatency(b *testing.B) {
	nginx := testserver.Nginx(b, loggingNginx)
	pin(b, serverCore, nginx.PID())
	alogd := prepare(b, b.TempDir(), "serve", "--to", "file:events.json")
	alogd.Command = onCore(serverCore, alogd.Command...)
	alogd.Start()
	attack := newAttack(b, beaconTargets())
	rate := int(attack(alogd.URL, 0).Rate / 2)
	for range 4 {
		var a, n *vegeta.Metrics
		x, _ := microsPerBeacon(b, nginx.PID(), func() int { n = attack(nginx.URL, rate); return int(n.Requests) })
		y, _ := microsPerBeacon(b, alogd.PID(), func() int { a = attack(alogd.URL, rate); return int(a.Requests) })
		b.Log(rate, x, y, n.Latencies.P50, a.Latencies.P50, n.Latencies.P99, a.Latencies.P99)
	}
}
