package main

import (
	"os"
	"os/signal"
	"sync"
)

// reloadRequests holds a signal that asks for a reload, until the process is ready to serve it.
type reloadRequests chan os.Signal

// catchReloadRequests is called first, since such a signal would otherwise end a process that is still starting.
func catchReloadRequests() reloadRequests {
	requests := make(reloadRequests, 1)
	signal.Notify(requests, reloadSignals()...)
	return requests
}

// serve calls the reloads at each request, until stop is called. Later requests do nothing.
func (requests reloadRequests) serve(reloads []func()) (stop func()) {
	stopped := make(chan struct{})
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-requests:
			}
			for _, reload := range reloads {
				reload()
			}
		}
	})
	return func() { close(stopped); serving.Wait() }
}
