package main

import (
	"os"
	"os/signal"
	"sync"
)

// onReloadSignal calls the reloads at each signal that asks for it, until stop is called.
func onReloadSignal(reloads []func()) (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, reloadSignals()...)
	var handling sync.WaitGroup
	handling.Go(func() {
		for range signals {
			for _, reload := range reloads {
				reload()
			}
		}
	})
	return func() {
		signal.Ignore(reloadSignals()...)
		signal.Stop(signals)
		close(signals)
		handling.Wait()
	}
}
