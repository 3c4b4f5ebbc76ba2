package e2e

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"crypto/tls"
	byteorder "encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"
	"golang.org/x/sys/unix"

	"github.com/alogd/alogd/internal/testserver"
)

// everyPort is a process that listens for beacons, beats and forward, and writes to events.json.
type everyPort struct {
	*daemon
	beats, forward, admin string
}

func startEveryPort(t *testing.T, inputSettings, settings string) everyPort {
	dir, beats, forward := t.TempDir(), testserver.FreeAddr(t), testserver.FreeAddr(t)
	config := fmt.Sprintf("inputs: [{from: 'beats://%s', %s}, {from: 'forward://%s', %[2]s}]\n%[4]s", beats, inputSettings, forward, settings)
	d := start(t, dir, "serve", "--to", "file:events.json", "--config", writeFile(t, dir, "alogd.yaml", config))
	return everyPort{d, beats, forward, strings.TrimPrefix(d.AdminURL, "http://")}
}

func (p everyPort) numbers() func() []int {
	return numbersInFile(p.t, filepath.Join(p.Dir, "events.json"))
}

func (p everyPort) refused(input, reason string) int {
	for _, in := range p.Ledger().Inputs {
		if in.Name == input {
			return int(in.Refused[reason])
		}
	}
	return 0
}

