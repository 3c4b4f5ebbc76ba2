package testserver_test

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
)

func requireDown(t *testing.T, addr string) {
	t.Helper()
	_, err := net.Dial("tcp", addr)
	require.Error(t, err, "%s still accepts connections", addr)
}

func TestRedisComesBackWithItsData(t *testing.T) {
	server := testserver.Redis(t, testserver.Config("requirepass secret", "appendonly yes", "appendfsync always", "tls-auth-clients yes"))
	connect := func(options redis.Options) *redis.Client {
		client := redis.NewClient(&options)
		t.Cleanup(func() { client.Close() })
		return client
	}
	require.ErrorContains(t, connect(redis.Options{Addr: server.Addr}).Ping(t.Context()).Err(), "NOAUTH")

	for i, takeAway := range []func(){server.Stop, server.Kill} {
		require.NoError(t, connect(redis.Options{Addr: server.Addr, Password: "secret"}).RPush(t.Context(), "list", i).Err())
		takeAway()
		requireDown(t, server.Addr)
		server.Start()
	}

	overTLS := connect(redis.Options{Addr: server.TLSAddr, Password: "secret", TLSConfig: server.Certs.ClientConfig()})
	list, err := overTLS.LRange(t.Context(), "list", 0, -1).Result()
	require.NoError(t, err)
	assert.Equal(t, []string{"0", "1"}, list)
}

func TestKafkaComesBackWithItsDataOnEveryListener(t *testing.T) {
	server := testserver.Kafka(t, testserver.NoAutoCreateTopics())
	admin, err := kafka.Dial("tcp", server.Addr)
	require.NoError(t, err)
	defer admin.Close()
	_, err = admin.ReadPartitions("kept")
	require.ErrorIs(t, err, kafka.UnknownTopicOrPartition)
	require.NoError(t, admin.CreateTopics(kafka.TopicConfig{Topic: "kept", NumPartitions: 1, ReplicationFactor: 1}))
	writer := &kafka.Writer{Addr: kafka.TCP(server.Addr), Topic: "kept", RequiredAcks: kafka.RequireAll, BatchSize: 1}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NoError(c, writer.WriteMessages(t.Context(), kafka.Message{Value: []byte("hello")}))
	}, time.Minute, 100*time.Millisecond)
	require.NoError(t, writer.Close())

	server.Kill()
	requireDown(t, server.Addr)
	server.Start()

	secure := server.Secure()
	scram256, err := scram.Mechanism(scram.SHA256, secure.User, secure.Password)
	require.NoError(t, err)
	scram512, err := scram.Mechanism(scram.SHA512, secure.User, secure.Password)
	require.NoError(t, err)
	for name, listener := range map[string]struct {
		addr string
		tls  *tls.Config
		sasl sasl.Mechanism
	}{
		"plain":              {addr: server.Addr},
		"TLS":                {addr: secure.TLSAddr, tls: secure.Certs.ClientConfig()},
		"SASL PLAIN":         {addr: secure.SASLAddr, sasl: plain.Mechanism{Username: secure.User, Password: secure.Password}},
		"SCRAM-SHA-256":      {addr: secure.SASLAddr, sasl: scram256},
		"SCRAM-SHA-512, TLS": {addr: secure.SASLTLSAddr, tls: secure.Certs.ClientConfig(), sasl: scram512},
	} {
		t.Run(name, func(t *testing.T) {
			dialer := kafka.Dialer{Timeout: time.Minute, TLS: listener.tls, SASLMechanism: listener.sasl}
			conn, err := dialer.DialLeader(t.Context(), "tcp", listener.addr, "kept", 0)
			require.NoError(t, err)
			defer conn.Close()
			require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
			message, err := conn.ReadMessage(1 << 10)
			require.NoError(t, err)
			assert.Equal(t, "hello", string(message.Value))
		})
	}
}

func TestSharedOpenSearchComesBackForTheNextTest(t *testing.T) {
	t.Setenv("ALOGD_TEST_OPENSEARCH_URL", "")
	var servers testserver.Shared
	t.Cleanup(func() { assert.NoError(t, servers.Close()) })

	first := servers.OpenSearch(t)
	response, err := http.Post(first.URL+"/kept/_doc/1", "application/json", strings.NewReader(`{"word":"hello"}`))
	require.NoError(t, err)
	response.Body.Close()
	require.Equal(t, http.StatusCreated, response.StatusCode)
	first.Stop()
	requireDown(t, first.Addr)

	second := servers.OpenSearch(t)
	require.Equal(t, first.URL, second.URL)
	response, err = http.Get(second.URL + "/kept/_source/1")
	require.NoError(t, err)
	defer response.Body.Close()
	source, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.JSONEq(t, `{"word":"hello"}`, string(source))
}
