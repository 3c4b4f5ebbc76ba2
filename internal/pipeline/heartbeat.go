package pipeline

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/source"
)

// Heartbeat is the last one, from any host, that an input read or an output delivered since the start.
type Heartbeat struct {
	// At is the heartbeat's own time. It ages while a stage is stuck, which the delay cannot show.
	At time.Time `json:"at"`
	// Delay is the seconds from then until it passed.
	Delay float64 `json:"delay_seconds"`
}

// pulse watches the events that pass one stage.
type pulse struct{ last atomic.Pointer[Heartbeat] }

func (p *pulse) watch(batch event.Batch) {
	for _, e := range slices.Backward(batch) {
		if string(e.Type()) == source.HeartbeatType {
			p.last.Store(&Heartbeat{At: e.Time(), Delay: max(0, time.Since(e.Time()).Seconds())})
			return
		}
	}
}
