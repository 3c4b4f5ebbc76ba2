package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/durable"
	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/internal/testserver"
)

// smallDisk mounts a tmpfs over the daemon's folder, in a namespace of its own.
// It returns the path by which the test reaches that folder.
func smallDisk(t *testing.T, d *daemon, size string) string {
	const mountAndHold = `mount -t tmpfs -o size="$1" tmpfs "$0" && echo mounted && exec cat`
	holder := exec.Command(testserver.Program(t, "unshare"), "--map-root-user", "--mount", "sh", "-c", mountAndHold, d.Dir, size)
	hold, err := holder.StdinPipe()
	require.NoError(t, err)
	if line := startAndReadLine(t, holder); line != "mounted\n" {
		t.Skip("needs unprivileged user namespaces")
	}
	t.Cleanup(func() { hold.Close(); _ = holder.Wait() })
	pid := strconv.Itoa(holder.Process.Pid)
	inside := filepath.Join("/proc", pid, "root", d.Dir)
	d.Command = append([]string{"nsenter", "--target", pid, "--user", "--mount", "--preserve-credentials", "--wd=" + inside}, d.Command...)
	return inside
}

func startAndReadLine(t *testing.T, cmd *exec.Cmd) string {
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	line, _ := bufio.NewReader(output).ReadString('\n')
	return line
}

func waitReadiness(d *daemon, want int) {
	d.t.Helper()
	eventually(d.t, func(c *assert.CollectT) {
		status, _ := send(c, http.MethodGet, d.AdminURL+"/readyz", "")
		assert.Equal(c, want, status)
	})
}

// requireRefusalExplained checks that the 503s are counted, and that the operator is told their cause.
func requireRefusalExplained(d *daemon, cause string) {
	d.t.Helper()
	input := d.Ledger().Inputs[0]
	require.Positive(d.t, input.Refused["spool_full"])
	require.Regexp(d.t, cause, input.LastError)
}

func TestFaultFullDiskThenFreed(t *testing.T) {
	for name, test := range map[string]struct {
		floor, left int64
		cause       string
	}{
		"down to the floor": {16 << 20, 12 << 20, "spool.min_free_disk"},
		"to the last byte":  {0, 0, "no space left on device|must stay free"},
	} {
		t.Run(name, func(t *testing.T) {
			alogd := storeAndFile(t, fmt.Sprint("min_free_disk: ", test.floor))
			dir := smallDisk(t, alogd, "64m")
			alogd.Start()
			beacons, filler := newNumbered(t, alogd), filepath.Join(dir, "filler")
			for _, restart := range []bool{false, true} {
				beacons.sendThrough(2000, func() {
					_ = os.WriteFile(filler, make([]byte, durable.FreeSpace(dir)-test.left), 0o600) // alogd may take the last bytes
					beacons.sendUntilRefused()
					requireRefusalExplained(alogd, test.cause)
					if restart {
						killAndStart(alogd)()
					}
					require.NoError(t, os.Remove(filler))
				})
			}
			waitReadiness(alogd, http.StatusOK)
			beacons.requireEachOnceInStoreAndFile(dir)
		})
	}
}

func chmodFolders(t *testing.T, root string, mode fs.FileMode) {
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			return os.Chmod(path, mode)
		}
		return err
	}))
}

func TestFaultReadOnlyFolder(t *testing.T) {
	alogd := storeAndFile(t, "max_size: 2MiB")
	if os.Geteuid() == 0 { // without its capabilities, root heeds permissions too
		alogd.Command = append([]string{testserver.Program(t, "setpriv"), "--inh-caps=-all", "--bounding-set=-all"}, alogd.Command...)
	}
	chmodFolders(t, alogd.Dir, 0o500)
	first := exec.CommandContext(t.Context(), alogd.Command[0], alogd.Command[1:]...)
	first.Dir = alogd.Dir
	complaint, err := first.CombinedOutput()
	chmodFolders(t, alogd.Dir, 0o700)
	require.Error(t, err)
	require.Regexp(t, "data.*permission denied", string(complaint))

	alogd.Start()
	beacons := newNumbered(t, alogd)
	beacons.sendThrough(4000, func() {
		chmodFolders(t, alogd.Dir, 0o500)
		defer chmodFolders(t, alogd.Dir, 0o700)
		beacons.sendUntilRefused()
		requireRefusalExplained(alogd, "permission denied")
	})
	beacons.requireEachOnceInStoreAndFile(alogd.Dir)
}

