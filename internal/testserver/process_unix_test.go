//go:build unix

package testserver_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
)

// nginx makes the hard case: its workers outlive a killed master.
func TestServerDiesWithTheTestProcess(t *testing.T) {
	const childVariable = "ALOGD_TEST_DOOMED_CHILD"
	if os.Getenv(childVariable) != "" {
		server := testserver.Nginx(t, "events {} http { access_log off; server { listen {{addr}}; } }")
		fmt.Println(server.Addr, server.Dir)
		require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	testserver.Program(t, "nginx")

	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childVariable+"=1")
	output, err := child.Output()
	require.EqualError(t, err, "signal: killed", "%s", output)
	addr, dir, _ := strings.Cut(strings.TrimSpace(string(output)), " ")
	require.NotEmpty(t, dir)

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := net.Dial("tcp", addr)
		assert.ErrorIs(c, err, syscall.ECONNREFUSED)
		assert.NoDirExists(c, dir)
	}, 30*time.Second, 20*time.Millisecond)
}
