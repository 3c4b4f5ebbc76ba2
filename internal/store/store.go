//go:build cgo

package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/alogd/alogd/internal/durable"
	"github.com/alogd/alogd/internal/store/duck"
	"github.com/alogd/alogd/internal/units"
)

const (
	formatFile   = "format"
	databaseFile = "events.duckdb"
	logFile      = databaseFile + ".wal"

	minMemory = 256 * units.MiB
	// memoryPerThread is what a thread needs to scan and group. More threads than fit would only run out of it.
	memoryPerThread = 128 * units.MiB
	// maxQueries is how many queries run at once. Each uses every core, so more would only share the memory.
	maxQueries = 2
)

var errClosed = errors.New("the store is closed")

// Store is a sink.Sink, a sink.Deduplicator and a query.Backend.
type Store struct {
	folder  string
	options Options
	log     *slog.Logger

	// lifetime is read-locked while db is in use, and locked to replace it.
	lifetime sync.RWMutex
	db       *duck.DB // nil after a failure to reopen it
	closed   bool

	writing chan struct{} // one place: a write must see the ids of all earlier ones
	reading chan struct{}
	repeats atomic.Int64
}

// New opens the store in a folder of its own, creating it if need be. One process at a time may hold it.
func New(folder string, options Options, log *slog.Logger) (*Store, error) {
	if options.Memory < minMemory {
		return nil, fmt.Errorf("the store's memory is %v: set memory to at least %v", options.Memory, minMemory)
	}
	// DuckDB gives a meaning to some relative paths, such as ~ and md:.
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	s := &Store{
		folder: folder, options: options, log: log,
		writing: make(chan struct{}, 1), reading: make(chan struct{}, maxQueries),
	}
	if err = s.prepareFolder(); err == nil {
		err = s.open()
	}
	if err != nil {
		return nil, fmt.Errorf("open the store in %s: %w", folder, err)
	}
	return s, nil
}

// prepareFolder checks the format before DuckDB sees the file, since opening it may already change it.
func (s *Store) prepareFolder() error {
	if strings.Contains(s.folder, "?") {
		return errors.New("DuckDB cannot use a path with a question mark: choose another data folder")
	}
	if err := durable.MkdirAll(s.folder, 0o700); err != nil {
		return err
	}
	// DuckDB makes its files with the process's umask, so the folder must guard them.
	if err := os.Chmod(s.folder, 0o700); err != nil {
		return err
	}
	path := filepath.Join(s.folder, formatFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Join(s.folder, databaseFile)); err == nil {
			return fmt.Errorf("the file %q is missing: restore it along with %s", formatFile, databaseFile)
		}
		return durable.WriteFile(path, fmt.Appendln(nil, formatVersion))
	} else if err != nil {
		return err
	}
	switch version, err := strconv.Atoi(strings.TrimSpace(string(content))); {
	case err != nil || version < 1:
		return fmt.Errorf("the file %q holds %.20q, which is no version: restore it from a backup", formatFile, content)
	case version > formatVersion:
		return fmt.Errorf("it has format %d, and this alogd reads up to format %d: run a newer alogd", version, formatVersion)
	}
	return nil
}

func (s *Store) open() error {
	path := filepath.Join(s.folder, databaseFile)
	db, err := duck.Open(path, map[string]string{
		"storage_compatibility_version": storageVersion,
		"memory_limit":                  fmt.Sprintf("%dB", s.options.Memory),
		"threads":                       fmt.Sprint(min(runtime.GOMAXPROCS(0), int(s.options.Memory/memoryPerThread))),
		// Each checkpoint closes a row group, so they should be rare; but the rows they have not reached fill memory.
		"checkpoint_threshold": fmt.Sprintf("%dB", s.options.Memory/5),
		// Those groups are large enough. To merge them would compress each row several times over.
		"max_vacuum_tasks":             "0",
		"preserve_insertion_order":     "false",
		"autoinstall_known_extensions": "false",
		"autoload_known_extensions":    "false",
	})
	if err != nil {
		return err
	}
	err = withConn(db, func(conn *duck.Conn) error {
		return conn.Exec(context.Background(), "SET enable_external_access = false; SET lock_configuration = true;"+schema())
	})
	if err = errors.Join(err, os.Chmod(path, 0o600), durable.SyncDir(s.folder)); err != nil {
		db.Close()
		return err
	}
	s.db = db
	s.restrictLog()
	return nil
}

// restrictLog keeps the log private in a copy of the folder too. DuckDB makes a new one after each checkpoint.
func (s *Store) restrictLog() {
	_ = os.Chmod(filepath.Join(s.folder, logFile), 0o600) // there may be none just now
}

// Close waits for the calls in progress and closes the file.
func (s *Store) Close() error {
	s.lifetime.Lock()
	defer s.lifetime.Unlock()
	s.closed = true
	s.closeFile()
	return nil
}

func (s *Store) closeFile() {
	if s.db != nil {
		s.db.Close()
		s.db = nil
	}
}

// transact waits for one of the places, and runs work in a transaction that is committed if work succeeds.
func (s *Store) transact(ctx context.Context, places chan struct{}, work func(*duck.Conn) error) error {
	select {
	case places <- struct{}{}:
		defer func() { <-places }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := s.hold(); err != nil {
		return err
	}
	defer s.lifetime.RUnlock()
	return withConn(s.db, func(conn *duck.Conn) error {
		if err := conn.Exec(ctx, "BEGIN"); err != nil {
			return err
		}
		if err := work(conn); err != nil {
			return err
		}
		// An interrupted checkpoint would break the database for everyone.
		return conn.Exec(context.WithoutCancel(ctx), "COMMIT")
	})
}

// hold read-locks a working database. It reopens a broken one, so that the store recovers from a full disk unaided.
func (s *Store) hold() error {
	for {
		s.lifetime.RLock()
		if s.usable() {
			return nil
		}
		s.lifetime.RUnlock()
		if err := s.reopen(); err != nil {
			return err
		}
	}
}

func (s *Store) usable() bool { return s.db != nil && !s.db.Broken() }

func (s *Store) reopen() error {
	s.lifetime.Lock()
	defer s.lifetime.Unlock()
	switch {
	case s.closed:
		return errClosed
	case s.usable():
		return nil
	}
	s.log.Warn("reopening the store after a failure", "folder", s.folder)
	s.closeFile()
	return s.open()
}

func withConn(db *duck.DB, work func(*duck.Conn) error) error {
	conn, err := db.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	return work(conn)
}

// explain adds the operation to an error, and the setting if a limit caused it.
func (s *Store) explain(operation string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, duck.ErrOutOfMemory):
		return fmt.Errorf("%s: raise the store's memory setting from %v: %w", operation, s.options.Memory, err)
	default:
		return fmt.Errorf("%s: %w", operation, err)
	}
}
