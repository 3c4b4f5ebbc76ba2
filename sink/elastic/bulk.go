package elastic

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/esclient"
	"github.com/alogd/alogd/internal/esclient/esdoc"
	"github.com/alogd/alogd/sink"
)

// bulk is the body of a bulk request.
type bulk struct {
	body    []byte
	items   []item
	encoder esdoc.Encoder
}

// item locates the two lines of one event in a bulk's body.
type item struct{ position, start, end int }

// newBulk does not reuse buffers: net/http may go on reading one after an early reply.
func newBulk(batch event.Batch) *bulk {
	const usualAction = 96
	return &bulk{body: make([]byte, 0, batch.Bytes()+usualAction*len(batch)), items: make([]item, 0, len(batch))}
}

// truncate keeps the first count items, of more than that.
func (b *bulk) truncate(count int) { b.body, b.items = b.body[:b.items[count].start], b.items[:count] }

// add appends the events of one index, and returns the names in them that deserve a mapping and have none.
func (b *bulk) add(batch event.Batch, t *target, schema *esdoc.Schema) candidates {
	action := append(event.AppendEscaped([]byte(`{"create":{"_index":"`), []byte(t.index)), `","_id":"`...)
	var unmapped candidates
	for _, position := range t.positions {
		e, start := batch[position], len(b.body)
		b.body = append(append(append(b.body, action...), e.IDText()...), "\"}}\n"...)
		b.body = append(b.encoder.Append(b.body, e, schema), '\n')
		b.items = append(b.items, item{position, start, len(b.body)})
		if len(b.encoder.Unmapped) > 0 {
			unmapped.add(b.encoder.Unmapped, e.ID())
		}
	}
	return unmapped
}

const bulkPath = "/_bulk?filter_path=error,items.*.status,items.*.error.type,items.*.error.reason,items.*.error.caused_by"

type bulkReply struct {
	Items []struct {
		Create struct {
			Status int             `json:"status"`
			Error  *esclient.Error `json:"error"`
		} `json:"create"`
	} `json:"items"`
}

// send posts items and records those that fail. An error means that the fate of all of them is unknown.
func (s *Sink) send(ctx context.Context, body []byte, items []item, batch event.Batch, result *sink.BatchError) error {
	if len(items) == 0 {
		return nil
	}
	var reply bulkReply
	lines := esclient.Lines(body[items[0].start:items[len(items)-1].end])
	err := s.client.Do(ctx, http.MethodPost, bulkPath, lines, &reply)
	switch {
	case esclient.AsError(err).Status == http.StatusRequestEntityTooLarge:
		s.split(ctx, body, items, batch, result, err)
		return nil
	case err != nil:
		return err
	case len(reply.Items) != len(items):
		return fmt.Errorf("the bulk reply has %d items for %d events", len(reply.Items), len(items))
	}
	for i, answer := range reply.Items {
		switch status := answer.Create.Status; status {
		case http.StatusCreated, http.StatusOK:
		case http.StatusConflict:
			s.repeats.Add(1)
		default:
			refusal := cmp.Or(answer.Create.Error, &esclient.Error{})
			refusal.Status = status
			s.fail(result, batch, items[i].position, refusal, refusesDocument(refusal))
		}
	}
	return nil
}

// split sends the halves of a request that was too large.
func (s *Sink) split(ctx context.Context, body []byte, items []item, batch event.Batch, result *sink.BatchError, tooLarge error) {
	if len(items) == 1 {
		err := fmt.Errorf("a document of %d bytes is over the cluster's http.max_content_length, or a proxy's limit: %w",
			items[0].end-items[0].start, tooLarge)
		result.Refused = append(result.Refused, sink.Failure{Position: items[0].position, Err: err})
		return
	}
	var err error
	for half := range slices.Chunk(items, (len(items)+1)/2) {
		if err == nil {
			err = s.send(ctx, body, half, batch, result)
		}
		if err == nil {
			continue
		}
		for _, item := range half {
			result.Retry = append(result.Retry, sink.Failure{Position: item.position, Err: err})
		}
	}
}

func sorted(result *sink.BatchError) *sink.BatchError {
	byPosition := func(a, b sink.Failure) int { return a.Position - b.Position }
	slices.SortFunc(result.Retry, byPosition)
	slices.SortFunc(result.Refused, byPosition)
	return result
}
