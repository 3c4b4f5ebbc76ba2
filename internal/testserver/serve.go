package testserver

import (
	"context"
	"fmt"
	"io"
)

// Serve runs "kafka" or "opensearch" until ctx ends. Once the server is ready, it prints the shell
// line that makes Shared use it.
func Serve(ctx context.Context, name string, out io.Writer, options ...Option) error {
	switch name {
	case "kafka":
		return serve(ctx, name, setUpKafka, options, func(k KafkaServer) {
			fmt.Fprintln(out, "export ALOGD_TEST_KAFKA_ADDR="+k.Addr)
		})
	case "opensearch":
		return serve(ctx, name, setUpSearch, options, func(s SearchServer) {
			fmt.Fprintln(out, "export ALOGD_TEST_OPENSEARCH_URL="+s.URL)
		})
	}
	return fmt.Errorf("unknown server %q: name kafka or opensearch", name)
}

func serve[T any](ctx context.Context, name string, prepare setUp[T], options []Option, announce func(T)) error {
	server, in, err := launch(name, prepare, options)
	if err != nil {
		return err
	}
	announce(server)
	<-ctx.Done()
	return in.remove()
}
