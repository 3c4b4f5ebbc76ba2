package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/alogd/alogd/internal/control"
	"github.com/alogd/alogd/internal/datadir"
	"github.com/alogd/alogd/internal/pipeline"
)

// usedFolder is the part of the data folder that one command has used.
type usedFolder struct {
	command string
	running bool
	*control.Client
}

// eachUsedFolder visits the data folder and the subfolders of the other commands.
// A folder that no process holds is held here for the visit, so that there is one way in.
func eachUsedFolder(ctx context.Context, s *settings, visit func(usedFolder) error) error {
	found := false
	for _, command := range []string{"serve", "index", "ship", "import", "restore", "export", "generate"} {
		path := filepath.Join(s.Data, command)
		if command == "serve" {
			path = s.Data
		}
		if !pipeline.Exists(path) {
			continue
		}
		found = true
		if err := visitFolder(ctx, s, path, usedFolder{command: command, Client: control.NewClient(path)}, visit); err != nil {
			return err
		}
	}
	if !found {
		return fmt.Errorf("alogd has not run in %s: name its data folder with --data", s.Data)
	}
	return nil
}

func visitFolder(ctx context.Context, s *settings, path string, used usedFolder, visit func(usedFolder) error) (err error) {
	folder, err := control.Take(ctx, path)
	if used.running = errors.Is(err, datadir.ErrHeld); used.running {
		return visit(used)
	} else if err != nil {
		return err
	}
	defer folder.Close()
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	opened, err := pipeline.Open(path, s.Spool, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, opened.Close()) }()
	// A server that starts meanwhile waits for the visit to end.
	stop, err := control.Serve(ctx, folder, control.Services{Pipeline: opened, Release: func() {}}, log)
	if err != nil {
		return err
	}
	defer stop()
	return visit(used)
}
