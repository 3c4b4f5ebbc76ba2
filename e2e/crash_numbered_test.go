package e2e

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/pipeline"
)

// numbered sends beacons that carry a serial number, each once as a browser would, and notes which got a 200.
type numbered struct {
	t          *testing.T
	collectors []*daemon
	// output is the place in the ledger of the output that is checked.
	output int
	random *rand.Rand
	next   atomic.Int64

	mu           sync.Mutex
	acknowledged []int
}

func newNumbered(t *testing.T, collectors ...*daemon) *numbered {
	return &numbered{t: t, collectors: collectors, random: rand.New(rand.NewPCG(uint64(testSetting(t, "ALOGD_TEST_SEED", 1, strconv.Atoi)), 0))}
}

// testSetting returns the value of a variable that turns a quick test into a long or a different one.
func testSetting[T any](t *testing.T, name string, quick T, parse func(string) (T, error)) T {
	if os.Getenv(name) == "" {
		return quick
	}
	value, err := parse(os.Getenv(name))
	require.NoError(t, err, name)
	return value
}

// pixelConn is a keep-alive connection that never repeats a request, unlike http.Client.
type pixelConn struct {
	addr    string
	conn    net.Conn
	replies *bufio.Reader
}

// get returns the status, or 0 if no reply came.
func (c *pixelConn) get(number int) (status int) {
	if c.conn == nil {
		conn, err := net.DialTimeout("tcp", c.addr, patience)
		if err != nil {
			return 0
		}
		c.conn, c.replies = conn, bufio.NewReader(conn)
	}
	_ = c.conn.SetDeadline(time.Now().Add(patience))
	fmt.Fprintf(c.conn, "GET /t.gif?t=pageview&page=/item/%d&n=%d HTTP/1.1\r\nHost: shop.example\r\nUser-Agent: Mozilla/5.0 Firefox/%d.0\r\n\r\n", number%500, number, number%40)
	response, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		c.close()
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func (c *pixelConn) close() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

func (n *numbered) sendOne(conn *pixelConn) (status int) {
	number := int(n.next.Add(1))
	if status = conn.get(number); status == http.StatusOK {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.acknowledged = append(n.acknowledged, number)
	}
	return status
}

func (n *numbered) count() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.acknowledged)
}

// send returns once at least count more beacons are acknowledged.
func (n *numbered) send(count int) { n.t.Helper(); n.sendThrough(count, func() {}) }

// sendThrough is send, with a fault that strikes at a random point of the first half.
func (n *numbered) sendThrough(count int, fault func()) {
	n.t.Helper()
	const connections = 16
	strikeAt, goal := n.count()+1+n.random.IntN(count/2), n.count()+count
	ctx, cancel := context.WithCancel(n.t.Context())
	due, strike := context.WithTimeout(ctx, patience)
	var sending sync.WaitGroup
	defer sending.Wait()
	defer cancel()
	defer strike()
	for i := range connections {
		sending.Go(func() {
			conn := pixelConn{addr: n.collectors[i%len(n.collectors)].Addr}
			defer conn.close()
			for ctx.Err() == nil && n.count() < goal {
				if n.sendOne(&conn) != http.StatusOK {
					time.Sleep(pollGap)
				} else if n.count() >= strikeAt {
					strike()
				}
			}
		})
	}
	<-due.Done()
	fault()
	defer time.AfterFunc(patience, cancel).Stop()
	sending.Wait()
	require.GreaterOrEqual(n.t, n.count(), goal, "the collector does not take beacons")
}

// sendUntil sends beacons in rounds until a condition is met.
func (n *numbered) sendUntil(met func() bool) {
	n.t.Helper()
	for deadline := time.Now().Add(patience); !met(); time.Sleep(pollGap) {
		require.True(n.t, time.Now().Before(deadline), "the beacons do not have their effect")
		n.send(100)
	}
}

// sendUntilRefused sends on one connection until a beacon gets 503.
func (n *numbered) sendUntilRefused() {
	n.t.Helper()
	conn := pixelConn{addr: n.collectors[0].Addr}
	defer conn.close()
	n.sendUntilRefusedOn(&conn)
}

func (n *numbered) sendUntilRefusedOn(conn *pixelConn) {
	n.t.Helper()
	status := http.StatusOK
	for deadline := time.Now().Add(patience); status == http.StatusOK && time.Now().Before(deadline); {
		status = n.sendOne(conn)
	}
	require.Equal(n.t, http.StatusServiceUnavailable, status)
}

