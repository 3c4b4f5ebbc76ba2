//go:build cgo

// Package duck is a thin layer over DuckDB's C API. It moves whole vectors in and out, where
// database/sql would box every value and cross into C for every string.
package duck

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// ErrOutOfMemory is wrapped by the error of a statement that did not fit DuckDB's memory limit.
var ErrOutOfMemory = errors.New("out of memory")

// DB is an open database.
type DB struct {
	handle mapping.Database
	broken atomic.Bool
}

// Open opens or creates a database file.
func Open(path string, settings map[string]string) (*DB, error) {
	var config mapping.Config
	mapping.CreateConfig(&config)
	defer mapping.DestroyConfig(&config)
	for name, value := range settings {
		if mapping.SetConfig(config, name, value) == mapping.StateError {
			return nil, fmt.Errorf("DuckDB does not accept %s = %q", name, value)
		}
	}
	db := new(DB)
	var message string
	if mapping.OpenExt(path, &db.handle, config, &message) == mapping.StateError {
		return nil, errors.New(message)
	}
	return db, nil
}

// Close closes the database, once its connections are closed.
func (db *DB) Close() { mapping.Close(&db.handle) }

// Broken reports whether DuckDB refuses all work until the file is opened again, as it does after a failed checkpoint.
func (db *DB) Broken() bool { return db.broken.Load() }

// Conn runs one statement at a time. Closing it rolls back its open transaction and drops its temporary tables.
type Conn struct {
	db     *DB
	handle mapping.Connection
	// appending is held to hand over a chunk, since an appender that is full then flushes by itself.
	appending sync.Mutex
}

// Connect opens a connection.
func (db *DB) Connect() (*Conn, error) {
	conn := &Conn{db: db}
	if mapping.Connect(db.handle, &conn.handle) == mapping.StateError {
		db.broken.Store(true)
		return nil, errors.New("DuckDB refused a connection")
	}
	return conn, nil
}

// Close closes the connection.
func (c *Conn) Close() { mapping.Disconnect(&c.handle) }

// Exec runs statements that return nothing.
func (c *Conn) Exec(ctx context.Context, sql string) error { return c.Query(ctx, sql, func(Row) {}) }

// Query runs a statement to its end, and then calls visit for each row.
func (c *Conn) Query(ctx context.Context, sql string, visit func(Row)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var result mapping.Result
	defer mapping.DestroyResult(&result)
	stop := c.interruptAfter(ctx)
	state := mapping.Query(c.handle, sql, &result)
	stop()
	if state == mapping.StateError {
		err := c.db.failure(mapping.ResultErrorType(&result), mapping.ResultError(&result))
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return err
	}
	visitRows(&result, visit)
	return nil
}

// interruptAfter interrupts the connection from when ctx ends until stop is called.
func (c *Conn) interruptAfter(ctx context.Context) (stop func()) {
	stopped, finished := make(chan struct{}), make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(finished)
		for { // DuckDB forgets an interrupt that comes just before a statement begins
			mapping.Interrupt(c.handle)
			select {
			case <-stopped:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	return func() {
		close(stopped)
		if !cancel() {
			<-finished
		}
	}
}

func (db *DB) failure(kind mapping.ErrorType, message string) error {
	switch kind {
	case mapping.ErrorTypeFatal, mapping.ErrorTypeInternal:
		db.broken.Store(true)
	case mapping.ErrorTypeOutOfMemory:
		return fmt.Errorf("%w: %.200s", ErrOutOfMemory, message)
	}
	return errors.New(message)
}

// Text returns an SQL constant for any UTF-8 text. It is spelled in hexadecimal, so no text can become syntax.
func Text(text string) string { return "decode(from_hex('" + hex.EncodeToString([]byte(text)) + "'))" }
