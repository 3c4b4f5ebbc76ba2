package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestImportDrawsAProgressBarOnATerminal(t *testing.T) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	defer screen.Close()
	require.NoError(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)

	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), binary(t), "import", writeFile(t, dir, "access.log", combinedLog(3)), "--to", "file:out.json")
	cmd.Dir, cmd.Stderr = dir, terminal
	require.NoError(t, cmd.Start())
	require.NoError(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // it ends with EIO
	require.NoError(t, cmd.Wait())

	assert.Regexp(t, `^\[[= ]{20}\] +\d+%  \d lines`, string(shown))
	assert.Contains(t, string(shown), "\r\x1b[Kfile: 3 imported, 0 duplicate, 0 rejected")
}
