package redisconn_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/brokertest"
	"github.com/alogd/alogd/internal/redisconn"
	"github.com/alogd/alogd/internal/testserver"
	"github.com/alogd/alogd/internal/tlsconf"
)

func connect(t *testing.T, address string, tls *tlsconf.Options, log *brokertest.Log) *redisconn.Client {
	options := redisconn.DefaultOptions()
	options.TLS, options.Timeout = tls, 5*time.Second
	client, err := redisconn.New(brokertest.URL(t, address), options, log.Logger())
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func TestBadAddressesAreNamedWithoutThePassword(t *testing.T) {
	for address, want := range map[string]string{
		"redis://:secret@/0":         "no host",
		"redis://:secret@host/hits":  "not a Redis database number",
		"redis://secret@host:6379/0": "redis://:password@host",
	} {
		_, err := redisconn.New(brokertest.URL(t, address), redisconn.DefaultOptions(), brokertest.Quiet())
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestLogins(t *testing.T) {
	server := testserver.Redis(t, testserver.Config("requirepass secret", "user alogd on >secret2 ~logstash-list* +@all", "user guest on >secret3 ~other +@all"))
	trust := &tlsconf.Options{CA: server.Certs.CAFile}
	mutual := &tlsconf.Options{CA: server.Certs.CAFile, Cert: server.Certs.ClientCertFile, Key: server.Certs.ClientKeyFile}
	for _, test := range []struct {
		address string
		tls     *tlsconf.Options
		fix     string
	}{
		{"redis://:secret@" + server.Addr, nil, ""},
		{"redis://alogd:secret2@" + server.Addr + "/3", nil, ""},
		{"rediss://:secret@" + server.TLSAddr, trust, ""},
		{"redis://:secret@" + server.TLSAddr, mutual, ""},
		{"redis://" + server.Addr, nil, "check user and password"},
		{"redis://alogd:secret@" + server.Addr, nil, "check user and password"},
		{"redis://guest:secret3@" + server.Addr, nil, "grant this user"},
		{"rediss://:secret@" + server.TLSAddr, nil, "check tls.ca"},
		{"redis://:secret@" + server.TLSAddr, nil, "rediss:// suits this port"},
		{"rediss://:secret@" + server.Addr, trust, "rediss:// suits this port"},
		{"redis://:secret@" + testserver.FreeAddr(t), nil, "check that Redis is up"},
	} {
		err := connect(t, test.address, test.tls, new(brokertest.Log)).Check(t.Context())
		if test.fix == "" {
			assert.NoError(t, err, test.address)
		} else if assert.ErrorContains(t, err, test.fix, test.address) {
			assert.NotContains(t, err.Error(), "secret")
		}
	}
}

func TestSettingsThatLoseEventsAreReported(t *testing.T) {
	for _, test := range []struct{ config, warning, failure string }{
		{"appendonly yes\nmaxmemory 9mb\nmaxmemory-policy volatile-lru", "", ""},
		{"appendonly yes\nmaxmemory-policy allkeys-lru", "", ""}, // without maxmemory nothing is evicted
		{"appendonly yes\nmaxmemory 9mb\nmaxmemory-policy allkeys-lru", "set maxmemory-policy noeviction", "set maxmemory-policy noeviction"},
		{"appendonly no", "set appendonly yes", ""},
		{"user default on nopass ~* +@all -info", "allow INFO", ""},
	} {
		var log brokertest.Log
		client := connect(t, "redis://"+testserver.Redis(t, testserver.Config(test.config)).Addr, nil, &log)
		client.WarnOnce(t.Context())
		client.WarnOnce(t.Context())
		if test.warning == "" {
			assert.Empty(t, log.String())
		} else {
			assert.Equal(t, 1, strings.Count(log.String(), test.warning), log.String())
		}
		if err := client.Check(t.Context()); test.failure == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, test.failure)
		}
	}
}

func TestAKeyOfAnotherTypeIsReported(t *testing.T) {
	client := connect(t, "redis://"+testserver.Redis(t).Addr, nil, new(brokertest.Log))
	require.NoError(t, client.Set(t.Context(), client.Key, "text", 0).Err())
	assert.ErrorContains(t, client.Check(t.Context()), "choose another key")
}
