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
	supplied [3]event.Field    // dtseq first
	counters map[string]*int64 // the last dtseq of each path
	counted  []*int64          // for each event of the last window, the counter it advanced
	fields   []event.Field
}

func newJfilebeat(log *slog.Logger) *jfilebeat {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		log.Warn("cannot list this machine's addresses, so local_ip is empty", "error", err)
	}
	return &jfilebeat{counters: map[string]*int64{}, supplied: [...]event.Field{
		{Name: []byte("dtseq")},
		{Name: []byte("local_ip"), Value: event.Value(strconv.Quote(firstIPv4(addresses)))},
		{Name: []byte("agent_type"), Value: event.Value(`"jfilebeat"`)},
	}}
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
		dtseq := &j.supplied[0].Value
		*dtseq = strconv.AppendInt((*dtseq)[:0], j.nextNumber(), 10)
		for _, field := range j.supplied {
			if j.find(string(field.Name)) < 0 { // an event relayed from a real jfilebeat has its own
				j.fields = append(j.fields, field)
			}
		}
		encoder.AddPairs(j.fields)
	}
}

func (j *jfilebeat) find(name string) int {
	return slices.IndexFunc(j.fields, func(f event.Field) bool { return string(f.Name) == name })
}

func (j *jfilebeat) nextNumber() int64 {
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
	j.counted = append(j.counted, counter)
	return *counter
}

// takeBackNumbers frees the numbers of the last window's unacknowledged events, so that a retry gets them again.
func (j *jfilebeat) takeBackNumbers(acknowledged int) {
	for _, counter := range j.counted[acknowledged:] {
		*counter--
	}
}
