package file

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/merge"
	"github.com/alogd/alogd/source"
)

// body returns an event without the fields that differ from run to run.
func body(t *testing.T, e event.Event) string {
	fields, err := event.AppendFields(nil, e.JSON)
	require.NoError(t, err)
	var kept []string
	for _, field := range fields[2:] {
		kept = append(kept, fmt.Sprintf("%q:%s", field.Name, field.Value))
	}
	return "{" + strings.Join(kept, ",") + "}"
}

func TestTheFieldsOfALine(t *testing.T) {
	s := newShipper(t, func(o *Options) { o.Fields, o.Tag = map[string]string{"appname": "shop", "tag": "data"}, "files" })
	s.write("app.log", "\n say \"hi\" \xe9\r\n")
	events := s.after(0)
	require.Len(t, events, 1)
	hostname, _ := os.Hostname()
	assert.JSONEq(t, fmt.Sprintf(`{"type":"log","message":" say \"hi\" \ufffd","path":%q,"hostname":%q,"offset":1,"appname":"shop","tag":"data"}`,
		s.path("app.log"), hostname), body(t, events[0]))
	assert.Equal(t, "files", events[0].Tag)
	assert.WithinDuration(t, time.Now(), events[0].Time(), time.Minute)
	assert.Equal(t, 1, s.filtered, "the blank line")
}

func TestConfiguredFieldsReplaceOurs(t *testing.T) {
	s := newShipper(t, func(o *Options) {
		o.Fields = map[string]string{"type": "audit", "hostname": "web1", "path": "p", "offset": "o"}
	})
	s.write("app.log", "a\n")
	assert.JSONEq(t, `{"type":"audit","message":"a","hostname":"web1","path":"p","offset":"o"}`, body(t, s.after(0)[0]))
}

func TestEncodingsAndLongLines(t *testing.T) {
	s := newShipper(t, func(o *Options) { o.Encoding, o.BufferSize = "GBK", 5 })
	s.write("gbk.log", "\xc9\xcf\xd2")
	s.write("wide.log", "\xff\xfe\x0a\x4e\x00\x4e\x0a")
	require.Empty(t, s.poll())
	s.stop()
	s.write("gbk.log", "\xbb\n\xc9\xcf\xc9\xcf\xc9\xcf\nnext\n")
	s.write("wide.log", "\x00")
	events := s.after(0)
	require.Equal(t, []string{"上一", "上上", "next", "上一"}, messages(events))
	assert.JSONEq(t, `["truncated"]`, string(events[1].Get("tags")))
	assert.Equal(t, "12", text(events[2], "offset"))
}

func TestJSONCodec(t *testing.T) {
	s := newShipper(t, func(o *Options) { o.Codec, o.MaxDepth, o.Fields = "json", 2, map[string]string{"hostname": "h"} })
	lines := s.writeLines("app.log", `{"@timestamp":"2025-01-01T08:00:00+08:00","path":"/cart","n":{"a":1}}`, `{"a":`, `{"a":{"b":{}}}`, `plain`)
	events := s.after(0)
	require.Len(t, events, 4)
	assert.JSONEq(t, `{"type":"log","path":"/cart","n":{"a":1},"hostname":"h","offset":0}`, body(t, events[0]))
	assert.Equal(t, "2025-01-01T00:00:00.000Z", text(events[0], "@timestamp"))
	assert.Equal(t, lines[1:], messages(events[1:]))
	for _, e := range events[1:] {
		assert.JSONEq(t, `["invalid_json"]`, string(e.Get("tags")))
	}
}

func nginxCodec(t testing.TB) func(*Options) {
	parser, err := beacon.NewParser(beacon.DefaultOptions(), []byte("a key of thirty-two bytes, or so"))
	require.NoError(t, err)
	return func(o *Options) { o.Codec, o.Beacons = "nginx", parser }
}

