package control

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/goccy/go-json"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/query"
	"github.com/alogd/alogd/sink"
)

// Store is what other commands may do with a folder's store. Events cross the socket as JSON lines.
type Store interface {
	sink.Sink
	query.Archive
}

// writeReply is a sink's result in a form that crosses the socket.
type writeReply struct {
	Repeats        int64
	Retry, Refused map[int]string
}

// storeServer is the holder's end.
type storeServer struct {
	open    func() (Store, error)
	writing sync.Mutex
}

func (s *storeServer) write(w io.Writer, r *http.Request) error {
	body := make([]byte, max(r.ContentLength, 0))
	if _, err := io.ReadFull(r.Body, body); err != nil {
		return err
	}
	var batch event.Batch
	for _, line := range splitLines(body) {
		if !event.HasHeader(line) {
			return errors.New("the body holds a line that is no event")
		}
		batch = append(batch, event.Event{JSON: line})
	}
	store, err := s.open()
	if err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	before := sink.Repeats(store)
	err = store.Write(r.Context(), batch)
	reply := writeReply{Repeats: sink.Repeats(store) - before}
	if partial, ok := errors.AsType[*sink.BatchError](err); ok {
		reply.Retry, reply.Refused = reasons(partial.Retry), reasons(partial.Refused)
	} else if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(reply)
}

// oldest answers with the page's Next on the first line.
func (s *storeServer) oldest(w io.Writer, r *http.Request) error {
	var wanted query.History
	if err := json.NewDecoder(r.Body).Decode(&wanted); err != nil {
		return err
	}
	store, err := s.open()
	if err != nil {
		return err
	}
	page, err := store.Oldest(r.Context(), wanted)
	if err != nil {
		return err
	}
	_, err = w.Write(bytes.Join(slices.Concat([][]byte{[]byte(page.Next)}, page.Events, [][]byte{nil}), []byte("\n")))
	return err
}

func (c *Client) writeStore(ctx context.Context, batch event.Batch) (repeats int64, err error) {
	body := make([]byte, 0, batch.Bytes()+len(batch))
	for _, e := range batch {
		body = append(append(body, e.JSON...), '\n')
	}
	var reply writeReply
	if err := c.callJSON(ctx, "/store", body, &reply); err != nil {
		return 0, err
	}
	return reply.Repeats, (&sink.BatchError{Retry: failures(reply.Retry), Refused: failures(reply.Refused)}).OrNil()
}

func (c *Client) oldest(ctx context.Context, wanted query.History) (query.Page, error) {
	body, err := json.Marshal(wanted)
	if err != nil {
		return query.Page{}, err
	}
	var reply bytes.Buffer
	if err := c.call(ctx, "/oldest", body, &reply); err != nil {
		return query.Page{}, err
	}
	next, events, _ := bytes.Cut(reply.Bytes(), []byte("\n"))
	return query.Page{Next: string(next), Events: splitLines(events)}, nil
}

func splitLines(text []byte) (lines [][]byte) {
	for line := range bytes.Lines(text) {
		lines = append(lines, slices.Clip(bytes.TrimSuffix(line, []byte("\n"))))
	}
	return lines
}

func reasons(failures []sink.Failure) map[int]string {
	byPosition := map[int]string{}
	for _, failure := range failures {
		byPosition[failure.Position] = failure.Err.Error()
	}
	return byPosition
}

func failures(reasons map[int]string) (list []sink.Failure) {
	for _, position := range slices.Sorted(maps.Keys(reasons)) {
		list = append(list, sink.Failure{Position: position, Err: errors.New(reasons[position])})
	}
	return list
}
