// Package kafkaconn holds what the Kafka sink and source share: the connection, the topic and the record headers.
package kafkaconn

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/alogd/alogd/internal/tlsconf"
)

// A record's value is the event's JSON and nothing else. These headers carry its routing names.
const (
	TagHeader   = "alogd-v1-tag"
	LabelHeader = "alogd-v1-label"
)

const (
	clientID    = "alogd"
	defaultPort = "9092"
	// metadataAge bounds how long a moved partition or a new topic goes unnoticed.
	metadataAge = 3 * time.Second
)

// Options are the settings that Kafka inputs and outputs have in common.
type Options struct {
	// User and Password turn SASL on. Those in the URL win.
	User     string           `yaml:"user"`
	Password string           `yaml:"password"`
	SASL     string           `yaml:"sasl"`
	TLS      *tlsconf.Options `yaml:"tls"`
	// Timeout bounds one request.
	Timeout time.Duration `yaml:"timeout"`
	// CreateTopic makes a missing topic, with this many Partitions and the broker's default replication.
	CreateTopic bool `yaml:"create_topic"`
	Partitions  int  `yaml:"partitions"`
}

// DefaultOptions returns the defaults. Six partitions divide evenly among one, two, three or six indexers.
func DefaultOptions() Options {
	return Options{SASL: "scram-sha-512", Timeout: 15 * time.Second, CreateTopic: true, Partitions: 6}
}

// Client reaches one topic. It connects on first use.
type Client struct {
	*kafka.Client
	Brokers []string
	Topic   string

	options   Options
	transport *kafka.Transport
	log       *slog.Logger
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// New validates kafka://host:9092,host2:9092/topic and its options.
func New(address *url.URL, options Options, log *slog.Logger) (*Client, error) {
	brokers, err := splitBrokers(address.Host)
	if err != nil {
		return nil, err
	}
	topic := strings.TrimPrefix(address.Path, "/")
	switch {
	case !topicName.MatchString(topic) || topic == "." || topic == "..":
		return nil, fmt.Errorf("%q is not a Kafka topic: write kafka://host:9092/topic, with letters, digits, '.', '_' and '-'", topic)
	case options.Timeout < time.Second:
		return nil, fmt.Errorf("timeout is %s: make it 1s or more", options.Timeout)
	case options.Partitions < 1:
		return nil, fmt.Errorf("partitions is %d: make it 1 or more", options.Partitions)
	}
	if name := address.User.Username(); name != "" {
		options.User = name
	}
	if password, ok := address.User.Password(); ok {
		options.Password = password
	}
	mechanism, err := options.mechanism()
	if err != nil {
		return nil, err
	}
	tlsConfig, err := options.TLS.Client()
	if err != nil {
		return nil, err
	}
	transport := &kafka.Transport{
		ClientID: clientID, TLS: tlsConfig, SASL: mechanism,
		MetadataTTL: metadataAge, MetadataTopics: []string{topic},
	}
	return &Client{
		Client:  &kafka.Client{Addr: kafka.TCP(brokers...), Timeout: options.Timeout, Transport: transport},
		Brokers: brokers, Topic: topic, options: options, transport: transport, log: log,
	}, nil
}

func splitBrokers(list string) ([]string, error) {
	brokers := strings.Split(list, ",")
	for i, broker := range brokers {
		one := url.URL{Host: broker}
		if one.Hostname() == "" {
			return nil, fmt.Errorf("%q is not a list of Kafka brokers: write kafka://host:9092,host2:9092/topic", list)
		}
		if one.Port() == "" {
			brokers[i] = net.JoinHostPort(one.Hostname(), defaultPort)
		}
	}
	return brokers, nil
}

func (o Options) mechanism() (sasl.Mechanism, error) {
	var algorithm scram.Algorithm
	switch strings.ToLower(o.SASL) {
	case "plain":
	case "scram-sha-256":
		algorithm = scram.SHA256
	case "scram-sha-512":
		algorithm = scram.SHA512
	default:
		return nil, fmt.Errorf("sasl is %q: use plain, scram-sha-256 or scram-sha-512", o.SASL)
	}
	switch {
	case o.User == "" && o.Password == "":
		return nil, nil
	case o.User == "" || o.Password == "":
		return nil, errors.New("SASL needs both user and password")
	case algorithm == nil:
		return plain.Mechanism{Username: o.User, Password: o.Password}, nil
	}
	mechanism, err := scram.Mechanism(algorithm, o.User, o.Password)
	if err != nil { // it quotes the password
		return nil, errors.New("user or password holds a character that SCRAM forbids, such as a line break")
	}
	return mechanism, nil
}

// Dialer returns the same connection settings in the form that a consumer group takes.
func (c *Client) Dialer() *kafka.Dialer {
	return &kafka.Dialer{ClientID: clientID, Timeout: c.Timeout, TLS: c.transport.TLS, SASLMechanism: c.transport.SASL}
}

// Close closes each connection as soon as it is idle.
func (c *Client) Close() error {
	c.transport.CloseIdleConnections()
	return nil
}
