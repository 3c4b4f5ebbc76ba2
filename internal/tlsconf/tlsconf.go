// Package tlsconf turns the tls settings of any listener or client into a tls.Config.
package tlsconf

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// Options are the settings under a tls key. Each path names a PEM file.
type Options struct {
	// CA replaces the system's roots for a client. A listener demands client certificates signed by it.
	CA         string `yaml:"ca"`
	Cert       string `yaml:"cert"`
	Key        string `yaml:"key"`
	ServerName string `yaml:"server_name"`
}

// Client returns the configuration for dialling, or nil if o is nil.
func (o *Options) Client() (*tls.Config, error) {
	config, roots, err := o.load()
	if config != nil {
		config.RootCAs, config.ServerName = roots, o.ServerName
	}
	return config, err
}

// Server returns the configuration for listening, or nil if o is nil.
func (o *Options) Server() (*tls.Config, error) {
	config, roots, err := o.load()
	if config == nil {
		return nil, err
	}
	if len(config.Certificates) == 0 {
		return nil, errors.New("a TLS listener needs tls.cert and tls.key")
	}
	if roots != nil {
		config.ClientCAs, config.ClientAuth = roots, tls.RequireAndVerifyClientCert
	}
	return config, nil
}

func (o *Options) load() (*tls.Config, *x509.CertPool, error) {
	if o == nil {
		return nil, nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.Cert != "" || o.Key != "" {
		pair, err := tls.LoadX509KeyPair(o.Cert, o.Key)
		if err != nil {
			return nil, nil, fmt.Errorf("load tls.cert and tls.key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if o.CA == "" {
		return config, nil, nil
	}
	pem, err := os.ReadFile(o.CA)
	if err != nil {
		return nil, nil, fmt.Errorf("load tls.ca: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, nil, fmt.Errorf("load tls.ca: %s holds no PEM certificate", o.CA)
	}
	return config, roots, nil
}