func dialPatiently(t *testing.T, addr string) net.Conn {
	conn, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

// converse sends while it reads, and returns all that came before the server hung up, as it must.
func converse(t *testing.T, conn net.Conn, write func()) string {
	var writing sync.WaitGroup
	defer writing.Wait()
	defer conn.Close()
	writing.Go(write)
	reply, err := io.ReadAll(conn)
	assert.False(t, errors.Is(err, os.ErrDeadlineExceeded), "%s never hung up", conn.RemoteAddr())
	return string(reply)
}

// lowerLimit lowers a resource limit of the running process.
func lowerLimit(d *daemon, resource int, value uint64) (lift func()) {
	var usual unix.Rlimit
	require.NoError(d.t, unix.Prlimit(d.PID(), resource, nil, &usual))
	require.NoError(d.t, unix.Prlimit(d.PID(), resource, &unix.Rlimit{Cur: value, Max: usual.Max}, nil))
	return func() { require.NoError(d.t, unix.Prlimit(d.PID(), resource, &usual, nil)) }
}

func TestFaultTooFewDescriptors(t *testing.T) {
	alogd := storeAndFile(t, "max_size: 8MiB")
	alogd.Start()
	beacons, early := newNumbered(t, alogd), pixelConn{addr: alogd.Addr}
	defer early.close()
	require.Equal(t, http.StatusOK, beacons.sendOne(&early))
	beacons.sendThrough(8000, func() {
		defer lowerLimit(alogd, unix.RLIMIT_NOFILE, 3)()
		for range 20 { // they wait to be accepted
			dialPatiently(t, alogd.Addr)
			dialPatiently(t, strings.TrimPrefix(alogd.AdminURL, "http://"))
		}
		beacons.sendUntilRefusedOn(&early)
	})
	require.Contains(t, alogd.Log(), "too many open files")
	late := pixelConn{addr: alogd.Addr}
	defer late.close()
	require.NotZero(t, beacons.sendOne(&late), "new connections are accepted again")
	beacons.requireEachOnceInStoreAndFile(alogd.Dir)
}

func TestFaultSlowAndIdleClients(t *testing.T) {
	const each = 25
	alogd := startEveryPort(t, "timeout: 6s, idle_timeout: 6s", "limits: {request_time: 6s, idle_time: 6s}")
	var clients sync.WaitGroup
	defer clients.Wait()
	for _, client := range []struct{ addr, opening, drip string }{
		{alogd.Addr, "", ""},
		{alogd.Addr, "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n", ""},
		{alogd.Addr, "GET /t.gif?a=", "a"},
		{alogd.Addr, "POST /t.gif HTTP/1.1\r\nHost: x\r\nContent-Length: 900000\r\n\r\na=", "a"},
		{alogd.beats, "", ""},
		{alogd.beats, "2W\x00\x00\x00\x012J\x00\x00\x00\x01\x00\x0f\x00\x00", "a"},
		{alogd.forward, "", ""},
		{alogd.forward, "\x92\xa1t\xc6\x00\x0f\x00\x00", "a"},
	} {
		for range each {
			conn := dialPatiently(t, client.addr)
			clients.Go(func() {
				converse(t, conn, func() {
					for _, err := io.WriteString(conn, client.opening); err == nil && client.drip != ""; time.Sleep(4 * pollGap) {
						_, err = io.WriteString(conn, client.drip)
					}
				})
			})
		}
	}
	beacons := newNumbered(t, alogd.daemon)
	beacons.send(2000)
	clients.Wait()
	assert.GreaterOrEqual(t, alogd.refused("collector", "timeout"), 2*each)
	assert.Equal(t, each, alogd.refused("beats", "timeout"))
	assert.Equal(t, each, alogd.refused("forward", "timeout"))
	beacons.requireEachOnce(alogd.numbers())
}

// bomb returns a compressed stream that opens as given and then repeats a unit for about 900 MiB.
// Both formats let a flushed block be repeated, which is far quicker than compressing so much.
func bomb[W interface {
	io.Writer
	Flush() error
}](newWriter func(io.Writer) W, opening, unit string) []byte {
	var stream bytes.Buffer
	w, block := newWriter(&stream), strings.Repeat(unit, 1<<20/len(unit))
	_, _ = io.WriteString(w, opening+block)
	_ = w.Flush()
	start := stream.Len()
	_, _ = io.WriteString(w, block)
	_ = w.Flush()
	return append(stream.Bytes(), bytes.Repeat(stream.Bytes()[start:], 900)...)
}

func beatsWindow(records uint32, compressed []byte) string {
	window := byteorder.BigEndian.AppendUint32([]byte("2W"), records)
	return string(append(byteorder.BigEndian.AppendUint32(append(window, "2C"...), uint32(len(compressed))), compressed...))
}

func forwardChunk(compression string, compressed []byte) string {
	message := msgp.AppendBytes([]byte("\x93\xa1t"), compressed)
	return string(msgp.AppendMapStrStr(message, map[string]string{"compressed": compression, "chunk": "c"}))
}

func TestFaultBombsAndOversizedFramesOnEveryPort(t *testing.T) {
	// Any one of these inputs, taken in whole, is far over the cap.
	memoryCap, each := uint64(512<<20), 3
	if underRace() { // whose shadow memory counts too
		memoryCap, each = 5*memoryCap, 1
	}
	certs := testserver.Certificates(t)
	alogd := startEveryPort(t, "max_memory: 16MiB, max_window_size: 8MiB", "")
	secure := start(t, t.TempDir(), "serve", "--to", "file:events.json", "--config",
		writeFile(t, t.TempDir(), "alogd.yaml", fmt.Sprintf("tls: {cert: %s, key: %s}", certs.ServerCertFile, certs.ServerKeyFile)))
	for _, d := range []*daemon{alogd.daemon, secure} {
		lowerLimit(d, unix.RLIMIT_DATA, uint64(statusMB(t, d.PID(), "VmData")*1e6)+memoryCap)
	}

	zstdWriter := func(w io.Writer) *zstd.Encoder { e, _ := zstd.NewWriter(w); return e }
	const hugeValue, tinyEntry, beatsKeepAlive = "\x92\x01\x81\xa1k\xdb\x7f\xff\xff\xff", "\x92\x01\x80", "2A\x00\x00\x00\x00"
	gzipped := bomb(gzip.NewWriter, "a=", "a")
	require.Less(t, len(gzipped), 1<<20, "or the limit on the body would refuse it unread")
	post := func(path, rest string) string {
		return "POST " + path + " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n" + rest
	}
	gzippedBody := fmt.Sprintf("Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s", len(gzipped), gzipped)
	const hugeBody, hugeChunk = "Content-Length: 2000000000\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\n7fffffff\r\n"
	type input struct{ addr, opening, status string }
	inputs := []input{
		{alogd.admin, post("/api/session", gzippedBody), "400"},
		{alogd.admin, post("/api/session", hugeBody), "400"},
		{alogd.admin, post("/api/demo/t.gif", gzippedBody), "413"},
		{alogd.admin, "GET /api/status?", "431"},
		{alogd.beats, beatsWindow(1, bomb(zlib.NewWriter, "2J\x00\x00\x00\x01\x7f\xff\xff\xff", "a")), ""},
		{alogd.beats, beatsWindow(1<<31, bomb(zlib.NewWriter, "", "2J\x00\x00\x00\x01\x00\x00\x00\x02{}")), ""},
		{alogd.beats, beatsWindow(100_000, bomb(zlib.NewWriter, "", "2J\x00\x00\x00\x01\x00\x00\x00\x02{}")), ""},
		{alogd.beats, "2W\x00\x00\x00\x012J\x00\x00\x00\x01\xff\xff\xff\xff", ""},
		{alogd.beats, "2W\x00\x00\x00\x012C\xff\xff\xff\xff", ""},
		{alogd.forward, forwardChunk("gzip", bomb(gzip.NewWriter, hugeValue, "a")), ""},
		{alogd.forward, forwardChunk("gzip", bomb(gzip.NewWriter, "", tinyEntry)), ""},
		{alogd.forward, forwardChunk("zstd", bomb(zstdWriter, hugeValue, "a")), ""},
		{alogd.forward, "\x92\xa1t\xc6\xff\xff\xff\xff", ""},
	}
	for _, addr := range []string{alogd.Addr, secure.Addr} {
		inputs = append(inputs, input{addr, post("/t.gif", gzippedBody), "413"}, input{addr, post("/t.gif", hugeBody), "413"},
			input{addr, post("/t.gif", hugeChunk), "413"}, input{addr, "GET /t.gif?", "431"})
	}

	beacons, filler := newNumbered(t, alogd.daemon), bytes.Repeat([]byte("a"), 64<<10)
	beacons.sendThrough(4000, func() {
		var clients sync.WaitGroup
		defer clients.Wait()
		for _, input := range slices.Repeat(inputs, each) {
			conn := dialPatiently(t, input.addr)
			if input.addr == secure.Addr {
				config := certs.ClientConfig()
				config.ServerName = "localhost"
				conn = tls.Client(conn, config)
			}
			clients.Go(func() {
				reply := converse(t, conn, func() {
					for _, err := io.WriteString(conn, input.opening); err == nil; {
						_, err = conn.Write(filler)
					}
				})
				status, _, _ := strings.Cut(strings.TrimPrefix(reply, "HTTP/1.1 "), " ")
				assert.Equal(t, input.status, strings.ReplaceAll(status, beatsKeepAlive, ""), "%.60q", input.opening)
			})
		}
	})
	t.Logf("peak RSS: %.0f MB, and %.0f MB with TLS", peakRSS(t, alogd.PID()), peakRSS(t, secure.PID()))
	assert.Equal(t, 5*each, alogd.refused("beats", "too_large"))
	assert.Equal(t, 4*each, alogd.refused("forward", "too_large"))
	assert.Zero(t, secure.Ledger().Inputs[0].Accepted)
	beacons.requireEachOnce(alogd.numbers())
}
