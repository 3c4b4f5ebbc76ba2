package testserver

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Program returns the path of a local program such as kcat or wrk, or skips the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := findProgram(name)
	check(t, err)
	return path
}

// findProgram returns the first of the names that is installed.
func findProgram(names ...string) (string, error) {
	for _, name := range names {
		// Debian keeps nginx, rsyslogd and logrotate off an ordinary user's PATH.
		for _, candidate := range []string{name, "/usr/sbin/" + name} {
			if path, err := exec.LookPath(candidate); err == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("%s is %w: run `make servers`", names[0], errNotInstalled)
}

// findJavaServer returns the folder in which `make servers` put a server, and the JDK beside it.
func findJavaServer(name string) (dir, javaHome string, err error) {
	root := cmp.Or(os.Getenv("ALOGD_TEST_SERVERS"), "/var/tmp/alogd-servers")
	if _, err := os.Stat(filepath.Join(root, name, ".installed")); err != nil {
		return "", "", fmt.Errorf("%s is %w: run `make servers` or start a Docker engine", name, errNotInstalled)
	}
	return filepath.Join(root, name), filepath.Join(root, "jdk", "lib", "jvm"), nil
}
