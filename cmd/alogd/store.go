package main

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"

	"github.com/alogd/alogd/internal/control"
	"github.com/alogd/alogd/internal/store"
	"github.com/alogd/alogd/sink"
)

var errStorePath = errors.New("store: takes no path; it lives in the data folder, which --data chooses")

func openStoreIn(data string, options store.Options, log *slog.Logger) (sink.Sink, error) {
	opened, err := store.New(filepath.Join(data, "store"), options, log)
	if err != nil {
		return nil, err
	}
	return opened, nil
}

// guestStore is the store for a command that does not hold the data folder itself.
func guestStore(ctx context.Context, data string, log *slog.Logger) storeOpener {
	return func(options store.Options) (sink.Sink, error) {
		guest := control.NewGuestStore(data, func() (sink.Sink, error) { return openStoreIn(data, options, log) }, log)
		return guest, guest.Hold(ctx)
	}
}

// heldStore is the store of a folder that this process holds. It is opened for an output,
// or else when another command first writes to it through the control socket.
type heldStore struct {
	data string
	log  *slog.Logger

	mu       sync.Mutex
	opened   sink.Sink
	isOutput bool
}

func (h *heldStore) forOutput(options store.Options) (opened sink.Sink, err error) {
	if h.isOutput {
		return nil, errors.New("a data folder has one store: remove the second store: output")
	}
	h.opened, err = openStoreIn(h.data, options, h.log)
	h.isOutput = err == nil
	return h.opened, err
}

func (h *heldStore) forGuest() (opened sink.Sink, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.opened == nil {
		h.opened, err = openStoreIn(h.data, store.DefaultOptions(), h.log)
	}
	return h.opened, err
}

// Close leaves an output's store to the pipeline.
func (h *heldStore) Close() error {
	if h.opened == nil || h.isOutput {
		return nil
	}
	return h.opened.Close()
}
