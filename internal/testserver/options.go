package testserver

// Option changes how a server is started.
type Option func(*settings)

type settings struct {
	config []string
	heap   string
}

// Config adds lines in the server's own syntax, which win over the defaults:
// "maxmemory 2mb" for Redis, "message.max.bytes=65536" for Kafka,
// "cluster.max_shards_per_node=2" for OpenSearch.
func Config(lines ...string) Option {
	return func(s *settings) { s.config = append(s.config, lines...) }
}

// NoAutoCreateTopics makes Kafka refuse to create a topic merely because a client names it.
func NoAutoCreateTopics() Option {
	return Config("auto.create.topics.enable=false")
}

// Heap gives Kafka or OpenSearch a heap such as "2g" and the JVM's usual compiler and collector.
// Use it in benchmarks: without it the JVM is tuned to start quickly, not to run quickly.
func Heap(size string) Option {
	return func(s *settings) { s.heap = size }
}

func (s settings) jvmFlags() string {
	if s.heap == "" {
		return "-Xms768m -Xmx768m -XX:TieredStopAtLevel=1"
	}
	return "-Xms" + s.heap + " -Xmx" + s.heap
}
