package beacon

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheClientAddress(t *testing.T) {
	var private Network
	require.NoError(t, private.UnmarshalText([]byte("10.1.2.3/8")))
	trust := func(o *Options) { o.TrustedProxies = append(o.TrustedProxies, private) }
	for _, c := range []struct{ peer, xff, want string }{
		{"127.0.0.1", "203.0.113.9:4711", "203.0.113.9"},
		{"::1", "[2001:db8::7]:443", "2001:db8::7"},
		{"127.0.0.1", "::ffff:203.0.113.9", "203.0.113.9"},
		{"127.0.0.1", "unknown, 203.0.113.9", "203.0.113.9"},
		{"127.0.0.1", "198.51.100.1, 203.0.113.9, 10.0.0.7", "203.0.113.9"},
		{"127.0.0.1", "10.0.0.8, 10.0.0.7", "10.0.0.8"},
		{"127.0.0.1", "203.0.113.9, unknown", "127.0.0.1"},
		{"127.0.0.1", "", "127.0.0.1"},
		{"198.51.100.1", "203.0.113.9", "198.51.100.1"},
	} {
		assert.Equal(t, c.want, eventOf(t, request{peer: c.peer, xff: c.xff}, trust)["clientip"], "%+v", c)
	}
	assert.ErrorContains(t, private.UnmarshalText([]byte("nginx")), "neither an address nor a range")
}

func TestTruncationLeavesNoWholeAddress(t *testing.T) {
	e := newEncoder(t, func(o *Options) { o.TruncateAddresses = true })
	made, line := encode(t, e, request{xff: "for=198.51.100.7, [2001:db8:1:2::7]:443, 203.0.113.9"})
	assert.Subset(t, made, fields{"clientip": "203.0.113.0", "xff": "unknown, 2001:db8:1::, 203.0.113.0"})
	assert.NotRegexp(t, `100\.7|113\.9|::7`, line)
}

func TestTheCountryComesFromAnMMDBFile(t *testing.T) {
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "GeoLite2-Country", IncludeReservedNetworks: true})
	require.NoError(t, err)
	for network, code := range map[string]mmdbtype.String{"203.0.113.0/24": "NZ", "2001:db8::/32": "CN"} {
		_, parsed, err := net.ParseCIDR(network)
		require.NoError(t, err)
		require.NoError(t, tree.Insert(parsed, mmdbtype.Map{"country": mmdbtype.Map{"iso_code": code}}))
	}
	var database bytes.Buffer
	_, err = tree.WriteTo(&database)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "countries.mmdb")
	require.NoError(t, os.WriteFile(path, database.Bytes(), 0o600))

	for xff, want := range map[string]any{"203.0.113.9": "NZ", "2001:db8::7": "CN", "198.51.100.1": nil} {
		assert.Equal(t, want, eventOf(t, request{xff: xff}, func(o *Options) { o.GeoIP = path })["country"], xff)
	}
}
