// Package testserver runs the real servers that tests need: in containers where a Docker engine
// answers, else as the local programs that `make servers` installs. With neither the test is
// skipped, or fails when ALOGD_TEST_REQUIRE_SERVERS=1.
//
// Every server listens on loopback, is removed when its test ends, and dies with the test process.
package testserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
	"time"
)

const (
	startTimeout = 4 * time.Minute // a JVM on two busy cores
	stopTimeout  = time.Minute
)

// errNotInstalled marks the errors that skip a test instead of failing it.
var errNotInstalled = errors.New("not installed")

// Server controls one server. Its methods fail the test on error, so call them from the test's goroutine.
type Server struct {
	// Addr is the plain, unauthenticated host:port. It stays the same across restarts.
	Addr string

	t        testing.TB
	instance *instance // nil for a server that was started outside the tests
}

// Stop shuts the server down gracefully and keeps its data.
func (s *Server) Stop() {
	s.t.Helper()
	check(s.t, s.own().stop(true))
}

// Kill ends the server as SIGKILL does and keeps what it had written.
func (s *Server) Kill() {
	s.t.Helper()
	check(s.t, s.own().stop(false))
}

// Start brings a stopped server back, on the same ports and data, and waits until it is ready.
func (s *Server) Start() {
	s.t.Helper()
	check(s.t, s.own().start())
}

// PID identifies the running server's main process, for reading its CPU time. It skips the test
// when the server is not a local program.
func (s *Server) PID() int {
	s.t.Helper()
	local, ok := s.own().runner.(*process)
	if !ok {
		s.t.Skip("needs the server as a local program: run `make servers` and set ALOGD_TEST_DOCKER=0")
	}
	return local.cmd.Process.Pid
}

func (s *Server) own() *instance {
	s.t.Helper()
	if s.instance == nil {
		s.t.Skipf("needs a server of its own, not the running one at %s", s.Addr)
	}
	return s.instance
}

// runner is one way to run a server: a local process or a container.
type runner interface {
	start() error
	stop(graceful bool) error
	running() bool
	output() string
}

// instance is a server apart from any one test.
type instance struct {
	name     string
	dir      string // scratch folder for configuration and data
	runner   runner
	ready    func(context.Context) error
	cleanups []func() error
}

// setUp prepares an instance of one kind of server without starting it.
type setUp[T any] func(*instance, settings) (T, error)

// launch sets a server up and starts it. The caller removes the instance.
func launch[T any](name string, prepare setUp[T], options []Option) (server T, in *instance, err error) {
	var chosen settings
	for _, option := range options {
		option(&chosen)
	}
	// Not t.TempDir: a shared server outlives its first test, and other users must be able to enter.
	dir, err := os.MkdirTemp("", "alogd-"+name+"-")
	if err != nil {
		return server, nil, err
	}
	in = &instance{name: name, dir: dir}
	in.cleanups = append(in.cleanups, func() error { return os.RemoveAll(dir) })
	if server, err = prepare(in, chosen); err == nil {
		err = in.start()
	}
	if err != nil {
		return server, nil, errors.Join(err, in.remove())
	}
	return server, in, nil
}

// launchFor starts a server that lives as long as the test.
func launchFor[T any](t testing.TB, name string, prepare setUp[T], options []Option) (T, *instance) {
	t.Helper()
	server, in, err := launch(name, prepare, options)
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the last output of %s:\n%s", name, in.lastOutput())
		}
		if err := in.remove(); err != nil {
			t.Errorf("remove %s: %v", name, err)
		}
	})
	return server, in
}

func (in *instance) start() error {
	if in.runner.running() {
		return nil
	}
	if err := in.runner.start(); err != nil {
		return fmt.Errorf("start %s: %w", in.name, err)
	}
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(20 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		err := in.ready(ctx)
		cancel()
		if err == nil {
			return nil
		}
		if !in.runner.running() || time.Now().After(deadline) {
			return fmt.Errorf("%s did not become ready: %w; its last output:\n%s", in.name, err, in.lastOutput())
		}
	}
}

func (in *instance) stop(graceful bool) error {
	if in.runner == nil || !in.runner.running() {
		return nil
	}
	if err := in.runner.stop(graceful); err != nil {
		return fmt.Errorf("stop %s: %w", in.name, err)
	}
	return nil
}

func (in *instance) remove() error {
	err := in.stop(false)
	for i := len(in.cleanups) - 1; i >= 0; i-- {
		err = errors.Join(err, in.cleanups[i]())
	}
	return err
}

func (in *instance) lastOutput() string {
	const limit = 4 << 10
	output := in.runner.output()
	return output[max(0, len(output)-limit):]
}

// reservePorts finds n ports that stay this instance's own until it is removed.
func (in *instance) reservePorts(n int) ([]int, error) {
	ports := make([]int, n)
	for i := range ports {
		var reservation io.Closer
		var err error
		if ports[i], reservation, err = reservePort(); err != nil {
			return nil, err
		}
		in.cleanups = append(in.cleanups, reservation.Close)
	}
	return ports, nil
}

// check ends the test on an error: with a skip if only a program is missing, else with a failure.
func check(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, errNotInstalled) && os.Getenv("ALOGD_TEST_REQUIRE_SERVERS") != "1" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}
