package testserver

import (
	"context"
	"io"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

// containerConfigDir is where a container finds a copy of the files in its instance's folder.
const containerConfigDir = "/etc/alogd-test"

// dockerAnswers reports whether servers run in containers. With no socket it returns at once.
func dockerAnswers() bool {
	if os.Getenv("ALOGD_TEST_DOCKER") == "0" {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	// Unlike the provider, the client takes a context, so a stuck engine cannot hang the tests.
	engine, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err != nil {
		return false
	}
	defer engine.Close()
	_, err = engine.Ping(ctx, client.PingOptions{})
	return err == nil
}

// dockerContainer runs a server through testcontainers, whose reaper removes it if the tests die.
type dockerContainer struct {
	container *testcontainers.DockerContainer
}

// useContainer creates the instance's container. Each port is published on loopback under its own
// number, because one that Docker chose would change at every restart.
func (in *instance) useContainer(image string, ports []int, options ...testcontainers.ContainerCustomizer) error {
	entries, err := os.ReadDir(in.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		options = append(options, testcontainers.WithFiles(testcontainers.ContainerFile{
			HostFilePath:      filepath.Join(in.dir, entry.Name()),
			ContainerFilePath: path.Join(containerConfigDir, entry.Name()),
			FileMode:          0o644,
		}))
	}
	bindings := network.PortMap{}
	for _, port := range ports {
		number := strconv.Itoa(port)
		bindings[network.MustParsePort(number+"/tcp")] = []network.PortBinding{{HostIP: netip.MustParseAddr("127.0.0.1"), HostPort: number}}
		options = append(options, testcontainers.WithExposedPorts(number+"/tcp"))
	}
	options = append(options,
		testcontainers.WithHostConfigModifier(func(host *container.HostConfig) { host.PortBindings = bindings }),
		testcontainers.WithNoStart(),
	)

	created, err := testcontainers.Run(context.Background(), image, options...)
	// Run can return both a container and an error, and a nil container may be terminated.
	in.cleanups = append(in.cleanups, func() error { return testcontainers.TerminateContainer(created) })
	if err == nil {
		in.runner = dockerContainer{created}
	}
	return err
}

func (c dockerContainer) start() error { return c.container.Start(context.Background()) }

func (c dockerContainer) stop(graceful bool) error {
	var patience time.Duration
	if graceful {
		patience = stopTimeout
	}
	return c.container.Stop(context.Background(), &patience)
}

func (c dockerContainer) running() bool {
	state, err := c.container.State(context.Background())
	return err == nil && state.Running
}

func (c dockerContainer) output() string {
	logs, err := c.container.Logs(context.Background())
	if err != nil {
		return err.Error()
	}
	defer logs.Close()
	output, _ := io.ReadAll(logs) // a part is better than nothing
	return string(output)
}
