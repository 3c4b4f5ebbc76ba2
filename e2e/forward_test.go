package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fluent/fluent-logger-golang/fluent"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"

	"github.com/alogd/alogd/internal/testserver"
)

func fluentLogger(t testing.TB, address string) *fluent.Fluent {
	peer := netip.MustParseAddrPort(address)
	logger, err := fluent.New(fluent.Config{FluentHost: peer.Addr().String(), FluentPort: int(peer.Port()), RequestAck: true, SubSecondPrecision: true})
	require.NoError(t, err)
	t.Cleanup(func() { logger.Close() })
	return logger
}

func TestFluentLoggersRecordsAreRoutedAndOutliveAKill(t *testing.T) {
	dir, address := t.TempDir(), testserver.FreeAddr(t)
	writeRoutes(t, dir, "<match system.**>|to top|</match>|<match system.**@count_1h>|to counts|</match>")
	d := start(t, dir, append([]string{"index", "--routes", "routes.conf", "--from", "forward://" + address}, fileOutputs("top", "counts")...)...)
	logger, when := fluentLogger(t, address), time.UnixMilli(1462785068887)
	for _, tag := range []string{"system.error", "system.error@count_1h", "app"} {
		require.NoError(t, logger.PostWithTime(tag, when, object{"sent_as": tag, "user": object{"name": "首页", "id": 7}}))
	}
	killAndStart(d)()

	waitFates(d, "forward", [4]int64{3, 2, 0, 1})
	d.WaitDrained()
	for output, tag := range map[string]string{"top": "system.error", "counts": "system.error@count_1h"} {
		events := readLines(t, dir+"/"+output+".json")
		require.NotEmpty(t, events)
		for _, e := range events { // the kill may have caused a repeat
			assert.Equal(t, object{
				"@timestamp": "2016-05-09T09:11:08.887Z", "event_id": events[0]["event_id"], "type": "log",
				"sent_as": tag, "user": object{"name": "首页", "id": 7.0},
			}, e)
		}
	}
}

func TestSecuredForwardLinkLosesNothingWhenEitherEndIsKilled(t *testing.T) {
	certs, address, near, far := testserver.Certificates(t), testserver.FreeAddr(t), t.TempDir(), t.TempDir()
	const link = "[{%s: 'forward://%s', shared_key: a key, username: web1, password: a password, tls: {ca: %q, cert: %q, key: %q}%s}]"
	receiver := start(t, far, "serve", "--config", writeFile(t, far, "alogd.yml",
		"inputs: "+fmt.Sprintf(link, "from", address, certs.CAFile, certs.ServerCertFile, certs.ServerKeyFile, "")))
	sender := start(t, near, "serve", "--config", writeFile(t, near, "alogd.yml",
		"outputs: "+fmt.Sprintf(link, "to", address, certs.CAFile, certs.ClientCertFile, certs.ClientKeyFile, ", compression: gzip")))
	beacons := newNumbered(t, sender)
	for _, victim := range []*daemon{receiver, sender, receiver, sender} {
		beacons.sendThrough(3000, killAndStart(victim))
	}
	receiver.WaitEvents(beacons.drained())
	requireBalanced(t, receiver.WaitDrained())
	beacons.requireEachOnce(numbersInStore(t, receiver))

	for _, d := range []*daemon{sender, receiver} {
		status, err := json.Marshal(d.Ledger())
		require.NoError(t, err)
		assert.NotRegexp(t, "a key|a password", d.Log()+string(status))
	}
}

func TestForwardPortRefusesBombsWithinItsMemory(t *testing.T) {
	dir, address := t.TempDir(), testserver.FreeAddr(t)
	d := start(t, dir, append([]string{"index", "--from", "forward://" + address + "?max_window_size=4MiB&max_event_size=1MiB&max_memory=8MiB"}, fileOutputs("out")...)...)
	var member bytes.Buffer
	compressor := gzip.NewWriter(&member)
	_, err := compressor.Write(make([]byte, 1<<20))
	require.NoError(t, errors.Join(err, compressor.Close()))
	gibibyte, err := msgp.AppendIntf(nil, []any{"app", bytes.Repeat(member.Bytes(), 1024), object{"compressed": "gzip"}})
	require.NoError(t, err)
	bombs := [][]byte{
		gibibyte,
		[]byte("\x92\xa3app\xc6\xff\xff\xff\xff"),             // claims 4 GiB of entries
		[]byte("\x92\xa3app\xdd\xff\xff\xff\xff"),             // claims four billion entries
		[]byte("\x92\xa3app" + strings.Repeat("\x91", 5<<20)), // nests without end
	}
	before := peakRSS(t, d.PID())
	var senders sync.WaitGroup
	for _, bomb := range slices.Repeat(bombs, 16) {
		conn, err := net.Dial("tcp", address)
		require.NoError(t, err)
		senders.Go(func() {
			defer conn.Close()
			_, _ = conn.Write(bomb) // it is cut off
			_, _ = io.Copy(io.Discard, conn)
		})
	}
	senders.Wait()
	assert.Equal(t, map[string]int64{"too_large": 64}, d.Ledger().Inputs[0].Refused)
	if !underRace() { // its shadow memory is several times the heap
		assert.Less(t, peakRSS(t, d.PID())-before, 150.0)
	}
	require.NoError(t, fluentLogger(t, address).Post("app", object{"message": "still there"}))
	waitField(t, dir, "out", "message", "still there")
}
