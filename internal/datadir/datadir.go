// Package datadir guards a data folder: its lock, its key and its control socket.
package datadir

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"

	"github.com/alogd/alogd/internal/durable"
)

// ErrHeld is the cause when another process has the folder.
var ErrHeld = errors.New("in use by another alogd")

// Folder is a data folder that this process alone may change.
type Folder struct {
	Path string
	lock *flock.Flock
}

// runFolder is closed to other users even if the data folder is not, which makes the socket the owner's only.
func runFolder(path string) string { return filepath.Join(path, "run") }

// Lock makes the folder if need be, and takes it. The system frees it when the process ends, however it ends.
func Lock(path string) (*Folder, error) {
	if err := durable.MkdirAll(runFolder(path), 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder: %w; choose another with --data", err)
	}
	lock := flock.New(filepath.Join(runFolder(path), "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder %s: %w", path, err)
	}
	if !locked {
		return nil, fmt.Errorf("the data folder %s is locked, %w: stop that one, or choose another folder with --data", path, ErrHeld)
	}
	return &Folder{Path: path, lock: lock}, nil
}

// Close frees the folder.
func (f *Folder) Close() error { return f.lock.Close() }

// Listen opens the folder's control socket.
func (f *Folder) Listen(ctx context.Context) (net.Listener, error) {
	return atSocket(f.Path, func(socket string) (net.Listener, error) {
		if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
		if unix, ok := listener.(*net.UnixListener); ok {
			unix.SetUnlinkOnClose(false) // by then its name may mean another place
			_ = os.Chmod(socket, 0o600)  // the folder around it is the real guard
		}
		return listener, err
	})
}

// Dial connects to whoever holds the folder at path.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	return atSocket(path, func(socket string) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", socket) })
}

// atSocket calls use with the socket's name. A name may have about 100 bytes, so on Linux it goes through an open folder.
func atSocket[T any](path string, use func(socket string) (T, error)) (none T, err error) {
	const name = "control.sock"
	socket := filepath.Join(runFolder(path), name)
	if len(socket) < 100 || runtime.GOOS != "linux" {
		return use(socket)
	}
	folder, err := os.Open(runFolder(path))
	if err != nil {
		return none, err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), name))
}

// Key returns the secret in the folder's key file, and makes one at first use. It needs no hold on the folder.
func Key(path string) ([]byte, error) {
	if err := durable.MkdirAll(runFolder(path), 0o700); err != nil {
		return nil, err
	}
	// Processes that start together must not each make their own.
	lock := flock.New(filepath.Join(runFolder(path), "key.lock"))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	file := filepath.Join(path, "key")
	key, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		key = []byte(rand.Text() + rand.Text() + "\n")
		err = durable.WriteFile(file, key)
	}
	if key = bytes.TrimSpace(bytes.TrimPrefix(key, []byte("\ufeff"))); err == nil && len(key) == 0 {
		err = fmt.Errorf("%s is empty: restore it, or delete it to have a new key made", file)
	}
	return key, err
}
