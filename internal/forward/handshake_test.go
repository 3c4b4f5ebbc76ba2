package forward

import (
	"bufio"
	"bytes"
	"crypto/sha512"
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"
)

// answer runs the client against a server that sends helo, and then the PONG that reply makes of the PING.
func answer(t *testing.T, c Credentials, helo object, reply func(ping list) list) (keepAlive bool, err error) {
	client, server := net.Pipe()
	defer client.Close()
	go func() {
		_, _ = server.Write(pack(list{"HELO", helo}))
		if ping, err := msgp.NewReader(server).ReadIntf(); assert.NoError(t, err) {
			_, _ = server.Write(pack(reply(ping.(list))))
		}
	}()
	return c.Answer(bufio.NewReader(client), client)
}

func sum(text string) string { return fmt.Sprintf("%x", sha512.Sum512([]byte(text))) }

func TestClientFollowsTheSpecification(t *testing.T) {
	c := Credentials{SharedKey: "key", Username: "ann", Password: "pw"}
	helo := object{"nonce": []byte("\xffN"), "auth": []byte("A"), "keepalive": false}
	keepAlive, err := answer(t, c, helo, func(ping list) list {
		salt := ping[2].(string)
		assert.Equal(t, list{"PING", clientName, salt, sum(salt + clientName + "\xffNkey"), "ann", sum("Aannpw")}, ping)
		return list{"PONG", true, "", "fluentd", sum(salt + "fluentd\xffNkey")}
	})
	require.NoError(t, err)
	assert.False(t, keepAlive)
}

func TestClientRefusesAServerWithoutTheKey(t *testing.T) {
	for name, reply := range map[string]func(list) list{
		"wrong digest":   func(list) list { return list{"PONG", true, "", "fluentd", sum("")} },
		"our own digest": func(ping list) list { return list{"PONG", true, "", ping[1], ping[3]} },
	} {
		_, err := answer(t, Credentials{SharedKey: "key"}, object{"nonce": "N"}, reply)
		assert.ErrorContains(t, err, "did not prove", name)
	}
}

func FuzzHandshake(f *testing.F) {
	f.Add(pack(list{"PING", "host", "salt", sum(""), "", ""}))
	f.Add(pack(list{"HELO", object{"nonce": "N"}}, list{"PONG", true, "", "host", ""}))
	f.Fuzz(func(t *testing.T, data []byte) {
		c := Credentials{SharedKey: "key"}
		require.Error(t, c.Challenge(bufio.NewReader(bytes.NewReader(data)), io.Discard))
		_, err := c.Answer(bufio.NewReader(bytes.NewReader(data)), io.Discard)
		require.Error(t, err)
	})
}
