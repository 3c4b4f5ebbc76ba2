package e2e

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
)

// composeService is a service as `docker-compose config` prints it.
type composeService struct {
	Image               string
	Build               *struct{ Dockerfile string }
	Entrypoint, Command []string
	Environment         map[string]string
	Scale               *int
	Restart             string
	Healthcheck         struct{ Test []string }
	Volumes             []struct{ Type, Source, Target string }
	Ports               []struct {
		HostIP string `json:"host_ip"`
	}
	Networks map[string]struct {
		Address string `json:"ipv4_address"`
	}
}

// composeConfig resolves docker-compose.yml with the given text as its .env.
func composeConfig(t *testing.T, dotenv string) (services map[string]composeService, stderr string, err error) {
	var file struct{ Services map[string]composeService }
	var log strings.Builder
	cmd := exec.Command(installedProgram(t, "docker-compose", "bin/docker-compose"),
		"--file", "../docker-compose.yml", "--env-file", writeFile(t, t.TempDir(), ".env", dotenv), "config", "--format", "json")
	cmd.Env, cmd.Stderr = []string{"HOME=" + t.TempDir()}, &log
	resolved, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal([]byte(strings.ReplaceAll(string(resolved), "$$", "$")), &file)
	}
	return file.Services, log.String(), err
}

// composeStack stands in for a Docker engine. It runs each service's own command line, variables and mounted
// files with local programs, and changes only the addresses and paths in them.
type composeStack struct {
	t        *testing.T
	services map[string]composeService
	dir      string
	addrs    map[string]string // by service:port
	stops    map[string]func()
}

func newComposeStack(t *testing.T) *composeStack {
	dir, err := os.MkdirTemp("", "alogd-compose-") //nolint:usetesting // Elasticsearch runs as another user, who cannot enter t.TempDir
	require.NoError(t, err)
	require.NoError(t, os.Chmod(dir, 0o755))
	s := &composeStack{t: t, dir: dir, addrs: map[string]string{}, stops: map[string]func(){}}
	t.Cleanup(func() {
		for _, stop := range s.stops {
			stop()
		}
		if t.Failed() {
			for name := range s.services {
				t.Logf("%s:\n%s", name, s.log(name))
			}
		}
		require.NoError(t, os.RemoveAll(dir))
	})
	return s
}

func (s *composeStack) configure(dotenv string) {
	services, stderr, err := composeConfig(s.t, dotenv)
	require.NoError(s.t, err, stderr)
	s.services = services
}

// addr returns the local address that stands for a service's port.
func (s *composeStack) addr(name, port string) string {
	if s.addrs[name+":"+port] == "" {
		s.addrs[name+":"+port] = testserver.FreeAddr(s.t)
	}
	return s.addrs[name+":"+port]
}

func (s *composeStack) port(name, port string) string {
	return strings.TrimPrefix(s.addr(name, port), "127.0.0.1:")
}

// path returns the local path that stands for one in a service's container.
func (s *composeStack) path(name, inside string) string {
	for _, mount := range s.services[name].Volumes {
		if mount.Type == "volume" && mount.Target == inside {
			return filepath.Join(s.dir, "volumes", mount.Source)
		}
	}
	return filepath.Join(s.dir, name, inside)
}

var composeAddress = regexp.MustCompile(`([\w.]*):(\d{2,4})\b`)

