// Package control lets commands reach the process that holds a data folder, over the socket in that folder.
package control

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/goccy/go-json"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/datadir"
	"github.com/alogd/alogd/internal/httpserve"
	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/sink"
)

// Services are what a holder offers. A nil one is not offered.
type Services struct {
	Pipeline *pipeline.Pipeline
	// Store opens the folder's store, or returns it if it is open.
	Store func() (sink.Sink, error)
	// Release frees the folder for the caller.
	Release func()
}

// Take locks a folder. If a process has it only to write to its store, that one is asked to let go.
func Take(ctx context.Context, path string) (*datadir.Folder, error) {
	folder, err := datadir.Lock(path)
	if !errors.Is(err, datadir.ErrHeld) {
		return folder, err
	}
	// A holder that is starting or dying does not answer, so those get a moment too.
	for start := time.Now(); errors.Is(err, datadir.ErrHeld) && time.Since(start) < 2*time.Second; time.Sleep(50 * time.Millisecond) {
		switch asked := NewClient(path).call(ctx, "/release", nil, io.Discard); {
		case errors.Is(asked, errNotOffered):
			return nil, err
		case asked == nil:
			start = time.Now()
		}
		folder, err = datadir.Lock(path)
	}
	return folder, err
}

// Serve answers on the folder's socket until stop is called.
func Serve(ctx context.Context, folder *datadir.Folder, services Services, log *slog.Logger) (stop func(), err error) {
	listener, err := folder.Listen(ctx)
	if err != nil {
		return nil, fmt.Errorf("open the control socket in %s: %w", folder.Path, err)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := httpserve.Run(ctx, httpserve.New(services.routes(), log), listener); err != nil {
			log.Warn("the control socket failed", "error", err)
		}
	})
	return func() { cancel(); serving.Wait() }, nil
}

func (s Services) routes() http.Handler {
	router := chi.NewRouter()
	handle := func(path string, answer func(w io.Writer, r *http.Request) error) {
		router.Post(path, func(w http.ResponseWriter, r *http.Request) {
			if err := answer(w, r); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	if p := s.Pipeline; p != nil {
		handle("/ledger", func(w io.Writer, _ *http.Request) error { return json.NewEncoder(w).Encode(p.Ledger()) })
		handle("/dead", func(w io.Writer, _ *http.Request) error { return p.ListDeadLetters(w) })
		handle("/replay", func(w io.Writer, r *http.Request) error {
			moved, err := p.Replay(r.Context(), r.URL.Query().Get("from"), r.URL.Query().Get("into"))
			if err != nil {
				return err
			}
			return json.NewEncoder(w).Encode(moved)
		})
	}
	if s.Store != nil {
		handle("/store", (&storeWriter{open: s.Store}).serve)
	}
	if s.Release != nil {
		handle("/release", func(io.Writer, *http.Request) error { s.Release(); return nil })
	}
	return router
}

// storeReply is a sink's result in a form that crosses the socket.
type storeReply struct {
	Repeats        int64
	Retry, Refused map[int]string
}

// storeWriter takes batches of events as JSON lines.
type storeWriter struct {
	open func() (sink.Sink, error)
	mu   sync.Mutex
}

func (s *storeWriter) serve(w io.Writer, r *http.Request) error {
	body := make([]byte, max(r.ContentLength, 0))
	if _, err := io.ReadFull(r.Body, body); err != nil {
		return err
	}
	var batch event.Batch
	for line := range bytes.Lines(body) {
		if !event.HasHeader(line) {
			return errors.New("the body holds a line that is no event")
		}
		batch = append(batch, event.Event{JSON: bytes.TrimSuffix(line, []byte("\n"))})
	}
	reply, err := s.write(r.Context(), batch)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(reply)
}

func (s *storeWriter) write(ctx context.Context, batch event.Batch) (reply storeReply, err error) {
	store, err := s.open()
	if err != nil {
		return reply, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	before := sink.Repeats(store)
	err = store.Write(ctx, batch)
	reply.Repeats = sink.Repeats(store) - before
	if partial, ok := errors.AsType[*sink.BatchError](err); ok {
		reply.Retry, reply.Refused, err = reasons(partial.Retry), reasons(partial.Refused), nil
	}
	return reply, err
}

func reasons(failures []sink.Failure) map[int]string {
	byPosition := map[int]string{}
	for _, failure := range failures {
		byPosition[failure.Position] = failure.Err.Error()
	}
	return byPosition
}
