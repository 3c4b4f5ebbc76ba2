// Package beats receives events from Filebeat, jfilebeat or another alogd, over lumberjack version 1 or 2.
package beats

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/alogd/alogd/internal/inbound"
	"github.com/alogd/alogd/internal/lumberjack"
)

// Options are the settings of a beats input.
type Options struct {
	inbound.Options `yaml:",inline"`
	// KeepAlive is how often a sender that awaits an acknowledgement is told to go on waiting. Zero is never.
	KeepAlive time.Duration `yaml:"keep_alive"`
}

// DefaultOptions returns the settings that apply where none is given.
func DefaultOptions() Options {
	options := Options{Options: inbound.DefaultOptions(), KeepAlive: 3 * time.Second}
	options.IdleTimeout = 5 * time.Minute
	return options
}

// Source is a port that senders deliver to. They are acknowledged when their events are committed.
type Source struct{ *inbound.Listener }

// New listens on an address like beats://127.0.0.1:5044.
func New(address *url.URL, options Options, log *slog.Logger) (*Source, error) {
	if address.User != nil {
		return nil, errors.New("the Beats protocol has no passwords: set tls.ca to demand client certificates")
	}
	if options.KeepAlive < 0 {
		return nil, fmt.Errorf("keep_alive is %s: use 0 to send none", options.KeepAlive)
	}
	protocol := inbound.Protocol{DefaultPort: lumberjack.DefaultPort, Decode: lumberjack.Decode, KeepAlive: options.KeepAlive}
	listener, err := inbound.Listen(address, options.Options, protocol, log)
	if err != nil {
		return nil, err
	}
	return &Source{listener}, nil
}
