package testserver

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/testcontainers/testcontainers-go"
)

const redisImage = "redis:7.4"

// RedisServer is a running Redis.
type RedisServer struct {
	Server
	// TLSAddr serves the same data over TLS. Config("tls-auth-clients yes") demands a client certificate.
	TLSAddr string
	Certs   Certs
}

// Redis starts a Redis with its stock persistence: Stop keeps the data, and Kill loses it unless
// the test passes Config("appendonly yes"). Passwords, ACLs and maxmemory are Config lines too.
func Redis(t testing.TB, options ...Option) *RedisServer {
	t.Helper()
	server, in := launchFor(t, "redis", setUpRedis, options)
	server.t, server.instance = t, in
	return &server
}

func setUpRedis(in *instance, chosen settings) (server RedisServer, err error) {
	ports, err := in.reservePorts(2)
	if err != nil {
		return server, err
	}
	server.Addr, server.TLSAddr = loopback(ports[0]), loopback(ports[1])
	if server.Certs, err = writeCertificates(in.dir); err != nil {
		return server, err
	}
	in.ready = func(ctx context.Context) error { return pingRedis(ctx, server.Addr) }

	writeConfig := func(bind, configDir string) error {
		config := fmt.Sprintf(redisConfig, bind, ports[0], ports[1], configDir) + strings.Join(chosen.config, "\n")
		return os.WriteFile(filepath.Join(in.dir, "redis.conf"), []byte(config+"\n"), 0o644)
	}
	if dockerAnswers() {
		if err := writeConfig("0.0.0.0", containerConfigDir); err != nil {
			return server, err
		}
		return server, in.useContainer(redisImage, ports, testcontainers.WithCmd("redis-server", containerConfigDir+"/redis.conf"))
	}
	program, err := findProgram("redis-server")
	if err != nil {
		return server, err
	}
	in.runner = &process{dir: in.dir, command: []string{program, "redis.conf"}}
	return server, writeConfig("127.0.0.1", in.dir)
}

// Data goes to the working directory, in a container too.
const redisConfig = `bind %[1]s
protected-mode no
port %[2]d
tls-port %[3]d
tls-ca-cert-file "%[4]s/ca.crt"
tls-cert-file "%[4]s/server.crt"
tls-key-file "%[4]s/server.key"
tls-auth-clients optional
`

// pingRedis takes any reply but LOADING as ready, since the server may want a password.
func pingRedis(ctx context.Context, addr string) error {
	conn, err := dial(ctx, addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Write([]byte("PING\r\n")); err != nil {
		return err
	}
	reply, err := bufio.NewReader(conn).ReadString('\n')
	if strings.HasPrefix(reply, "-LOADING") {
		return errors.New(reply)
	}
	return err
}
