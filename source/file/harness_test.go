package file

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/source"
)

// shipper drives a Source step by step over a folder of logs, on a clock that tests move.
type shipper struct {
	t      require.TestingT
	dir    string
	group  []Options
	source *Source
	want   source.Want
	// ahead is how far the source's clock is ahead of the real one.
	ahead time.Duration
	// frozen, if set, stands for the real time, for a test whose margins a slow disk could use up.
	frozen time.Time
	// written is the time given to the last file written. Each write is later, as it would be outside a test.
	written    time.Time
	log        bytes.Buffer
	unreadable []source.Unreadable
	filtered   int
}

// newShipper watches *.log in an empty folder, from the start of each file.
func newShipper(t *testing.T, configure ...func(*Options)) *shipper {
	s := newShipperIn(t, t.TempDir(), configure...)
	t.Cleanup(s.kill)
	return s
}

func newShipperIn(t require.TestingT, root string, configure ...func(*Options)) *shipper {
	s := &shipper{t: t, dir: filepath.Join(root, "logs"), want: source.Want{Events: 1000, Bytes: 1 << 20}}
	require.NoError(t, os.Mkdir(s.dir, 0o700))
	options := DefaultOptions()
	options.Paths, options.StateDir, options.TailFiles = []string{"*.log"}, filepath.Join(root, "state"), false
	for _, change := range configure {
		change(&options)
	}
	s.group = []Options{options}
	return s
}

func tailing(o *Options) { o.TailFiles = true }

func once(o *Options) { o.Once = true }

func paths(globs ...string) func(*Options) { return func(o *Options) { o.Paths = globs } }

func (s *shipper) path(name string) string { return filepath.Join(s.dir, name) }

func (s *shipper) now() time.Time { return cmp.Or(s.frozen, time.Now()).Add(s.ahead) }

func (s *shipper) start() {
	var group []Options
	for _, options := range s.group {
		globs := options.Paths
		options.Paths = nil
		for _, glob := range globs {
			options.Paths = append(options.Paths, s.path(glob))
		}
		group = append(group, options)
	}
	var err error
	s.source, err = NewGroup(group, slog.New(slog.NewTextHandler(&s.log, nil)))
	require.NoError(s.t, err)
}

// stop ends the source cleanly. The next read starts a new one.
func (s *shipper) stop() {
	if s.source != nil {
		require.NoError(s.t, s.source.Close())
		s.source = nil
	}
}

// kill ends the source as kill -9 would.
func (s *shipper) kill() {
	if s.source == nil {
		return
	}
	for len(s.source.handles.open) > 0 {
		s.source.handles.release(s.source.handles.open[0])
	}
	require.NoError(s.t, s.source.state.journal.Close())
	s.source = nil
}

// next returns the next batch, uncommitted. It has no Commit if there is nothing to do now.
func (s *shipper) next() source.Batch {
	if s.source == nil {
		s.start()
	}
	for range 100 {
		for _, p := range s.source.prospectors {
			p.lastCost = 0 // or a slow machine would put the next scan off
		}
		now := s.now()
		batch, again, err := s.source.step(now, s.want)
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(s.t, err)
		if batch.Commit != nil || again.After(now) && !s.source.round.waiting {
			return batch
		}
		s.ahead += again.Sub(now)
	}
	return source.Batch{}
}

// after lets time pass, and then reads and commits all there is.
func (s *shipper) after(pause time.Duration) (events event.Batch) {
	s.ahead += pause
	for batch := s.next(); batch.Commit != nil; batch = s.next() {
		events = append(events, cloned(batch.Events)...)
		s.unreadable, s.filtered = append(s.unreadable, batch.Unreadable...), s.filtered+batch.Filtered
		require.NoError(s.t, batch.Commit(context.Background()))
	}
	return events
}

// poll returns the messages of the next scan.
func (s *shipper) poll() []string { return messages(s.after(time.Second)) }

// settle returns the messages of enough scans for every search and time-out to end.
func (s *shipper) settle() (all []string) {
	for range 5 {
		all = append(all, messages(s.after(linger+time.Second))...)
	}
	return all
}

func cloned(events event.Batch) (copies event.Batch) {
	for _, e := range events {
		copies = append(copies, event.Event{JSON: bytes.Clone(e.JSON), Tag: e.Tag})
	}
	return copies
}

func text(e event.Event, name string) string { return string(e.Get(name).Text(nil)) }

func messages(events event.Batch) (all []string) {
	for _, e := range events {
		all = append(all, text(e, "message"))
	}
	return all
}

func (s *shipper) touch(name string) {
	if s.written = s.written.Add(time.Millisecond); s.written.Before(s.now()) {
		s.written = s.now()
	}
	require.NoError(s.t, os.Chtimes(s.path(name), s.written, s.written))
}

// write appends to a file.
func (s *shipper) write(name string, parts ...string) {
	require.NoError(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	file, err := os.OpenFile(s.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	require.NoError(s.t, err)
	_, err = file.WriteString(strings.Join(parts, ""))
	require.NoError(s.t, errors.Join(err, file.Close()))
	s.touch(name)
}

// writeLines appends lines and returns them.
func (s *shipper) writeLines(name string, lines ...string) []string {
	s.write(name, strings.Join(lines, "\n"), "\n")
	return lines
}

func (s *shipper) read(name string) string {
	content, err := os.ReadFile(s.path(name))
	require.NoError(s.t, err)
	return string(content)
}

func (s *shipper) exists(name string) bool {
	_, err := os.Stat(s.path(name))
	return err == nil
}

func (s *shipper) rename(from, to string) { require.NoError(s.t, os.Rename(s.path(from), s.path(to))) }

func (s *shipper) remove(name string) { require.NoError(s.t, os.Remove(s.path(name))) }

func (s *shipper) truncateLog() {
	require.NoError(s.t, os.Truncate(s.path("app.log"), 0))
	s.touch("app.log")
}

func (s *shipper) copyTruncate(to string) {
	s.write(to, s.read("app.log"))
	s.truncateLog()
}

func gzipped(content string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(content))
	_ = writer.Close()
	return packed.String()
}

// compress does what gzip does: it keeps the file's time and removes the original.
func (s *shipper) compress(name string) {
	info, err := os.Stat(s.path(name))
	require.NoError(s.t, err)
	s.write(name+".gz", gzipped(s.read(name)))
	require.NoError(s.t, os.Chtimes(s.path(name+".gz"), info.ModTime(), info.ModTime()))
	s.remove(name)
}

// numbered returns count different lines of about 50 bytes.
func numbered(prefix string, count int) (lines []string) {
	for i := range count {
		lines = append(lines, fmt.Sprintf("%s %04d %s", prefix, i, strings.Repeat(".", 40)))
	}
	return lines
}
