// Package redisconn holds what the Redis sink and source share: the connection and the form of a list element.
package redisconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/alogd/alogd/internal/tlsconf"
)

// maxSockets bounds the connections of one input or output, whatever Redis answers.
const maxSockets = 4

// Options are the settings that Redis inputs and outputs have in common.
type Options struct {
	// Key names the list.
	Key string `yaml:"key"`
	// User is an ACL user; without one, Password is requirepass. Those in the URL win.
	User     string           `yaml:"user"`
	Password string           `yaml:"password"`
	TLS      *tlsconf.Options `yaml:"tls"`
	// Timeout bounds connecting, and each command.
	Timeout time.Duration `yaml:"timeout"`
}

// DefaultOptions returns the defaults.
func DefaultOptions() Options { return Options{Key: "logstash-list", Timeout: 10 * time.Second} }

// Client reaches one list. It connects on first use, and never retries a command.
type Client struct {
	*redis.Client
	Key string

	log       *slog.Logger
	inspected atomic.Bool
}

// New validates redis://host:6379/0 or rediss://host:6379/0 and its options.
func New(address *url.URL, options Options, log *slog.Logger) (*Client, error) {
	database, err := strconv.ParseUint(cmp.Or(strings.TrimPrefix(address.Path, "/"), "0"), 10, 31)
	switch {
	case address.Hostname() == "":
		return nil, errors.New("the Redis address has no host: write redis://host:6379/0?key=logstash-list")
	case err != nil:
		return nil, fmt.Errorf("%q is not a Redis database number: write redis://host:6379/0?key=logstash-list", address.Path)
	case options.Key == "":
		return nil, errors.New("key is empty: name the Redis list, such as logstash-list")
	case options.Timeout <= 0:
		return nil, fmt.Errorf("timeout is %s: make it more than zero", options.Timeout)
	}
	if password, ok := address.User.Password(); ok {
		options.Password = password
	}
	options.User = cmp.Or(address.User.Username(), options.User)
	if options.User != "" && options.Password == "" { // go-redis would carry on as the default user
		return nil, errors.New("the Redis user has no password: write redis://user:password@host, or redis://:password@host")
	}
	if address.Scheme == "rediss" && options.TLS == nil {
		options.TLS = new(tlsconf.Options)
	}
	tlsConfig, err := options.TLS.Client()
	if err != nil {
		return nil, err
	}
	logging.Disable() // go-redis would print to stderr the errors that it also returns
	return &Client{Key: options.Key, log: log, Client: redis.NewClient(&redis.Options{
		Addr: net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "6379")), DB: int(database),
		Username: options.User, Password: options.Password, TLSConfig: tlsConfig,
		DialTimeout: options.Timeout, ReadTimeout: options.Timeout, WriteTimeout: options.Timeout, ContextTimeoutEnabled: true,
		MaxRetries: -1, DialerRetries: 1, PoolSize: maxSockets, MaxActiveConns: maxSockets,
		// Nothing here needs more than plain commands, which every proxy and ACL lets through.
		Protocol: 2, DisableIdentity: true, MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})}, nil
}

// Explain adds the operation, the list and, where one is known, the fix. It returns nil for nil.
func (c *Client) Explain(operation string, err error) error {
	if err == nil {
		return nil
	}
	explained := fmt.Errorf("%s Redis list %q at %s: %w", operation, c.Key, c.Options().Addr, err)
	if fix := fixFor(err); fix != "" {
		return fmt.Errorf("%w; %s", explained, fix)
	}
	return explained
}

func fixFor(err error) string {
	var (
		certificate *tls.CertificateVerificationError
		network     *net.OpError
	)
	_, moved := redis.IsMovedError(err)
	switch {
	case redis.IsAuthError(err):
		return "check user and password"
	case redis.IsPermissionError(err):
		return "grant this user the commands and keys that docs/brokers.md lists"
	case redis.IsOOMError(err):
		return "Redis is full: run an indexer, raise maxmemory, or lower congestion_threshold"
	case redis.IsReadOnlyError(err):
		return "this is a replica: use the primary's address"
	case moved:
		return "this is a Redis Cluster: use the address of the node that holds the key"
	case redis.HasErrorPrefix(err, "WRONGTYPE"):
		return "the key holds something other than a list: choose another key"
	case errors.As(err, &certificate):
		return "check tls.ca and tls.server_name"
	case errors.As(err, &network) && network.Op == "dial":
		return "check that Redis is up at this address"
	case errors.As(err, &network), errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, context.DeadlineExceeded):
		return "unless Redis is restarting, check that redis:// or rediss:// suits this port"
	}
	return ""
}
