package e2e

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/alogd/alogd/internal/testserver"
)

// loggingNginx only answers and logs: the least that any set-up for alog does. It takes what follows "listen ADDRESS".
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
		listen {{addr}} %s;
		location = /t.gif { empty_gif; add_header Cache-Control no-store; }
	}
}`

const benchRounds = 5

// contest is alogd, writing its events to a file, and nginx, both on the server's core.
type contest struct {
	b                  *testing.B
	alogd              *daemon
	nginx              *testserver.NginxServer
	alogdURL, nginxURL string
	// inFront are processes whose CPU counts as alogd's.
	inFront []int
}

func newContest(b *testing.B, nginxListen string, args ...string) *contest {
	c := &contest{b: b, nginx: testserver.Nginx(b, fmt.Sprintf(loggingNginx, nginxListen))}
	pin(b, serverCore, c.nginx.PID())
	c.alogd = prepare(b, b.TempDir(), append([]string{"serve", "--to", "file:events.json"}, args...)...)
	c.alogd.Command = onCore(serverCore, c.alogd.Command...)
	c.alogd.Start()
	c.alogdURL, c.nginxURL = c.alogd.URL, c.nginx.URL
	return c
}

// newSecureContest offers HTTP/2 and HTTP/1.1 over TLS 1.3 on both sides. It also returns a client's settings.
func newSecureContest(b *testing.B) (*contest, *tls.Config) {
	certs := testserver.Certificates(b)
	config := writeFile(b, b.TempDir(), "alogd.yml", fmt.Sprintf("tls: {cert: %q, key: %q}", certs.ServerCertFile, certs.ServerKeyFile))
	c := newContest(b, fmt.Sprintf("ssl http2; ssl_protocols TLSv1.3; ssl_certificate %s; ssl_certificate_key %s", certs.ServerCertFile, certs.ServerKeyFile), "--config", config)
	c.alogdURL, c.nginxURL = "https://"+c.alogd.Addr, "https://"+c.nginx.Addr
	return c, certs.ClientConfig()
}

// run reports the CPU per beacon of each side, over rounds that take turns.
func (c *contest) run(toAlogd, toNginx load) {
	b := c.b
	var ours, theirs, ratios, rates []float64
	answered := 0
	for i := range benchRounds + 1 {
		peer, _ := microsPerBeacon(b, []int{c.nginx.PID()}, func() int { return toNginx(c.nginxURL) })
		own, count := microsPerBeacon(b, append(c.inFront, c.alogd.PID()), func() int { defer c.alogd.WaitDrained(); return toAlogd(c.alogdURL) })
		if answered += count; i > 0 { // the first round warms up
			ours, theirs, ratios = append(ours, own), append(theirs, peer), append(ratios, own/peer)
			rates = append(rates, float64(count)/benchRoundTime.Seconds())
		}
		c.rotate()
	}
	require.GreaterOrEqual(b, c.alogd.Ledger().Outputs[0].Delivered, int64(answered))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "alogd-µs")
	b.ReportMetric(median(theirs), "nginx-µs")
	b.ReportMetric(median(ratios), "x-nginx-cpu")
	b.ReportMetric(median(rates), "beacons/s")
	b.ReportMetric(peakRSS(b, c.alogd.PID()), "peak-MB")
}

// rotate keeps the page cache, and so the cost of a write, alike in every round.
func (c *contest) rotate() {
	require.NoError(c.b, os.Truncate(filepath.Join(c.nginx.Dir, "access.log"), 0))
	require.NoError(c.b, os.Remove(filepath.Join(c.alogd.Dir, "events.json")))
}

func microsPerBeacon(b *testing.B, pids []int, round func() int) (micros float64, count int) {
	used := func() (micros float64) {
		for _, pid := range pids {
			micros += float64(cpuTime(b, pid).Microseconds())
		}
		return micros
	}
	before := used()
	count = round()
	return (used() - before) / float64(count), count
}

// BenchmarkCollector compares the CPU per beacon of alogd, until the events are in a file, with that of nginx.
func BenchmarkCollector(b *testing.B) {
	b.Run("wrk", func(b *testing.B) {
		round := wrkLoad(b, beaconTargets())
		newContest(b, "").run(round, round)
	})
	b.Run("vegeta", func(b *testing.B) {
		c := newContest(b, "")
		round := vegetaLoad(b, beaconTargets(), nil)
		c.run(round, round)
	})
	b.Run("5000-connections", func(b *testing.B) {
		round := wrkLoadOver(b, beaconTargets(), 5000)
		newContest(b, "backlog=4096").run(round, round)
	})
	b.Run("TLS", func(b *testing.B) {
		c, _ := newSecureContest(b)
		round := wrkLoad(b, beaconTargets())
		c.run(round, round)
	})
	b.Run("HTTP2", func(b *testing.B) {
		c, client := newSecureContest(b)
		round := vegetaLoad(b, beaconTargets(), client)
		c.run(round, round)
	})
	// nginx cannot log a body, so it gets the same beacons one by one.
	b.Run("POST-of-20", func(b *testing.B) {
		const size = 20
		singles := beaconTargets()
		batches := wrkLoad(b, inBatches(b, singles, size))
		newContest(b, "").run(func(url string) int { return size * batches(url) }, wrkLoad(b, singles))
	})
	b.Run("behind-nginx", func(b *testing.B) {
		c, round := newContest(b, ""), wrkLoad(b, beaconTargets())
		proxy := testserver.Proxy(b, c.alogd.Addr)
		send(b, http.MethodGet, proxy.URL+"/healthz", "") // its worker has started
		children, err := os.ReadFile(fmt.Sprintf("/proc/%[1]d/task/%[1]d/children", proxy.PID()))
		require.NoError(b, err)
		worker, err := strconv.Atoi(strings.Fields(string(children))[0])
		require.NoError(b, err)
		pin(b, serverCore, worker)
		c.alogdURL, c.inFront = proxy.URL, []int{worker}
		c.run(round, round)
	})
	for _, shape := range requestShapes {
		b.Run(shape.name, func(b *testing.B) {
			targets := beaconTargets()
			for i := range targets {
				shape.change(&targets[i], i)
			}
			round := wrkLoad(b, targets)
			newContest(b, "").run(round, round)
		})
	}
}

// BenchmarkWholePath compares alogd with nginx logging and rsyslog then parsing that log's JSON, which is less work.
func BenchmarkWholePath(b *testing.B) {
	rsyslogd, round, c := testserver.Program(b, "rsyslogd"), wrkLoad(b, beaconTargets()), newContest(b, "")
	var ours, theirs, ratios []float64
	for range tailRounds {
		own, _ := microsPerBeacon(b, []int{c.alogd.PID()}, func() int { defer c.alogd.WaitDrained(); return round(c.alogdURL) })
		peer, _ := microsPerBeacon(b, []int{c.nginx.PID()}, func() int { return round(c.nginxURL) })
		log, dir := filepath.Join(c.nginx.Dir, "access.log"), b.TempDir()
		send(b, http.MethodGet, c.nginxURL+"/t.gif?"+lastWord, "")
		require.Eventually(b, func() bool { return endsWithLastWord(log) }, patience, pollGap)
		config := writeFile(b, dir, "rsyslog.conf", fmt.Sprintf(rsyslogTail, dir, log, rsyslogParse, rsyslogParsed, ""))
		parsed := measureTail(b, dir, rsyslogd, "-n", "-f", config, "-i", filepath.Join(dir, "pid"))
		peer += float64(parsed.cpu.Microseconds()) / float64(parsed.written)
		ours, theirs, ratios = append(ours, own), append(theirs, peer), append(ratios, peer/own)
		c.rotate()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "alogd-µs")
	b.ReportMetric(median(theirs), "nginx+rsyslog-µs")
	b.ReportMetric(median(ratios), "x-less-cpu")
}

// BenchmarkLatency compares the 99th percentile of reply times, at half of the rate that vegeta can reach.
func BenchmarkLatency(b *testing.B) {
	targets, c := beaconTargets(), newContest(b, "")
	attack, flood := newAttack(b, targets, nil), wrkLoad(b, targets)
	rate, output := int(attack(c.alogdURL, 0).Rate/2), filepath.Join(c.alogd.Dir, "events.json")
	millis, ratios := map[string][]float64{}, map[string][]float64{}
	for range benchRounds {
		peer := attack(c.nginxURL, rate).Latencies.P99.Seconds() * 1000
		millis["nginx"] = append(millis["nginx"], peer)
		measure := func(state string) {
			own := attack(c.alogdURL, rate).Latencies.P99.Seconds() * 1000
			millis[state], ratios[state] = append(millis[state], own), append(ratios[state], own/peer)
		}
		measure("up")
		c.alogd.WaitDrained()
		c.rotate()
		require.NoError(b, os.Mkdir(output, 0o700)) // no file can be written in its place
		flood(c.alogdURL)
		measure("down")
		backlog := c.alogd.Ledger().Outputs[0].Pending
		require.NoError(b, os.Remove(output))
		require.Eventually(b, func() bool { _, err := os.Stat(output); return err == nil }, patience, time.Millisecond)
		measure("draining")
		require.Positive(b, backlog)
		c.alogd.WaitDrained()
		c.rotate()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(rate), "beacons/s")
	for state := range millis {
		b.ReportMetric(median(millis[state]), state+"-p99-ms")
	}
	for state := range ratios {
		b.ReportMetric(median(ratios[state]), state+"-x-nginx")
	}
}

var requestShapes = []struct {
	name   string
	change func(target *vegeta.Target, i int)
}{
	{"new-connections", func(t *vegeta.Target, _ int) { t.Header.Set("Connection", "close") }},
	{"distinct-agents", func(t *vegeta.Target, i int) {
		t.Header.Set("User-Agent", fmt.Sprint(t.Header.Get("User-Agent"), " App/", i))
	}},
	{"Chinese-titles", func(t *vegeta.Target, i int) {
		t.URL += "&heading=" + url.QueryEscape(strings.Repeat("新品上市全场包邮限时特惠", 10)+strconv.Itoa(i))
	}},
	{"100-parameters", func(t *vegeta.Target, i int) {
		for n := range 100 {
			t.URL += fmt.Sprintf("&key%d=%d", n, i+n)
		}
	}},
	{"4KB-of-cookies", func(t *vegeta.Target, i int) {
		var cookies []string
		for n := range 40 {
			cookies = append(cookies, fmt.Sprintf("cookie%d=%090d", n, i))
		}
		t.Header.Set("Cookie", strings.Join(cookies, "; "))
	}},
}

func inBatches(b *testing.B, singles []vegeta.Target, size int) (batches []vegeta.Target) {
	for group := range slices.Chunk(singles, size) {
		var queries []string
		for _, single := range group {
			queries = append(queries, strings.TrimPrefix(single.URL, "/t.gif?"))
		}
		body, err := json.Marshal(queries)
		require.NoError(b, err)
		header := group[0].Header.Clone()
		header.Set("Content-Length", strconv.Itoa(len(body)))
		batches = append(batches, vegeta.Target{Method: http.MethodPost, URL: "/t.gif", Header: header, Body: body})
	}
	return batches
}
