package brokertest

import (
	"crypto/rand"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/kafkaconn"
	"github.com/alogd/alogd/internal/testserver"
	"github.com/alogd/alogd/internal/tlsconf"
)

// NewTopic returns the address of a topic that does not exist yet.
func NewTopic(brokers string) *url.URL {
	return &url.URL{Scheme: "kafka", Host: brokers, Path: "/test-" + rand.Text()}
}

// Kcat runs that independent Kafka client on a topic, and returns what it prints.
func Kcat(t testing.TB, topic *url.URL, input string, args ...string) string {
	t.Helper()
	args = append([]string{"-q", "-b", topic.Host, "-t", topic.Path[1:]}, args...)
	command := exec.CommandContext(t.Context(), testserver.Program(t, "kcat"), args...)
	var complaints strings.Builder
	command.Stdin, command.Stderr = strings.NewReader(input), &complaints
	output, err := command.Output()
	require.NoError(t, err, complaints.String())
	return string(output)
}

// KafkaLogin is one way to connect to a broker.
type KafkaLogin struct {
	Name, Addr string
	Options    kafkaconn.Options
	// Fix is part of the error that it must give. It is empty for a login that works.
	Fix string
}

// KafkaLogins returns right and wrong ways to use each of a broker's listeners.
func KafkaLogins(server *testserver.KafkaServer) []KafkaLogin {
	secure := server.Secure()
	trust := &tlsconf.Options{CA: secure.Certs.CAFile}
	mutual := &tlsconf.Options{CA: secure.Certs.CAFile, Cert: secure.Certs.ClientCertFile, Key: secure.Certs.ClientKeyFile}
	with := func(tls *tlsconf.Options, sasl, password string) kafkaconn.Options {
		options := kafkaconn.DefaultOptions()
		options.TLS, options.Partitions = tls, 1
		if sasl != "" {
			options.SASL, options.User, options.Password = sasl, secure.User, password
		}
		return options
	}
	return []KafkaLogin{
		{"TLS", secure.TLSAddr, with(trust, "", ""), ""},
		{"client certificate", secure.TLSAddr, with(mutual, "", ""), ""},
		{"PLAIN over TLS", secure.SASLTLSAddr, with(trust, "plain", secure.Password), ""},
		{"SCRAM-SHA-256", secure.SASLAddr, with(nil, "SCRAM-SHA-256", secure.Password), ""},
		{"SCRAM-SHA-512 over TLS", secure.SASLTLSAddr, with(trust, "scram-sha-512", secure.Password), ""},
		{"wrong PLAIN password", secure.SASLAddr, with(nil, "plain", "wrong-secret"), "check user, password and sasl"},
		{"wrong SCRAM password", secure.SASLAddr, with(nil, "scram-sha-512", "wrong-secret"), "check user, password and sasl"},
		{"no password", secure.SASLAddr, with(nil, "", ""), "check that tls, user and password suit this port"},
		{"needless password", server.Addr, with(nil, "plain", "wrong-secret"), "this port takes no SASL"},
		{"no TLS", secure.TLSAddr, with(nil, "", ""), "check that tls, user and password suit this port"},
		{"needless TLS", server.Addr, with(trust, "", ""), "check that tls, user and password suit this port"},
		{"unknown CA", secure.TLSAddr, with(new(tlsconf.Options), "", ""), "check tls.ca"},
	}
}
