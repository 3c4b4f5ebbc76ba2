//go:build cgo

package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/alogd/alogd/internal/durable"
	"github.com/alogd/alogd/internal/store/duck"
	"github.com/alogd/alogd/internal/units"
)

const (
	// maxWaste is the share of the file that may be unused. New events fill that space, so a store
	// that loses an hour and gains an hour is never rewritten.
	maxWaste = 0.25
	// minWaste is more than the few blocks that every checkpoint leaves free.
	minWaste = 2 * units.MiB
)

// compact rewrites the file if much of it is unused, since DuckDB reuses freed blocks but seldom returns them.
// Queries go on meanwhile, and writes wait. Until the last rename, a crash leaves the old file as it was.
func (s *Store) compact(ctx context.Context) error {
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// The folder for spills is the one place besides its own file that DuckDB may write to. It is emptied at closing.
	draft, finished := filepath.Join(s.folder, databaseFile+".tmp", "compact.duckdb"), filepath.Join(s.folder, databaseFile+".new")
	discard := func() error {
		return errors.Join(os.RemoveAll(draft), os.RemoveAll(draft+".wal"), os.RemoveAll(finished))
	}
	if err := discard(); err != nil {
		return err
	}
	copied, err := s.copyIfWasteful(ctx, draft)
	if copied && err == nil {
		if err = os.Rename(draft, finished); err == nil {
			err = s.replaceFile(finished)
		}
	}
	return errors.Join(err, discard())
}

func (s *Store) copyIfWasteful(ctx context.Context, target string) (copied bool, err error) {
	if err := s.hold(); err != nil {
		return false, err
	}
	defer s.lifetime.RUnlock()
	err = withConn(s.db, func(conn *duck.Conn) error {
		// An interrupted checkpoint would break the database for everyone. FORCE waits for running queries.
		if err := conn.Exec(context.WithoutCancel(ctx), "FORCE CHECKPOINT"); err != nil {
			return err
		}
		size, needed, err := measureFile(ctx, conn)
		if waste := size - needed; err != nil || waste < minWaste || float64(waste) < maxWaste*float64(size) {
			return err
		}
		if free := units.Size(durable.FreeSpace(s.folder)); free < 2*needed {
			return fmt.Errorf("the disk has %v free, and rewriting the file takes %v; new events reuse the space meanwhile", free, 2*needed)
		}
		s.log.Info("rewriting the store to give space back", "size", size, "needed", needed)
		copied = true
		return copyTables(ctx, conn, target)
	})
	return copied, err
}

// measureFile returns the size of the file, and about how much of it holds events that are not deleted.
func measureFile(ctx context.Context, conn *duck.Conn) (size, needed units.Size, err error) {
	sql := fmt.Sprintf(`SELECT total_blocks * block_size, used_blocks * block_size,
		(SELECT count(*) FROM %s) + (SELECT count(*) FROM %s),
		(SELECT sum(estimated_size)::BIGINT FROM duckdb_tables() WHERE database_name = current_database())
		FROM pragma_database_size() WHERE database_name = current_database()`, eventsView, piecesTable)
	err = conn.Query(ctx, sql, func(row duck.Row) {
		used, living, rows := row.Int(1), row.Int(2), row.Int(3)
		size, needed = units.Size(row.Int(0)), units.Size(float64(used)*float64(living+1)/float64(rows+1))
	})
	return size, needed, err
}

func copyTables(ctx context.Context, conn *duck.Conn, target string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	// ATTACH takes a plain string only, not an expression.
	attach := fmt.Sprintf("ATTACH '%s' AS compact (STORAGE_VERSION '%s')", strings.ReplaceAll(target, "'", "''"), storageVersion)
	if err := conn.Exec(ctx, attach); err != nil {
		return err
	}
	whole := context.WithoutCancel(ctx)
	err := conn.Exec(whole, "USE compact;"+schema())
	for _, table := range allTables() {
		if err == nil {
			err = conn.Exec(ctx, fmt.Sprintf("INSERT INTO compact.%[1]s FROM events.main.%[1]s", table))
		}
	}
	if err == nil {
		err = conn.Exec(whole, "CHECKPOINT compact")
	}
	return errors.Join(err, conn.Exec(whole, "USE events; DETACH compact"))
}

// replaceFile puts a copy in the database's place. Nothing was written since the checkpoint, so there is no log to lose.
func (s *Store) replaceFile(replacement string) error {
	s.lifetime.Lock()
	defer s.lifetime.Unlock()
	if s.closed {
		return errClosed
	}
	s.closeFile()
	err := os.RemoveAll(filepath.Join(s.folder, logFile))
	if err == nil {
		err = os.Rename(replacement, filepath.Join(s.folder, databaseFile))
	}
	return errors.Join(err, s.open())
}
