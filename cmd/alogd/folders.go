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

	"github.com/alogd/alogd/internal/control"
	"github.com/alogd/alogd/internal/datadir"
	"github.com/alogd/alogd/internal/pipeline"
)

// lastingCommands run until they are stopped, and finiteCommands end by themselves.
func lastingCommands() []string { return []string{"serve", "index", "ship"} }
func finiteCommands() []string  { return []string{"import", "restore", "export", "generate"} }

// usedFolder is the part of the data folder that one command has used.
type usedFolder struct {
	command string
	running bool
	// ledger is from the start of the visit.
	ledger pipeline.Ledger
	*control.Client
}

// eachUsedFolder visits the data folder and the subfolders of the other commands. One that fails does not hide the rest.
func eachUsedFolder(ctx context.Context, s *settings, visit func(usedFolder) error) (err error) {
	if _, err := os.ReadDir(s.Data); errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: run this as the user that alogd runs as", err)
	}
	found := false
	for _, command := range slices.Concat(lastingCommands(), finiteCommands()) {
		path := filepath.Join(s.Data, command)
		if command == "serve" {
			path = s.Data
		}
		if !pipeline.Exists(path) {
			continue
		}
		found = true
		err = errors.Join(err, withHolder(ctx, path, s.Spool, func(running bool) (err error) {
			used := usedFolder{command: command, running: running, Client: control.NewClient(path)}
			if used.ledger, err = used.Ledger(ctx); err != nil {
				return err
			}
			return visit(used)
		}))
	}
	if !found {
		return fmt.Errorf("alogd has not run in %s: name its data folder with --data", s.Data)
	}
	return err
}

// withHolder calls use while somebody answers on the folder's socket. If no process does, this one does, so that there is one way in.
func withHolder(ctx context.Context, path string, options pipeline.Options, use func(running bool) error) (err error) {
	folder, err := control.Take(ctx, path)
	if errors.Is(err, datadir.ErrHeld) {
		return use(true)
	} else if err != nil {
		return err
	}
	defer folder.Close()
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	opened, err := pipeline.Open(path, options, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, opened.Close()) }()
	opened.Visit()
	// A server that starts meanwhile waits for the visit to end.
	stop, err := control.Serve(ctx, folder, control.Services{Pipeline: opened, Release: func() {}}, log)
	if err != nil {
		return err
	}
	defer stop()
	return use(false)
}
