package testserver

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/alogd/alogd/deploy"
)

// NginxServer is a running nginx. It is always a local program, even where Docker answers: it must
// reach the collector from loopback to be trusted, and share its log files with the test.
type NginxServer struct {
	Server
	// URL is http://host:port.
	URL string
	// Dir is the private folder that {{dir}} stands for.
	Dir string
}

// Nginx runs a whole configuration, in which {{addr}} stands for the address to listen on and
// {{dir}} for a scratch folder. The directives daemon, pid, user and *_temp_path are supplied.
func Nginx(t testing.TB, config string) *NginxServer {
	t.Helper()
	server, in := launchFor(t, "nginx", setUpNginx, []Option{Config(config)})
	server.t, server.instance = t, in
	return &server
}

// ProxyServer is nginx running deploy/nginx.conf.
type ProxyServer struct {
	*NginxServer
	// FallbackLog holds the hits that nginx answered itself.
	FallbackLog string
	// AccessLog, optional in that file and turned on here, holds those that the collector took.
	// It is flushed every second.
	AccessLog string
	ErrorLog  string
}

// Proxy runs deploy/nginx.conf, with one worker, in front of the collector at host:port.
func Proxy(t testing.TB, collectorAddr string) ProxyServer {
	t.Helper()
	config := deploy.NginxConfig
	for from, to := range map[string]string{
		"user www-data;":         "",
		"worker_processes auto;": "worker_processes 1;",
		"listen 80;":             "listen {{addr}};",
		"server 127.0.0.1:8080":  "server " + collectorAddr,
		"/var/log/alog/":         "{{dir}}/",
		"/var/cache/alog-nginx":  "{{dir}}/cache",
		"#access_log":            "access_log",
	} {
		if !strings.Contains(config, from) {
			t.Fatalf("deploy/nginx.conf no longer holds %q: update testserver.Proxy", from)
		}
		config = strings.ReplaceAll(config, from, to)
	}
	server := Nginx(t, config)
	return ProxyServer{
		NginxServer: server,
		FallbackLog: filepath.Join(server.Dir, "fallback.log"),
		AccessLog:   filepath.Join(server.Dir, "access.log"),
		ErrorLog:    filepath.Join(server.Dir, "error.log"),
	}
}

// nginxTempPaths keeps nginx from creating, or taking over, the system's own temporary folders.
const nginxTempPaths = `
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
`

func setUpNginx(in *instance, chosen settings) (server NginxServer, err error) {
	program, err := findProgram("nginx")
	if err != nil {
		return server, err
	}
	ports, err := in.reservePorts(1)
	if err != nil {
		return server, err
	}
	server.Addr = loopback(ports[0])
	server.URL, server.Dir = "http://"+server.Addr, in.dir
	in.ready = func(ctx context.Context) error {
		conn, err := dial(ctx, server.Addr)
		if err != nil {
			return err
		}
		return conn.Close()
	}

	globals := "daemon off; pid nginx.pid;"
	if os.Geteuid() == 0 {
		globals += " user root;" // or the workers could not enter the folder
	}
	in.runner = &process{dir: in.dir, command: []string{program, "-p", in.dir, "-c", "nginx.conf", "-e", "stderr", "-g", globals}}
	config := strings.NewReplacer("{{addr}}", server.Addr, "{{dir}}", in.dir).Replace(chosen.config[0])
	config = regexp.MustCompile(`(?m)^[^#\n]*?\bhttp\s*\{`).ReplaceAllString(config, "${0}"+nginxTempPaths)
	return server, os.WriteFile(filepath.Join(in.dir, "nginx.conf"), []byte(config), 0o644)
}
