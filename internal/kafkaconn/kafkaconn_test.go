package kafkaconn_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/brokertest"
	"github.com/alogd/alogd/internal/kafkaconn"
)

func TestAddressNamesBrokersAndTopic(t *testing.T) {
	for address, brokers := range map[string][]string{
		"kafka://a:9093,b:9094/web.hits": {"a:9093", "b:9094"},
		"kafka://a,b:9094/web.hits":      {"a:9092", "b:9094"},
		"kafka://[::1]/web.hits":         {"[::1]:9092"},
		"kafka://u:p@a:1,b:2/web.hits":   {"a:1", "b:2"},
	} {
		client, err := kafkaconn.New(brokertest.URL(t, address), kafkaconn.DefaultOptions(), brokertest.Quiet())
		require.NoError(t, err)
		assert.Equal(t, brokers, client.Brokers)
		assert.Equal(t, "web.hits", client.Topic)
	}
}

func TestMistakesAreNamedWithoutThePassword(t *testing.T) {
	for _, test := range []struct{ address, sasl, want string }{
		{"kafka://a:9092", "plain", "kafka://host:9092/topic"},
		{"kafka://a:9092/a/b", "plain", `"a/b" is not a Kafka topic`},
		{"kafka:///topic", "plain", "not a list of Kafka brokers"},
		{"kafka://a,,b/topic", "plain", "not a list of Kafka brokers"},
		{"kafka://u:secret@a/topic", "gssapi", "use plain, scram-sha-256 or scram-sha-512"},
		{"kafka://:secret@a/topic", "plain", "both user and password"},
		{"kafka://u:secret%0A@a/topic", "scram-sha-256", "SCRAM forbids"},
	} {
		options := kafkaconn.DefaultOptions()
		options.SASL = test.sasl
		_, err := kafkaconn.New(brokertest.URL(t, test.address), options, brokertest.Quiet())
		require.ErrorContains(t, err, test.want)
		assert.NotContains(t, err.Error(), "secret")
	}
}