func TestNginxCodecGivesTheEventsOfAnImport(t *testing.T) {
	hit := `{"@timestamp":"2025-01-01T00:30:00+08:00","clientip":"203.0.113.9","url":"/t.gif","args":"t=pageview","status":"200"}`
	s := newShipper(t, nginxCodec(t), func(o *Options) { o.ExcludeLines = []string{"healthz"} })
	lines := []string{strings.Replace(hit, "t.gif", "healthz", 1), hit, "secret=1", hit, hit}
	var imported event.Batch
	var builder event.Builder
	var place beacon.Place
	for i, line := range lines {
		if tag, err := s.group[0].Beacons.NewEncoder().BeginLine(&builder, []byte(line), place); err == nil && i > 0 {
			imported = append(imported, event.Event{JSON: builder.Finish().JSON, Tag: tag})
		}
		place.Advance([]byte(line))
	}
	require.Len(t, imported, 3)

	s.group[0].Once = true
	s.write("access.log", "\ufeff", lines[0], "\r\n\n", lines[1], "\n", lines[2], "\n", lines[3])
	events := s.after(0)
	s.stop()
	s.writeLines("access.log", "", lines[4])
	assert.Equal(t, imported, append(events, s.after(0)...))
	require.Len(t, s.unreadable, 1)
	assert.Equal(t, s.path("access.log")+":4", s.unreadable[0].Where)
	assert.Nil(t, s.unreadable[0].Text)

	s = newShipper(t, nginxCodec(t), tailing)
	s.writeLines("access.log", lines[:2]...)
	require.Empty(t, s.poll())
	s.writeLines("access.log", lines[2:]...)
	assert.Equal(t, imported[1:], s.after(time.Second))
	assert.Contains(t, s.unreadable[0].Where, fmt.Sprint("byte ", len(lines[0])+len(hit)+2))
}

func TestNginxCodecFiltersOtherSitesAsAnImportDoes(t *testing.T) {
	options := beacon.DefaultOptions()
	options.Sites = []string{"shop"}
	parser, err := beacon.NewParser(options, nil)
	require.NoError(t, err)
	s := newShipper(t, func(o *Options) { o.Codec, o.Beacons = "NGINX", parser })
	hit := `{"@timestamp":"2025-01-01T00:00:00Z","url":"/t.gif","args":"t=pageview&site=shop"}`
	s.writeLines("access.log", hit, strings.Replace(hit, "shop", "blog", 1))
	assert.Len(t, s.poll(), 1)
	assert.Equal(t, 1, s.filtered)
	assert.Empty(t, s.unreadable)
}

// Whatever a log holds, every event is valid JSON, and a restart at any byte changes none of the messages.
func FuzzAnyTextWithAnyCodec(f *testing.F) {
	f.Add("T1 begin\n at a\r\nT12 begin\n\xff\nT1 end\n", uint8(0), uint8(12))
	f.Add(`{"a":[1,{"b":"\u9996"}],"path":"x","type":7}`+"\n{\n", uint8(1), uint8(9))
	f.Add(`{"@timestamp":"2025-01-01T00:00:00Z","url":"/t.gif","args":"t=%u"}`+"\nx\n", uint8(2), uint8(70))
	settings := [][]func(*Options){{threads, stackTraces}, {func(o *Options) { o.Codec = codecJSON }}, {nginxCodec(f)}}
	f.Fuzz(func(t *testing.T, content string, choice, cut uint8) {
		read := func(parts ...string) []string {
			s := newShipper(t, settings[int(choice)%len(settings)]...)
			s.group[0].BufferSize = 100
			var events event.Batch
			s.write("app.log", "first\n") // so that the file is not taken for a compressed one
			for _, part := range parts {
				s.write("app.log", part)
				events = append(events, s.after(0)...)
				s.kill()
			}
			events = append(events, s.after(time.Hour)...)
			for _, e := range events {
				require.True(t, json.Valid(e.JSON) && utf8.Valid(e.JSON), "%q", e.JSON)
			}
			return messages(events)
		}
		at := min(int(cut), len(content))
		require.Equal(t, read(content), read(content[:at], content[at:]))
	})
}

