package testserver

import (
	"bufio"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// SpoilSyncs gives every sync of a process a fault in strace's notation, such as error=EIO, until repair is called.
func SpoilSyncs(t testing.TB, pid int, fault string) (repair func()) {
	t.Helper()
	strace := exec.CommandContext(t.Context(), Program(t, "strace"), "--follow-forks", "--output", os.DevNull,
		"--trace", "fsync,fdatasync", "--inject", "fsync,fdatasync:"+fault, "--attach", strconv.Itoa(pid))
	output, err := strace.StderrPipe()
	check(t, err)
	check(t, strace.Start())
	if line, _ := bufio.NewReader(output).ReadString('\n'); !slices.Contains(strings.Fields(line), "attached") {
		t.Skip("needs the right to trace a process")
	}
	return func() {
		_ = strace.Process.Signal(os.Interrupt) // it has ended already if the process has
		_ = strace.Wait()
	}
}
