package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/alogd/alogd/internal/backup"
	"github.com/alogd/alogd/internal/durable"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the embedded store and its key to one file, while it runs or not",
		Example: "  alogd backup /backups/alogd.jsonl.zst\n" +
			"  alogd backup - | ssh vault 'cat > alogd.jsonl.zst'",
		Args: needsFile("name the file to write, or - for standard output"),
	}
	line := newCommandLine(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := line.load()
		if err != nil {
			return err
		}
		var count int64
		start := time.Now()
		write := func(w io.Writer) (err error) { count, err = writeBackup(cmd.Context(), s, w); return err }
		switch {
		case args[0] != "-":
			err = replaceBackup(args[0], write)
		case term.IsTerminal(int(os.Stdout.Fd())):
			err = errors.New("a backup is compressed, and standard output is a terminal: name a file, or a pipe")
		default:
			err = write(cmd.OutOrStdout())
		}
		if err == nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "%d events backed up in %s\n", count, time.Since(start).Round(10*time.Millisecond))
		}
		return err
	}
	return cmd
}

func needsFile(advice string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one file: %s", cmd.Name(), advice)
		}
		return nil
	}
}

func writeBackup(ctx context.Context, s *settings, w io.Writer) (count int64, err error) {
	key, err := savedKey(s.Data)
	if err != nil {
		return 0, err
	}
	store, err := readStore(ctx, s, slog.Default())
	if err != nil {
		return 0, err
	}
	count, err = backup.Write(ctx, w, store, key)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted: no backup was made")
	}
	return count, errors.Join(err, store.Close())
}

// savedKey returns the key in a data folder, without making one.
func savedKey(data string) (string, error) {
	key, err := os.ReadFile(keyFile(data))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(bytes.TrimSpace(key)), err
}

func keyFile(data string) string { return filepath.Join(data, "key") }

// replaceBackup gives the file its name only once it is whole, and overwrites nothing but an earlier backup.
func replaceBackup(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && (info.Size() > 0 || !info.Mode().IsRegular()) {
		earlier, err := backup.Open(path)
		if err != nil {
			return fmt.Errorf("%s exists and is no backup: choose another name", path)
		}
		_ = earlier.Close() // only read
	}
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return fmt.Errorf("write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	if err = errors.Join(write(partial), partial.Sync(), partial.Close()); err == nil {
		err = os.Rename(partial.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(partial.Name()))
	}
	return durable.SyncDir(filepath.Dir(path))
}