func TestGlobsAndExcludedFiles(t *testing.T) {
	s := newShipper(t, paths("a/**/*.log", "b/**.txt", "a/top.log", "none/*"), func(o *Options) { o.ExcludeFiles = []string{"^debug", "/skip/"} })
	for _, name := range []string{"a/top.log", "a/x/y/deep.log", "a/debug.log", "a/skip/no.log", "a/dir.log/no.txt", "b/x/java.txt"} {
		s.writeLines(name, name)
	}
	require.NoError(t, os.Symlink(s.path("a"), s.path("a/loop")))
	assert.ElementsMatch(t, []string{"a/top.log", "a/x/y/deep.log", "b/x/java.txt"}, s.settle())
	assert.Equal(t, 1, strings.Count(s.log.String(), "no file matches"))
}

func TestAnUnreadableFileIsReportedOnceAndTheOthersGoOn(t *testing.T) {
	s := newShipper(t)
	require.NoError(t, os.Symlink(s.path("a.log"), s.path("a.log"))) // unlike a mode, a loop stops root too
	assert.Equal(t, s.writeLines("b.log", "b"), s.settle())
	assert.Equal(t, 1, strings.Count(s.log.String(), "cannot read a file"))
	s.remove("a.log")
	assert.Equal(t, s.writeLines("a.log", "a"), s.poll())
}

func TestOpenFilesAreBounded(t *testing.T) {
	s := newShipper(t)
	for round := range 2 {
		var want []string
		for i := range 2 * maxOpen {
			want = append(want, s.writeLines(fmt.Sprint(i, ".log"), fmt.Sprint(round, " ", i))...)
		}
		assert.Equal(t, want, s.poll())
		assert.Len(t, s.source.handles.open, s.source.handles.limit)
	}
}

func TestReadWaitsForLinesAndOnceEnds(t *testing.T) {
	s := newShipper(t, func(o *Options) { o.IdleTimeout = 10 * time.Millisecond })
	s.start()
	batch, err := s.source.Read(t.Context(), source.Want{Events: 1, Bytes: 1, Wait: time.Millisecond})
	require.NoError(t, err)
	require.Empty(t, batch.Events)
	s.writeLines("app.log", "a", "b")
	batch, err = s.source.Read(t.Context(), source.Want{Events: 9, Bytes: 1, Wait: time.Minute})
	require.NoError(t, err)
	require.Equal(t, []string{"a"}, messages(batch.Events))
	require.NoError(t, batch.Commit(t.Context()))
	s.stop()

	s.group[0].Once = true
	s.start()
	batch, err = s.source.Read(t.Context(), s.want)
	require.NoError(t, err)
	assert.Equal(t, []string{"b"}, messages(batch.Events))
	_, err = s.source.Read(t.Context(), s.want)
	assert.ErrorIs(t, err, io.EOF)
}

func TestBadOptionsNameTheirSetting(t *testing.T) {
	for want, change := range map[string]func(*Options){
		"paths is empty":          paths(),
		`paths: "a[" is not`:      paths("a["),
		"exclude_files: `*.gz`":   func(o *Options) { o.ExcludeFiles = []string{"*.gz"} },
		"include_lines: `(`":      func(o *Options) { o.IncludeLines = []string{"("} },
		`encoding: "klingon"`:     func(o *Options) { o.Encoding = "klingon" },
		`codec is "xml"`:          func(o *Options) { o.Codec = "xml" },
		"idle_timeout":            func(o *Options) { o.IdleTimeout = 0 },
		`multiline.match is "up"`: func(o *Options) { o.Multiline = &merge.Multiline{Pattern: "x", Match: "up"} },
		"reads single lines":      func(o *Options) { nginxCodec(t)(o); stackTraces(o) },
	} {
		options := DefaultOptions()
		options.Paths, options.StateDir = []string{"*.log"}, t.TempDir()
		change(&options)
		_, err := NewGroup([]Options{options}, slog.New(slog.DiscardHandler))
		assert.ErrorContains(t, err, want)
	}
}