func TestFaultFailingSync(t *testing.T) {
	alogd := storeAndFile(t, "")
	alogd.Start()
	beacons := newNumbered(t, alogd)
	beacons.sendThrough(20_000, func() {
		defer testserver.SpoilSyncs(t, alogd.PID(), "error=EIO")()
		status, _ := send(t, http.MethodPost, alogd.URL+"/t.gif", fmt.Sprint("t=pageview&n=", beacons.next.Add(1)))
		require.Equal(t, http.StatusServiceUnavailable, status, "a sender that retries is acknowledged only after the sync")
		beacons.sendUntilRefused()
		requireRefusalExplained(alogd, "input/output error")
		waitReadiness(alogd, http.StatusServiceUnavailable)
		waitOutput(alogd, "file", isFailing)
	})
	beacons.requireEachOnceInStoreAndFile(alogd.Dir)
}

// The spool's own tests damage a record at every offset. This shows what an operator sees.
func TestFaultDamagedSpool(t *testing.T) {
	alogd := start(t, t.TempDir(), "serve", "--to", "file:out/events.json")
	obstacle := writeFile(t, alogd.Dir, "out", "")
	beacons := newNumbered(t, alogd)
	beacons.send(1000)
	alogd.Kill()

	segments, err := filepath.Glob(filepath.Join(alogd.Dir, "data/outputs/file/spool/*.v1"))
	require.NoError(t, err)
	require.Len(t, segments, 1)
	content, err := os.ReadFile(segments[0])
	require.NoError(t, err)
	content[beacons.random.IntN(len(content)/2)] ^= 1 << beacons.random.IntN(8)
	content = content[:len(content)-1-beacons.random.IntN(100)]
	if len(content)%4096 == 0 { // which would pass for an append that never returned
		content = content[:len(content)-1]
	}
	require.NoError(t, errors.Join(os.WriteFile(segments[0], content, 0o600), os.Remove(obstacle)))

	alogd.Start()
	output := alogd.WaitDrained().Outputs[0]
	assert.EqualValues(t, beacons.count(), output.Received)
	assert.EqualValues(t, 2, output.Dead)
	stored := numbersInFile(t, filepath.Join(obstacle, "events.json"))()
	assert.Len(t, stored, beacons.count()-2)
	assert.Subset(t, beacons.acknowledged, stored)
	kept, err := os.ReadFile(segments[0] + ".damaged")
	require.NoError(t, err)
	assert.True(t, slices.Equal(content, kept))
}

func TestFaultFullSpoolRefusesAndDropsNothing(t *testing.T) {
	alogd := storeAndFile(t, "max_size: 1MiB")
	obstacle := filepath.Join(alogd.Dir, "events.json")
	require.NoError(t, os.Mkdir(obstacle, 0o700))
	alogd.Start()
	beacons := newNumbered(t, alogd)
	beacons.send(500)
	waitOutput(alogd, "store", func(o pipeline.OutputLedger) bool { return o.Delivered >= 500 })
	beacons.sendUntilRefused()
	requireRefusalExplained(alogd, "spool.max_size")
	waitReadiness(alogd, http.StatusServiceUnavailable)
	killAndStart(alogd)()
	require.NoError(t, os.Remove(obstacle))
	beacons.send(500)
	waitReadiness(alogd, http.StatusOK)
	beacons.requireEachOnceInStoreAndFile(alogd.Dir)
}
