//go:build unix

package testserver

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

// nobody is the user and group id under which a server that refuses root runs.
const nobody = 65534

// guardScript waits on a pipe from the test process. If the pipe closes without a line, that
// process died without cleaning up (a panic, a time-out, Ctrl-C), and the guard does it instead.
const guardScript = `read -r line || { kill -s KILL -- "-$1"; rm -rf -- "$2"; }`

// startGuarded starts cmd in a process group of its own, which is killed, and cmd.Dir removed, if
// this process ends before dismiss is called.
func startGuarded(cmd *exec.Cmd, unprivileged bool) (dismiss func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if unprivileged && os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := giveToNobody(cmd.Dir); err != nil {
			return nil, err
		}
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	guard := exec.CommandContext(context.Background(), "sh", "-c", guardScript, "guard", strconv.Itoa(cmd.Process.Pid), cmd.Dir)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of Ctrl-C's reach
	pipe, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		return nil, errors.Join(err, killGroup(cmd.Process), cmd.Wait())
	}
	return func() {
		_, _ = pipe.Write([]byte("\n"))
		_ = guard.Wait()
	}, nil
}

func giveToNobody(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, nobody, nobody)
	})
}

func killGroup(leader *os.Process) error {
	if err := syscall.Kill(-leader.Pid, syscall.SIGKILL); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}
