package testserver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/testcontainers/testcontainers-go"
)

// SearchServer is a running OpenSearch or Elasticsearch node, without TLS or passwords.
type SearchServer struct {
	Server
	// URL is http://host:port.
	URL string
}

// OpenSearch starts a node for this test alone, which takes many seconds; see also Shared.
// ALOGD_TEST_SEARCH chooses another product or version, such as elasticsearch-8.
func OpenSearch(t testing.TB, options ...Option) *SearchServer {
	t.Helper()
	server, in := launchFor(t, "search", setUpSearch, options)
	server.t, server.instance = t, in
	return &server
}

// searchProduct is what differs between the servers that speak Elasticsearch's API.
type searchProduct struct {
	image     string
	program   string
	envPrefix string
	config    map[string]string // settings that only this product has
	imageEnv  map[string]string
}

func findSearchProduct(name string) (searchProduct, error) {
	opensearch := func(version string) searchProduct {
		return searchProduct{
			image: "opensearchproject/opensearch:" + version, program: "opensearch", envPrefix: "OPENSEARCH",
			imageEnv: map[string]string{"DISABLE_SECURITY_PLUGIN": "true", "DISABLE_INSTALL_DEMO_CONFIG": "true"},
		}
	}
	elasticsearch := func(version string) searchProduct {
		return searchProduct{
			image: "elasticsearch:" + version, program: "elasticsearch", envPrefix: "ES",
			config: map[string]string{"xpack.security.enabled": "false"},
		}
	}
	products := map[string]searchProduct{
		"opensearch-2":    opensearch("2.19.1"),
		"opensearch-3":    opensearch("3.5.0"),
		"elasticsearch-7": elasticsearch("7.17.28"),
		"elasticsearch-8": elasticsearch("8.19.4"),
		"elasticsearch-9": elasticsearch("9.1.4"),
	}
	product, ok := products[name]
	if !ok {
		return product, fmt.Errorf("ALOGD_TEST_SEARCH is %q: choose from %v", name, slices.Sorted(maps.Keys(products)))
	}
	return product, nil
}

func setUpSearch(in *instance, chosen settings) (server SearchServer, err error) {
	in.name = cmp.Or(os.Getenv("ALOGD_TEST_SEARCH"), "opensearch-3")
	product, err := findSearchProduct(in.name)
	if err != nil {
		return server, err
	}
	ports, err := in.reservePorts(2)
	if err != nil {
		return server, err
	}
	server.Addr = loopback(ports[0])
	server.URL = "http://" + server.Addr
	in.ready = func(ctx context.Context) error { return pingSearch(ctx, server.URL) }

	config := map[string]string{
		"discovery.type": "single-node",
		"http.port":      strconv.Itoa(ports[0]),
		"transport.port": strconv.Itoa(ports[1]),
		// A developer's nearly full disk must not make indices read-only.
		"cluster.routing.allocation.disk.threshold_enabled": "false",
	}
	maps.Copy(config, product.config)
	for _, line := range chosen.config {
		key, value, _ := strings.Cut(line, "=")
		config[key] = value
	}
	if dockerAnswers() {
		// The images read settings from the environment.
		config[product.envPrefix+"_JAVA_OPTS"] = chosen.jvmFlags()
		return server, in.useContainer(product.image, ports[:1], testcontainers.WithEnv(product.imageEnv), testcontainers.WithEnv(config))
	}
	return server, in.useLocalSearch(product, config, chosen.jvmFlags())
}

func (in *instance) useLocalSearch(product searchProduct, config map[string]string, jvmFlags string) error {
	installed, javaHome, err := findJavaServer(in.name)
	if err != nil {
		return err
	}
	home, configDir := filepath.Join(installed, "home"), filepath.Join(in.dir, "config")
	if err := copySearchConfig(filepath.Join(home, "config"), configDir); err != nil {
		return err
	}
	// Elasticsearch refuses a temporary folder that holds its configuration.
	tempDir := filepath.Join(in.dir, "tmp")
	if err := os.Mkdir(tempDir, 0o755); err != nil {
		return err
	}
	config["network.host"] = "127.0.0.1"
	config["path.data"], config["path.logs"] = filepath.Join(in.dir, "data"), filepath.Join(in.dir, "logs")
	command := []string{filepath.Join(home, "bin", product.program)}
	for key, value := range config {
		command = append(command, "-E"+key+"="+value)
	}
	in.runner = &process{dir: in.dir, command: command, unprivileged: true, env: []string{
		product.envPrefix + "_JAVA_HOME=" + javaHome,
		product.envPrefix + "_JAVA_OPTS=" + jvmFlags,
		product.envPrefix + "_PATH_CONF=" + configDir,
		product.envPrefix + "_TMPDIR=" + tempDir,
		"CLI_JAVA_OPTS=-Djava.io.tmpdir=" + tempDir, // Elasticsearch's launcher is a JVM of its own
	}}
	return nil
}

// copySearchConfig leaves out the garbage collector's log, which would be written into the installation.
func copySearchConfig(from, to string) error {
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	path := filepath.Join(to, "jvm.options")
	flags, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, regexp.MustCompile(`(?m)^.*-Xlog:gc.*$`).ReplaceAll(flags, nil), 0o644)
}

// pingSearch succeeds once every primary shard can be written.
func pingSearch(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/_cluster/health?wait_for_status=yellow&wait_for_no_initializing_shards=true&timeout=2s", nil)
	if err != nil {
		return err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("cluster health: %s", response.Status)
	}
	return nil
}
