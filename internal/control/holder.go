// Package control lets commands reach the process that holds a data folder, over the socket in that folder.
package control

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"sync"

	"github.com/go-chi/chi/v5"
	"github.com/goccy/go-json"

	"github.com/alogd/alogd/internal/datadir"
	"github.com/alogd/alogd/internal/httpserve"
	"github.com/alogd/alogd/internal/pipeline"
)

// errorTrailer carries a failure after the reply, so that one which comes midway is not taken for the end.
const errorTrailer = "Alogd-Error"

// Services are what a holder offers. A nil one is not offered.
type Services struct {
	Pipeline *pipeline.Pipeline
	// Store opens the folder's store, or returns it if it is open.
	Store func() (Store, error)
	// Release is offered by a holder that frees the folder when asked, or soon will anyway.
	Release func()
}

// Serve answers on the folder's socket until stop is called. After that, no service is in use.
func Serve(ctx context.Context, folder *datadir.Folder, services Services, log *slog.Logger) (stop func(), err error) {
	listener, err := folder.Listen(ctx)
	if err != nil {
		return nil, fmt.Errorf("open the control socket in %s: %w", folder.Path, err)
	}
	var inUse sync.RWMutex
	server := httpserve.New(services.routes(&inUse), log)
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := httpserve.Run(ctx, server, listener); err != nil {
			log.Warn("the control socket failed", "error", err)
		}
		_ = server.Close() // ends the requests that outlasted the grace period
		inUse.Lock()
	})
	return func() { cancel(); serving.Wait() }, nil
}

func (s Services) routes(inUse *sync.RWMutex) http.Handler {
	router := chi.NewRouter()
	handle := func(path string, answer func(w io.Writer, r *http.Request) error) {
		router.Post(path, func(w http.ResponseWriter, r *http.Request) {
			if !inUse.TryRLock() {
				panic(http.ErrAbortHandler)
			}
			defer inUse.RUnlock()
			w.Header().Set("Trailer", errorTrailer)
			if err := answer(w, r); err != nil {
				_, _ = w.Write(nil) // with the header written, what is set below is a trailer
				w.Header().Set(errorTrailer, strconv.Quote(fmt.Sprintf("%.500s", err)))
			}
		})
	}
	if p := s.Pipeline; p != nil {
		handle("/ledger", inJSON(func(*http.Request) (any, error) { return p.Ledger(), nil }))
		handle("/dead", func(w io.Writer, r *http.Request) error { return p.ListDeadLetters(ownerIn(r), w) })
		handle("/reasons", inJSON(func(r *http.Request) (any, error) { return p.Reasons(ownerIn(r)) }))
		handle("/discard", inJSON(func(r *http.Request) (any, error) { return p.Discard(r.Context(), ownerIn(r).Input, ownerIn(r).Output) }))
		handle("/replay", inJSON(func(r *http.Request) (any, error) {
			return p.Replay(r.Context(), r.URL.Query().Get("from"), r.URL.Query().Get("into"))
		}))
	}
	if s.Store != nil {
		store := &storeServer{open: s.Store}
		handle("/store", store.write)
		handle("/oldest", store.oldest)
	}
	if s.Release != nil {
		handle("/release", func(io.Writer, *http.Request) error { s.Release(); return nil })
	}
	return router
}

func inJSON(answer func(*http.Request) (any, error)) func(io.Writer, *http.Request) error {
	return func(w io.Writer, r *http.Request) error {
		reply, err := answer(r)
		if err != nil {
			return err
		}
		return json.NewEncoder(w).Encode(reply)
	}
}

func ownerIn(r *http.Request) pipeline.Owner {
	return pipeline.Owner{Input: r.URL.Query().Get("input"), Output: r.URL.Query().Get("output")}
}
