package elastic

import (
	"net/http"
	"strings"
	"time"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/esclient"
	"github.com/alogd/alogd/sink"
)

// fail records an event that was not delivered. Unless it is refused for good, it waits:
// a wrong wait shows in the status and loses nothing.
func (s *Sink) fail(result *sink.BatchError, batch event.Batch, position int, err error, refused bool) {
	failure := sink.Failure{Position: position, Err: err}
	// A block on the index being written now is an outage. One on an older index is meant to stay.
	if refused || (blocksIndex(esclient.AsError(err)) && !s.isCurrent(batch[position])) {
		result.Refused = append(result.Refused, failure)
	} else {
		result.Retry = append(result.Retry, failure)
	}
}

// refusesDocument reports whether an item of a bulk reply would fail in the same way again.
func refusesDocument(refusal *esclient.Error) bool {
	if refusesIndex(refusal) {
		return true
	}
	// A full cluster answers 400 too, with "this cluster currently has [n]/[n] maximum shards open".
	// A parsing error quotes the value, so a visitor could put those words in it.
	full := !strings.HasSuffix(refusal.Type, "_parsing_exception") && strings.Contains(refusal.Reason, "shards open")
	return refusal.Status == http.StatusBadRequest && !full
}

// refusesIndex reports whether an index takes no events until someone changes it.
func refusesIndex(err error) bool {
	refusal := esclient.AsError(err)
	return refusal.Type == "index_closed_exception" || refusal.Type == "invalid_index_name_exception"
}

// blocksIndex reports whether someone made an index read-only, or is closing it. Blocks are known by
// their numbers: 12 is a full disk, which passes by itself, and 6 covers the whole cluster.
func blocksIndex(refusal *esclient.Error) bool {
	if refusal.Type != "cluster_block_exception" {
		return false
	}
	for _, block := range []string{"FORBIDDEN/4/", "FORBIDDEN/5/", "FORBIDDEN/8/"} {
		if strings.Contains(refusal.Reason, block) {
			return true
		}
	}
	return false
}

// isCurrent reports whether an event would go to the same index if it happened now.
func (s *Sink) isCurrent(e event.Event) bool {
	builder := event.Builder{MaxDepth: len(e.JSON)}
	builder.Begin(event.RandomID(time.Now()), string(e.Type()))
	fields, _ := event.AppendFields(nil, e.JSON) // a builder wrote it, so neither step can fail
	for _, field := range fields {
		_ = builder.AddField(field)
	}
	return string(s.index.Append(nil, builder.Finish())) == string(s.index.Append(nil, e))
}
