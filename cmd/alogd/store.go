package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/alogd/alogd/internal/config"
	"github.com/alogd/alogd/internal/control"
	"github.com/alogd/alogd/internal/store"
	"github.com/alogd/alogd/sink"
)

var errStorePath = errors.New("store: takes no path; it lives in the data folder, which --data chooses")

// storeSettings are the settings of a store: output.
type storeSettings struct {
	store.Options `yaml:",inline"`
	Retention     store.Retention `yaml:"retention"`
}

func defaultStore() storeSettings { return storeSettings{Options: store.DefaultOptions()} }

func storeFolder(data string) string { return filepath.Join(data, "store") }

func openStoreIn(data string, options storeSettings, log *slog.Logger) (control.Store, error) {
	opened, err := store.New(storeFolder(data), options.Options, log)
	if err != nil {
		return nil, err
	}
	if options.Retention > 0 {
		return store.Expire(opened, options.Retention), nil
	}
	return opened, nil
}

// visitStore returns the store for a command that does not hold the data folder itself.
func visitStore(ctx context.Context, data string, options storeSettings, log *slog.Logger) (*control.GuestStore, error) {
	guest := control.NewGuestStore(data, func() (control.Store, error) { return openStoreIn(data, options, log) }, log)
	return guest, guest.Hold(ctx)
}

func guestStore(ctx context.Context, data string, log *slog.Logger) storeOpener {
	return func(options storeSettings) (sink.Sink, error) { return visitStore(ctx, data, options, log) }
}

// readStore returns a store that must exist already, for reading. It has no retention, since reading deletes nothing.
func readStore(ctx context.Context, s *settings, log *slog.Logger) (*control.GuestStore, error) {
	if _, err := os.Stat(storeFolder(s.Data)); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no embedded store in %s: name its data folder with --data", s.Data)
	}
	options := defaultStore()
	for _, e := range slices.DeleteFunc(slices.Clone(s.Outputs), isNotStore) {
		if err := e.Decode(&options, new(batchingSettings)); err != nil {
			return nil, err
		}
	}
	options.Retention = 0
	return visitStore(ctx, s.Data, options, log)
}

func isNotStore(e config.Endpoint) bool { return e.Kind() != "store" }

// heldStore is the store of a folder that this process holds. It is opened for an output,
// or else when another command first reaches it through the control socket.
type heldStore struct {
	data string
	log  *slog.Logger

	mu       sync.Mutex
	opened   control.Store
	isOutput bool
}

func (h *heldStore) forOutput(options storeSettings) (_ sink.Sink, err error) {
	if h.isOutput {
		return nil, errors.New("a data folder has one store: remove the second store: output")
	}
	h.opened, err = openStoreIn(h.data, options, h.log)
	h.isOutput = err == nil
	return h.opened, err
}

func (h *heldStore) forGuest() (_ control.Store, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.opened == nil {
		h.opened, err = openStoreIn(h.data, defaultStore(), h.log)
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
