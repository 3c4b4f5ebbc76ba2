package testserver

import (
	"os"
	"strconv"
	"strings"
	"testing"
)

// SearchCluster starts one OpenSearch node for each option. Each has joined the first, its manager, by the time
// it reports its health. They are always local programs, since they meet on loopback.
func SearchCluster(t testing.TB, nodes ...Option) []*SearchServer {
	t.Helper()
	if dockerAnswers() {
		t.Skip("needs the servers as local programs: run `make servers` and set ALOGD_TEST_DOCKER=0")
	}
	discovery := "zen"
	if product := os.Getenv("ALOGD_TEST_SEARCH"); strings.HasPrefix(product, "elasticsearch") && product != "elasticsearch-7" {
		discovery = "multi-node"
	}
	managerPort := FreePort(t)
	var servers []*SearchServer
	for i, option := range nodes {
		config := []string{"discovery.type=" + discovery, "node.name=node-" + strconv.Itoa(i), "discovery.seed_hosts=" + loopback(managerPort)}
		if i == 0 {
			config = append(config, "cluster.initial_master_nodes=node-0", "transport.port="+strconv.Itoa(managerPort))
		}
		servers = append(servers, OpenSearch(t, Config(config...), option))
	}
	return servers
}
