// Command start runs Kafka or OpenSearch until it is interrupted, so that repeated test runs need
// not wait for a JVM:
//
//	go run ./internal/testserver/start [-heap 2g] kafka|opensearch
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alogd/alogd/internal/testserver"
)

func main() {
	heap := flag.String("heap", "", "heap size for measuring, such as 2g (default: small, and tuned to start quickly)")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := testserver.Serve(ctx, flag.Arg(0), os.Stdout, testserver.Heap(*heap))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