// drained waits for the collectors to deliver everything, checks their ledgers, and returns how many events they took.
// That can exceed the acknowledged ones by those whose reply a kill cut off.
func (n *numbered) drained() (total int) {
	n.t.Helper()
	accepted := 0
	for _, collector := range n.collectors {
		ledger := collector.WaitDrained()
		requireBalanced(n.t, ledger)
		total += int(ledger.Outputs[n.output].Received)
		for _, input := range ledger.Inputs {
			accepted += int(input.Accepted)
		}
	}
	require.GreaterOrEqual(n.t, accepted, n.count())
	require.GreaterOrEqual(n.t, total, accepted)
	return total
}

// requireBalanced checks the ledger of a process that has delivered everything.
func requireBalanced(t *testing.T, ledger pipeline.Ledger) {
	t.Helper()
	for _, input := range ledger.Inputs {
		require.Equal(t, input.Accepted, input.Routed+input.Filtered+input.Unmatched, "%+v", input)
		require.Zero(t, input.Dead, "%+v", input)
	}
	for _, output := range ledger.Outputs {
		require.Equal(t, output.Received, output.Delivered, "%+v", output)
		require.Zero(t, output.Pending+output.Dead, "%+v", output)
	}
}

// requireEachOnce checks that the destination holds what the ledgers say, every acknowledged beacon, and none twice.
func (n *numbered) requireEachOnce(stored func() []int) {
	n.t.Helper()
	total := n.drained()
	numbers := slices.Sorted(slices.Values(stored()))
	require.Zero(n.t, len(numbers)-len(slices.Compact(slices.Clone(numbers))), "beacons stored twice")
	lost := slices.DeleteFunc(slices.Clone(n.acknowledged), func(number int) bool {
		_, found := slices.BinarySearch(numbers, number)
		return found
	})
	require.Empty(n.t, lost[:min(len(lost), 20)], "%d acknowledged beacons are lost", len(lost))
	require.Equal(n.t, total, len(numbers), "the ledger and the destination disagree")
	n.t.Logf("%d sent, %d acknowledged, %d stored", n.next.Load(), n.count(), total)
}

// storeAndFile prepares a collector that writes to the store and to events.json, with the given spool settings.
func storeAndFile(t *testing.T, spool string) *daemon {
	config := writeFile(t, t.TempDir(), "alogd.yaml", "spool: {"+spool+"}")
	return prepare(t, t.TempDir(), "serve", "--to", "store:", "--to", "file:events.json", "--config", config)
}

func (n *numbered) requireEachOnceInStoreAndFile(dir string) {
	n.t.Helper()
	stored := map[string]func() []int{"store": numbersInStore(n.t, n.collectors[0]), "file": numbersInFile(n.t, filepath.Join(dir, "events.json"))}
	for i, output := range n.collectors[0].Ledger().Outputs {
		n.output = i
		n.requireEachOnce(stored[output.Name])
	}
}

// numberedEvent is what the checks need of an event.
type numberedEvent struct {
	ID     string `json:"event_id"`
	Number int    `json:"arg_n,string"`
}

func decodeNumbered(t require.TestingT, lines io.Reader) (events []numberedEvent) {
	for decoder := json.NewDecoder(lines); decoder.More(); {
		events = append(events, numberedEvent{})
		require.NoError(t, decoder.Decode(&events[len(events)-1]))
	}
	return events
}

func numbersOf(events []numberedEvent) (numbers []int) {
	for _, e := range events {
		numbers = append(numbers, e.Number)
	}
	return numbers
}

// numbersInFile reads a file: output. Delivery to it is at least once, so it counts each event_id once.
func numbersInFile(t require.TestingT, path string) func() []int {
	return func() []int {
		file, err := os.Open(path)
		require.NoError(t, err)
		defer file.Close()
		events := decodeNumbered(t, file)
		slices.SortFunc(events, func(a, b numberedEvent) int { return cmp.Compare(a.ID, b.ID) })
		return numbersOf(slices.Compact(events))
	}
}

// numbersInStore reads the embedded store, repeats and all.
func numbersInStore(t *testing.T, d *daemon) func() []int {
	return func() []int {
		response, err := http.Get(d.AdminURL + "/api/export?" + allTime)
		require.NoError(t, err)
		defer response.Body.Close()
		require.Equal(t, http.StatusOK, response.StatusCode)
		return numbersOf(decodeNumbered(t, response.Body))
	}
}

// waitOutput waits until the ledger of the named output meets a condition.
func waitOutput(d *daemon, name string, met func(pipeline.OutputLedger) bool) {
	d.t.Helper()
	d.WaitLedger(func(c *assert.CollectT, ledger pipeline.Ledger) {
		assert.True(c, slices.ContainsFunc(ledger.Outputs, func(o pipeline.OutputLedger) bool { return o.Name == name && met(o) }), "%+v", ledger.Outputs)
	})
}

func isFailing(output pipeline.OutputLedger) bool { return output.Failing }

func killAndStart(d *daemon) func() { return func() { d.Kill(); d.Start() } }
