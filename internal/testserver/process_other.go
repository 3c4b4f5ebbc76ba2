//go:build !unix

package testserver

import (
	"fmt"
	"os"
	"os/exec"
)

func startGuarded(*exec.Cmd, bool) (dismiss func(), err error) {
	return nil, fmt.Errorf("local servers need Unix and are %w: start a Docker engine", errNotInstalled)
}

func killGroup(leader *os.Process) error { return leader.Kill() }
