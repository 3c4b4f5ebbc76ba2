// Package httpserve runs an HTTP server until a context ends, then lets its requests finish.
package httpserve

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// gracePeriod is how long requests in progress may take after the end.
const gracePeriod = 3 * time.Second

// Server is the part of http.Server that Run needs.
type Server interface {
	Serve(net.Listener) error
	Shutdown(context.Context) error
}

// New returns a server whose complaints about clients go to the debug log.
func New(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ReadTimeout: 15 * time.Second, IdleTimeout: 90 * time.Second,
	}
}

// Run serves until ctx ends, and closes the listener.
func Run(ctx context.Context, server Server, listener net.Listener) error {
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}
	graceCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), gracePeriod)
	defer cancel()
	err := server.Shutdown(graceCtx)
	_ = listener.Close() // in case Shutdown came before Serve
	<-served
	if errors.Is(err, context.DeadlineExceeded) {
		return nil // a sender that is still dawdling has been promised nothing
	}
	return err
}
