package kafkaconn

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/segmentio/kafka-go"
)

// Explain adds the operation, the topic and, where one is known, the fix. It returns nil for nil.
func (c *Client) Explain(operation string, err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s Kafka topic %q at %s: %w", operation, c.Topic, strings.Join(c.Brokers, ","), err)
	if fix := fixFor(err); fix != "" {
		return fmt.Errorf("%w; %s", err, fix)
	}
	return err
}

func fixFor(err error) string {
	var (
		code        kafka.Error
		certificate *tls.CertificateVerificationError
		network     *net.OpError
	)
	switch {
	case errors.As(err, &code):
		return fixForCode(code)
	case errors.As(err, &certificate):
		return "check tls.ca and tls.server_name"
	case errors.As(err, &network) && network.Op == "dial":
		return "check that the broker is up, and that its advertised.listeners can be reached from here"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		return "the broker hung up: unless it is restarting, check that tls, user and password suit this port"
	}
	return ""
}

func fixForCode(code kafka.Error) string {
	switch code {
	case kafka.SASLAuthenticationFailed:
		return "check user, password and sasl"
	case kafka.UnsupportedSASLMechanism:
		return "set sasl to a mechanism that the broker has enabled"
	case kafka.IllegalSASLState:
		return "this port takes no SASL: remove user and password, or use the broker's SASL port"
	case kafka.UnknownTopicOrPartition:
		return "create the topic, or let create_topic do so"
	case kafka.TopicAuthorizationFailed:
		return "allow this user Write (output) or Read (input) on the topic"
	case kafka.GroupAuthorizationFailed:
		return "allow this user Read on the group"
	case kafka.GroupCoordinatorNotAvailable:
		return "if this lasts, check that offsets.topic.replication.factor is no more than the number of brokers"
	case kafka.InconsistentGroupProtocol:
		return "another kind of client is in this group: choose a different group"
	case kafka.InvalidSessionTimeout:
		return "set session_timeout between the broker's group.min.session.timeout.ms and group.max.session.timeout.ms"
	case kafka.MessageSizeTooLarge, kafka.RecordListTooLarge:
		return "raise the topic's max.message.bytes"
	case kafka.InvalidRecord:
		return "events have no key, so the topic's cleanup.policy must be delete"
	case kafka.NotEnoughReplicas, kafka.NotEnoughReplicasAfterAppend:
		return "fewer replicas are in sync than min.insync.replicas demands: bring the brokers back"
	}
	return ""
}
