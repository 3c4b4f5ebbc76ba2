// Package inbound is the listening half of any protocol whose senders wait for an acknowledgement.
// It turns their windows of records into a source, within bounds on connections, memory and time.
package inbound

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/alogd/alogd/internal/tlsconf"
	"github.com/alogd/alogd/internal/units"
)

// Options are the settings that every such input has.
type Options struct {
	MaxConnections int `yaml:"max_connections"`
	// MaxEventSize bounds one record. A larger one becomes a dead letter.
	MaxEventSize units.Size `yaml:"max_event_size"`
	// MaxWindowSize bounds a window as it is sent, when decompressed, and as events.
	MaxWindowSize units.Size `yaml:"max_window_size"`
	// MaxMemory bounds the windows of all connections together. One window at a time may exceed it.
	MaxMemory units.Size `yaml:"max_memory"`
	// Timeout is the time a sender has for a handshake, and for each further KiB of a window.
	Timeout time.Duration `yaml:"timeout"`
	// IdleTimeout closes a connection that has sent nothing and is owed nothing. Zero never does.
	IdleTimeout time.Duration    `yaml:"idle_timeout"`
	TLS         *tlsconf.Options `yaml:"tls"`

	// MaxDepth limits the nesting of a record. Zero means event.DefaultMaxDepth.
	MaxDepth int `yaml:"-"`
	// Refused, if not nil, is told the reason for each connection that is turned away or dropped.
	Refused func(reason string) `yaml:"-"`
}

// DefaultOptions leave room for Filebeat's largest line and for Fluentd's chunks in memory.
func DefaultOptions() Options {
	return Options{
		MaxConnections: 1024,
		MaxEventSize:   16 * units.MiB,
		MaxWindowSize:  64 * units.MiB,
		MaxMemory:      64 * units.MiB,
		Timeout:        time.Minute,
	}
}

// Check finds what Listen would refuse in the options, and takes no port.
func (o Options) Check() error {
	_, err := o.load()
	return err
}

func (o Options) load() (*tls.Config, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	return o.TLS.Server()
}

func (o Options) validate() error {
	switch {
	case o.MaxConnections < 1:
		return fmt.Errorf("max_connections is %d: it must be at least 1", o.MaxConnections)
	case o.MaxEventSize < 1 || o.MaxMemory < 1:
		return errors.New("max_event_size and max_memory must be above zero")
	case o.MaxWindowSize < units.KiB || o.MaxWindowSize > units.GiB:
		return fmt.Errorf("max_window_size is %s: it must be from 1 KiB to 1 GiB", o.MaxWindowSize)
	case o.Timeout <= 0:
		return fmt.Errorf("timeout is %s: it must be above zero", o.Timeout)
	case o.IdleTimeout < 0:
		return fmt.Errorf("idle_timeout is %s: use 0 to keep idle connections", o.IdleTimeout)
	}
	return nil
}

// Protocol is what differs between inputs. Its functions run for many connections at once.
type Protocol struct {
	DefaultPort string
	// Greet, if not nil, runs first on each connection.
	Greet func(r *bufio.Reader, w io.Writer) error
	// Decode reads one window, whose first byte has arrived. An error drops the window and the connection.
	Decode func(r *bufio.Reader, w *Window) error
	// KeepAlive is how often a waiting sender gets the reply given to Window.KeepAliveWith. Zero is never.
	KeepAlive time.Duration
}

// The reasons that Options.Refused is given.
const (
	ReasonConnections = "too_many_connections"
	ReasonTLS         = "tls"
	ReasonAuth        = "unauthorized"
	ReasonMalformed   = "malformed"
	ReasonTooLarge    = "too_large"
	ReasonTimeout     = "timeout"
	ReasonCutOff      = "cut_off"
)

// Refusal is an error with the reason that it is counted under.
type Refusal struct {
	Reason string
	Err    error
}

// Refuse returns a Refusal with a formatted cause.
func Refuse(reason, format string, args ...any) error {
	return &Refusal{Reason: reason, Err: fmt.Errorf(format, args...)}
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }
