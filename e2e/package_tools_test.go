package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
)

// installedFolder is where `make servers` puts a package.
func installedFolder(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("ALOGD_TEST_SERVERS"), "/var/tmp/alogd-servers"), name)
}

func installedProgram(t testing.TB, name, program string) string {
	t.Helper()
	return testserver.Program(t, filepath.Join(installedFolder(name), program))
}

func repositoryPath(t testing.TB, name string) string {
	path, err := filepath.Abs(filepath.Join("..", name))
	require.NoError(t, err)
	return path
}

// mustExec runs a program other than alogd, and returns all that it printed.
func mustExec(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testserver.Program(t, program), args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}
