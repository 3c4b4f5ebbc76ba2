package testserver

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// process runs a server as a local program.
type process struct {
	dir          string
	command      []string
	env          []string
	unprivileged bool // the program refuses to run as root

	cmd    *exec.Cmd
	exited chan struct{}
}

func (p *process) start() error {
	output, err := os.OpenFile(p.outputPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer output.Close()

	cmd := exec.CommandContext(context.Background(), p.command[0], p.command[1:]...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), p.env...)
	cmd.Stdout, cmd.Stderr = output, output
	dismissGuard, err := startGuarded(cmd, p.unprivileged)
	if err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // a killed server has no exit status worth reporting
		dismissGuard()
	}()
	p.cmd, p.exited = cmd, exited
	return nil
}

func (p *process) stop(graceful bool) error {
	if graceful {
		if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return err
		}
		select {
		case <-p.exited:
			return nil
		case <-time.After(stopTimeout):
		}
	}
	if err := killGroup(p.cmd.Process); err != nil {
		return err
	}
	<-p.exited
	return nil
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

func (p *process) output() string {
	output, err := os.ReadFile(p.outputPath())
	if err != nil {
		return err.Error()
	}
	return string(output)
}

func (p *process) outputPath() string { return filepath.Join(p.dir, "output.log") }