func (s *composeStack) localise(name, text string) string {
	hosts := map[string]string{"": name, "127.0.0.1": name}
	for other, service := range s.services {
		hosts[other], hosts[cmp.Or(service.Networks["edge"].Address, other)] = other, other
	}
	text = composeAddress.ReplaceAllStringFunc(text, func(address string) string {
		if host, port, _ := strings.Cut(address, ":"); hosts[host] != "" {
			return s.addr(hosts[host], port)
		}
		return address
	})
	pairs := []string{s.services["nginx"].Networks["edge"].Address, "127.0.0.1", "/run/", s.path(name, "/") + "/"}
	pairs = append(pairs, "/dev/tcp/127.0.0.1/9092", "/dev/tcp/127.0.0.1/"+s.port(name, "9092"))
	for _, mount := range s.services[name].Volumes {
		pairs = append(pairs, mount.Target, s.path(name, mount.Target))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// command prepares a command inside a service, as `docker compose exec` would.
func (s *composeStack) command(name string, args ...string) *exec.Cmd {
	args = slices.Clone(args)
	for i := range args {
		args[i] = s.localise(name, args[i])
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = s.path(name, "/"), []string{"PATH=" + os.Getenv("PATH") + ":/usr/sbin"}
	if s.services[name].Build != nil {
		cmd.Dir = s.path(name, "/var/lib/alogd")
	}
	for variable, value := range s.services[name].Environment {
		cmd.Env = append(cmd.Env, variable+"="+s.localise(name, value))
	}
	require.NoError(s.t, os.MkdirAll(cmd.Dir, 0o755))
	return cmd
}

// mount makes a service's volumes, and localised copies of the files that it mounts.
func (s *composeStack) mount(name string, edits ...string) {
	for _, mount := range s.services[name].Volumes {
		if mount.Type == "volume" {
			require.NoError(s.t, os.MkdirAll(s.path(name, mount.Target), 0o755))
			continue
		}
		content, err := os.ReadFile(mount.Source)
		require.NoError(s.t, err)
		writeFile(s.t, s.path(name, "/"), mount.Target, strings.NewReplacer(edits...).Replace(s.localise(name, string(content))))
	}
}

// entry does what the service's image does with its command.
func (s *composeStack) entry(name string) *exec.Cmd {
	s.mount(name)
	service, home := s.services[name], s.path(name, "/")
	switch name {
	case "nginx":
		testserver.Program(s.t, "nginx")
		s.mount(name, "listen 80;", "listen "+s.addr(name, "80")+";", "user www-data;", "user root; pid "+home+"/pid;", "\nhttp {",
			strings.ReplaceAll("\nhttp { client_body_temp_path @; proxy_temp_path @; fastcgi_temp_path @; uwsgi_temp_path @; scgi_temp_path @;", "@", home+"/tmp"))
	case "redis":
		testserver.Program(s.t, "redis-server")
		return s.command(name, append(service.Command, "--bind", "127.0.0.1", "--port", s.port(name, "6379"), "--dir", "/data")...)
	case "kafka":
		const script = `"$0" -XX:TieredStopAtLevel=1 -cp "$1" kafka.docker.KafkaDockerWrapper setup --default-configs-dir . --mounted-configs-dir none --final-configs-dir . &&
			exec "$0" -XX:TieredStopAtLevel=1 -Xmx512m -cp "$1" kafka.Kafka server.properties`
		return s.command(name, "sh", "-c", script, installedProgram(s.t, "jdk", "lib/jvm/bin/java"), installedFolder("kafka")+"/libs/*")
	case "elasticsearch":
		return s.elasticsearch(name)
	case "collector", "indexer":
		service.Entrypoint = []string{binary(s.t)}
	}
	return s.command(name, slices.Concat(service.Entrypoint, service.Command)...)
}

// elasticsearch takes variables with dots for settings, and ELASTIC_PASSWORD for the first password.
func (s *composeStack) elasticsearch(name string) *exec.Cmd {
	const script = `mkdir tmp && cp -R "$0/../config" config && sed -i /Xlog:gc/d config/jvm.options &&
		echo "$ELASTIC_PASSWORD" | "$0/elasticsearch-keystore" add --force --stdin bootstrap.password &&
		ES_JAVA_OPTS="$ES_JAVA_OPTS -XX:TieredStopAtLevel=1" exec "$0/elasticsearch" "$@"`
	home, data := s.path(name, "/"), "/usr/share/elasticsearch/data"
	args := []string{
		"sh", "-c", script, filepath.Dir(installedProgram(s.t, "elasticsearch-8", "home/bin/elasticsearch")),
		"-Enetwork.host=127.0.0.1", "-Ehttp.port=" + s.port(name, "9200"), "-Etransport.port=" + s.port(name, "9300"),
		"-Epath.data=" + data, "-Epath.logs=" + home + "/logs", "-Ecluster.routing.allocation.disk.threshold_enabled=false",
	}
	for variable, value := range s.services[name].Environment {
		if strings.Contains(variable, ".") {
			args = append(args, "-E"+variable+"="+value)
		}
	}
	cmd := s.command(name, args...)
	cmd.Env = append(cmd.Env, "ES_JAVA_HOME="+installedFolder("jdk")+"/lib/jvm", "ES_PATH_CONF="+home+"/config",
		"ES_TMPDIR="+home+"/tmp", "CLI_JAVA_OPTS=-Djava.io.tmpdir="+home+"/tmp")
	if os.Geteuid() == 0 {
		const nobody = 65534
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		require.NoError(s.t, os.Chown(home, nobody, nobody))
		require.NoError(s.t, os.Chown(s.path(name, data), nobody, nobody))
	}
	return cmd
}

// up starts the services that are not running, and waits for their health checks to pass.
func (s *composeStack) up(names ...string) {
	exits := map[string]chan struct{}{}
	for _, name := range names {
		if s.stops[name] == nil {
			exits[name] = s.start(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(exits)) {
		probe := s.services[name].Healthcheck.Test[1:]
		if s.services[name].Healthcheck.Test[0] == "CMD-SHELL" {
			probe = []string{"sh", "-c", probe[0]}
		}
		for deadline := time.Now().Add(2 * patience); s.command(name, probe...).Run() != nil; {
			select {
			case <-exits[name]:
				require.FailNow(s.t, name+" ended at start-up")
			case <-time.After(10 * pollGap):
				require.True(s.t, time.Now().Before(deadline), "%s does not become healthy", name)
			}
		}
	}
}

func (s *composeStack) start(name string) (exited chan struct{}) {
	cmd := s.entry(name)
	log, err := os.OpenFile(filepath.Join(s.dir, name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(s.t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pdeathsig = true, syscall.SIGTERM
	require.NoError(s.t, cmd.Start())
	exited = make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	s.stops[name] = func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL); <-exited }
	return exited
}

func (s *composeStack) kill(names ...string) {
	for _, name := range names {
		s.stops[name]()
		delete(s.stops, name)
	}
}

// log returns the end of what a service has printed.
func (s *composeStack) log(name string) string {
	log, _ := os.ReadFile(filepath.Join(s.dir, name+".log"))
	return string(log[max(0, len(log)-4000):])
}
