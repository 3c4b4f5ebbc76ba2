// Package forward receives events from Fluentd, Fluent Bit, their loggers or another alogd.
package forward

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"sync"

	wire "github.com/alogd/alogd/internal/forward"
	"github.com/alogd/alogd/internal/inbound"
)

// Options are the settings of a forward input.
type Options struct {
	inbound.Options  `yaml:",inline"`
	wire.Credentials `yaml:",inline"`
	// UDPHeartbeat answers on the same port number over UDP, for a Fluentd with heartbeat_type udp.
	UDPHeartbeat bool `yaml:"udp_heartbeat"`
}

// DefaultOptions keep idle connections: a logger that asks for no acknowledgement would lose
// the first record that it writes to a closed one.
func DefaultOptions() Options { return Options{Options: inbound.DefaultOptions()} }

// Source is a port that senders deliver to. Those that ask are acknowledged when their events are committed.
type Source struct {
	*inbound.Listener
	heartbeats net.PacketConn // nil without udp_heartbeat
	answering  sync.WaitGroup
}

// New listens on an address like forward://127.0.0.1:24224.
func New(address *url.URL, options Options, log *slog.Logger) (*Source, error) {
	credentials, err := options.With(address.User)
	if err != nil {
		return nil, err
	}
	protocol := inbound.Protocol{DefaultPort: wire.DefaultPort, Decode: wire.Decode}
	if credentials.SharedKey != "" {
		protocol.Greet = credentials.Challenge
	}
	s := new(Source)
	if s.Listener, err = inbound.Listen(address, options.Options, protocol, log); err != nil {
		return nil, err
	}
	if options.UDPHeartbeat {
		if s.heartbeats, err = new(net.ListenConfig).ListenPacket(context.Background(), "udp", s.Addr().String()); err != nil {
			return nil, errors.Join(fmt.Errorf("udp_heartbeat: %w", err), s.Listener.Close())
		}
		s.answering.Go(s.answerHeartbeats)
	}
	return s, nil
}

func (s *Source) answerHeartbeats() {
	packet := make([]byte, 64)
	for {
		_, sender, err := s.heartbeats.ReadFrom(packet)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			_, _ = s.heartbeats.WriteTo([]byte{0}, sender) // the sender asks again every second
		}
	}
}

// Close sends the acknowledgements that are due and ends every connection.
func (s *Source) Close() error {
	if s.heartbeats != nil {
		_ = s.heartbeats.Close() // it holds no data
		s.answering.Wait()
	}
	return s.Listener.Close()
}
