package testserver

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
)

// Shared lets all tests of a package use one Kafka and one OpenSearch, each started on first use:
//
//	var servers testserver.Shared
//
//	func TestMain(m *testing.M) { servers.Main(m) }
//
// Tests keep apart by topic and index name. One that is not parallel may stop a shared server; the
// next test to ask for it finds it running again.
type Shared struct {
	// KafkaOptions and SearchOptions apply when the server is first started.
	KafkaOptions, SearchOptions []Option

	kafka  lazyServer[KafkaServer]
	search lazyServer[SearchServer]
}

// Main runs the tests, removes the servers and exits.
func (s *Shared) Main(m *testing.M) {
	code := m.Run()
	if err := s.Close(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// Close removes the servers, for a TestMain that has more to do than Main does.
func (s *Shared) Close() error {
	return errors.Join(s.kafka.remove(), s.search.remove())
}

// Kafka returns the package's broker, or the running one that ALOGD_TEST_KAFKA_ADDR names.
func (s *Shared) Kafka(t testing.TB) *KafkaServer {
	t.Helper()
	if addr := os.Getenv("ALOGD_TEST_KAFKA_ADDR"); addr != "" {
		return &KafkaServer{Server: Server{Addr: addr, t: t}}
	}
	server, in, err := s.kafka.get("kafka", setUpKafka, s.KafkaOptions)
	check(t, err)
	server.t, server.instance = t, in
	return &server
}

// OpenSearch returns the package's node, or the running one that ALOGD_TEST_OPENSEARCH_URL names.
func (s *Shared) OpenSearch(t testing.TB) *SearchServer {
	t.Helper()
	if url := strings.TrimSuffix(os.Getenv("ALOGD_TEST_OPENSEARCH_URL"), "/"); url != "" {
		return &SearchServer{Server: Server{Addr: strings.TrimPrefix(url, "http://"), t: t}, URL: url}
	}
	server, in, err := s.search.get("search", setUpSearch, s.SearchOptions)
	check(t, err)
	server.t, server.instance = t, in
	return &server
}

// lazyServer remembers a failed launch too, so that each later test does not wait for it again.
type lazyServer[T any] struct {
	mu       sync.Mutex
	server   T
	instance *instance
	err      error
}

func (l *lazyServer[T]) get(name string, prepare setUp[T], options []Option) (T, *instance, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.err != nil:
	case l.instance == nil:
		l.server, l.instance, l.err = launch(name, prepare, options)
	default:
		l.err = l.instance.start()
	}
	return l.server, l.instance, l.err
}

func (l *lazyServer[T]) remove() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.instance == nil {
		return nil
	}
	return l.instance.remove()
}
