package beats

import (
	"log/slog"
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/lumberjack"
)

// maxNumberedPaths bounds the counters. Past it they all start again.
const maxNumberedPaths = 1 << 16

// jfilebeat gives events the fields that a pipeline written for jfilebeat expects.
// Its lock is held for a whole write, so that dtseq has no gaps and follows the order of delivery.
type jfilebeat struct {
	sync.Mutex
	localIP  event.Value
	counters map[string]*int64 // the last dtseq of each path
	counted  []*int64          // for each event of the last window, the counter it advanced
	fields   []event.Field
	number   []byte
}

func newJfilebeat(log *slog.Logger) *jfilebeat {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		log.Warn("cannot list this machine's addresses, so local_ip is empty", "error", err)
	}
	return &jfilebeat{localIP: event.Value(strconv.Quote(firstIPv4(addresses))), counters: map[string]*int64{}}
}

// firstIPv4 leaves out loopback and link-local addresses, as jfilebeat does.
func firstIPv4(addresses []net.Addr) string {
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil && network.IP.IsGlobalUnicast() {
			return network.IP.String()
		}
	}
	return ""
}

func (j *jfilebeat) encode(encoder *lumberjack.Encoder, events event.Batch) {
	if len(j.counters) > maxNumberedPaths {
		clear(j.counters)
	}
	j.counted = j.counted[:0]
	for _, e := range events {
		j.fields, _ = event.AppendFields(j.fields[:0], e.JSON) // the builder wrote it
		// jfilebeat sends no type, and a Logstash input's own type setting yields to one that is sent.
		if at := j.find(event.TypeField); string(j.fields[at].Value) == `"log"` {
			j.fields = slices.Delete(j.fields, at, at+1)
		}
		j.supply("local_ip", j.localIP)
		j.supply("agent_type", event.Value(`"jfilebeat"`))
		j.supply("dtseq", j.nextNumber())
		encoder.AddPairs(j.fields)
	}
}

func (j *jfilebeat) find(name string) int {
	return slices.IndexFunc(j.fields, func(f event.Field) bool { return string(f.Name) == name })
}

// supply adds a field unless the event has it, as one relayed from a real jfilebeat does.
func (j *jfilebeat) supply(name string, value event.Value) {
	if j.find(name) < 0 {
		j.fields = append(j.fields, event.Field{Name: []byte(name), Value: value})
	}
}

func (j *jfilebeat) nextNumber() event.Value {
	var path []byte
	if at := j.find("path"); at >= 0 {
		path = j.fields[at].Value
	}
	counter := j.counters[string(path)]
	if counter == nil {
		counter = new(int64)
		j.counters[string(path)] = counter
	}
	*counter++
	j.counted, j.number = append(j.counted, counter), strconv.AppendInt(j.number[:0], *counter, 10)
	return j.number
}

// takeBackNumbers frees the numbers of the last window's unacknowledged events, so that a retry gets them again.
func (j *jfilebeat) takeBackNumbers(acknowledged int) {
	for _, counter := range j.counted[acknowledged:] {
		*counter--
	}
}
