package testserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/testcontainers/testcontainers-go"
)

const kafkaImage = "apache/kafka:4.1.0"

// KafkaServer is a running Apache Kafka: one KRaft node that is both broker and controller.
type KafkaServer struct {
	Server
	secure KafkaSecure
}

// KafkaSecure describes a broker's other listeners.
type KafkaSecure struct {
	TLSAddr     string // verifies a client certificate if one is given
	SASLAddr    string // PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512
	SASLTLSAddr string // the same over TLS
	User        string
	Password    string
	Certs       Certs
}

// Secure returns the broker's TLS and SASL listeners.
func (k *KafkaServer) Secure() KafkaSecure {
	k.t.Helper()
	k.own()
	return k.secure
}

// Kafka starts a broker for this test alone, which takes seconds; see also Shared.
func Kafka(t testing.TB, options ...Option) *KafkaServer {
	t.Helper()
	server, in := launchFor(t, "kafka", setUpKafka, options)
	server.t, server.instance = t, in
	return &server
}

func setUpKafka(in *instance, chosen settings) (server KafkaServer, err error) {
	ports, err := in.reservePorts(5)
	if err != nil {
		return server, err
	}
	server.Addr = loopback(ports[0])
	server.secure = KafkaSecure{
		TLSAddr: loopback(ports[1]), SASLAddr: loopback(ports[2]), SASLTLSAddr: loopback(ports[3]),
		User: "alogd", Password: "alogd-test-password",
	}
	if server.secure.Certs, err = writeKafkaKeystore(in.dir); err != nil {
		return server, err
	}
	in.ready = func(ctx context.Context) error { return pingKafka(ctx, server.Addr) }

	// writeFiles returns the command that starts the broker.
	writeFiles := func(bind, java, home, configDir, dataDir string) ([]string, error) {
		user, password := server.secure.User, server.secure.Password
		config := fmt.Sprintf(kafkaConfig, bind, ports[0], ports[1], ports[2], ports[3], ports[4], configDir, dataDir, user, password)
		config += strings.Join(chosen.config, "\n") + "\n"
		script := fmt.Sprintf(kafkaScript, java, chosen.jvmFlags(), home, configDir, dataDir, user, password)
		return []string{"sh", "-c", script}, os.WriteFile(filepath.Join(in.dir, "server.properties"), []byte(config), 0o644)
	}
	if dockerAnswers() {
		command, err := writeFiles("0.0.0.0", "java", "/opt/kafka", containerConfigDir, "/tmp/data")
		if err != nil {
			return server, err
		}
		return server, in.useContainer(kafkaImage, ports[:4], testcontainers.WithEntrypoint(command[:2]...), testcontainers.WithCmd(command[2]))
	}
	home, javaHome, err := findJavaServer("kafka")
	if err != nil {
		return server, err
	}
	command, err := writeFiles("127.0.0.1", filepath.Join(javaHome, "bin", "java"), home, in.dir, filepath.Join(in.dir, "data"))
	in.runner = &process{dir: in.dir, command: command}
	return server, err
}

// kafkaScript formats the storage on the first start. The image's own start script is not used,
// because it cannot create SCRAM users.
const kafkaScript = `set -e
set -- '%[1]s' %[2]s -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp '%[3]s/libs/*'
[ -e '%[5]s/meta.properties' ] || "$@" kafka.tools.StorageTool format \
	--config '%[4]s/server.properties' --cluster-id YWxvZ2QtdGVzdC1rYWZrYQ \
	--add-scram 'SCRAM-SHA-256=[name=%[6]s,password=%[7]s]' \
	--add-scram 'SCRAM-SHA-512=[name=%[6]s,password=%[7]s]'
exec "$@" kafka.Kafka '%[4]s/server.properties'
`

// The short broker session lets a killed broker register again without waiting out its old one.
const kafkaConfig = `process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:%[6]d
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAIN
listeners=PLAIN://%[1]s:%[2]d,TLS://%[1]s:%[3]d,SASL://%[1]s:%[4]d,SASLTLS://%[1]s:%[5]d,CONTROLLER://127.0.0.1:%[6]d
advertised.listeners=PLAIN://127.0.0.1:%[2]d,TLS://127.0.0.1:%[3]d,SASL://127.0.0.1:%[4]d,SASLTLS://127.0.0.1:%[5]d
listener.security.protocol.map=PLAIN:PLAINTEXT,TLS:SSL,SASL:SASL_PLAINTEXT,SASLTLS:SASL_SSL,CONTROLLER:PLAINTEXT
log.dirs=%[8]s

ssl.keystore.type=PEM
ssl.keystore.location=%[7]s/keystore.pem
ssl.truststore.type=PEM
ssl.truststore.location=%[7]s/ca.crt
listener.name.tls.ssl.client.auth=requested

sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%[9]s="%[10]s";
listener.name.sasl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasltls.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%[9]s="%[10]s";
listener.name.sasltls.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasltls.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;

offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=6000
num.network.threads=1
num.io.threads=2
log.cleaner.dedupe.buffer.size=2097152
`

// writeKafkaKeystore adds the one file in which Kafka wants the server's key and certificate.
func writeKafkaKeystore(dir string) (Certs, error) {
	certs, err := writeCertificates(dir)
	if err != nil {
		return certs, err
	}
	key, keyErr := os.ReadFile(certs.ServerKeyFile)
	cert, certErr := os.ReadFile(certs.ServerCertFile)
	return certs, errors.Join(keyErr, certErr, os.WriteFile(filepath.Join(dir, "keystore.pem"), append(key, cert...), 0o600))
}

// pingKafka succeeds once the broker lists itself and serves every partition.
func pingKafka(ctx context.Context, addr string) error {
	socket, err := dial(ctx, addr)
	if err != nil {
		return err
	}
	conn := kafka.NewConn(socket, "", 0)
	defer conn.Close()
	deadline, _ := ctx.Deadline()
	if err := conn.SetDeadline(deadline); err != nil {
		return err
	}
	brokers, err := conn.Brokers()
	if err != nil {
		return err
	}
	if len(brokers) == 0 {
		return errors.New("the broker has not registered")
	}
	partitions, err := conn.ReadPartitions()
	for _, partition := range partitions {
		if partition.Leader.Host == "" {
			return fmt.Errorf("partition %d of %s has no leader", partition.ID, partition.Topic)
		}
		// Kafka names a leader before that has taken the partition up.
		leader := kafka.NewConn(socket, partition.Topic, partition.ID)
		if err := leader.SetDeadline(deadline); err != nil {
			return err
		}
		if _, err := leader.ReadLastOffset(); err != nil {
			return fmt.Errorf("partition %d of %s: %w", partition.ID, partition.Topic, err)
		}
	}
	return err
}
