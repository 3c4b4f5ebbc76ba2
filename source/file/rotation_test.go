package file

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// runningAndStopped runs a test twice. pause stands for a time in which nothing is read.
func runningAndStopped(t *testing.T, test func(t *testing.T, pause func(*shipper))) {
	t.Run("running", func(t *testing.T) { test(t, func(*shipper) {}) })
	t.Run("stopped", func(t *testing.T) { test(t, (*shipper).stop) })
}

func TestRenamedWhileTheWriterStaysWithTheOldFile(t *testing.T) {
	runningAndStopped(t, func(t *testing.T, pause func(*shipper)) {
		s := newShipper(t, tailing)
		s.write("app.log", "before\n")
		require.Empty(t, s.poll())
		pause(s)
		s.write("app.log", "a\n")
		s.rename("app.log", "app.log.1")
		s.write("app.log.1", "b\n")
		s.write("app.log", "c\n")
		assert.Equal(t, []string{"a", "b", "c"}, s.poll())
		s.write("app.log.1", "late\n")
		late := s.after(time.Minute)
		require.Equal(t, []string{"late"}, messages(late))
		assert.Equal(t, s.path("app.log"), text(late[0], "path"))
		assert.Empty(t, s.settle())
	})
}

func TestCopyTruncateRegrownPastTheOldOffset(t *testing.T) {
	runningAndStopped(t, func(t *testing.T, pause func(*shipper)) {
		s := newShipper(t)
		require.Equal(t, s.writeLines("app.log", "one", "two"), s.poll())
		pause(s)
		want := s.writeLines("app.log", "three")
		s.copyTruncate("app.log.1")
		want = append(want, s.writeLines("app.log", "a much longer first line", "and a second")...)
		assert.Equal(t, want, s.settle())
	})
}

func TestCopyTruncateInTheMiddleOfABacklog(t *testing.T) {
	s := newShipper(t)
	want := s.writeLines("app.log", numbered("old", 20_000)...)
	first := s.next()
	got := messages(first.Events)
	require.NoError(t, first.Commit(t.Context()))
	s.copyTruncate("app.log.1")
	want = append(want, s.writeLines("app.log", numbered("newer", 20_000)...)...)
	assert.Equal(t, want, append(got, messages(s.after(0))...))
}

func TestCopyThatLacksLinesAlreadyRead(t *testing.T) {
	for _, count := range []int{2, 100} {
		s := newShipper(t, paths("app.log*"))
		require.Equal(t, s.writeLines("app.log", numbered("old", count)...), s.poll())
		s.write("app.log.1", s.read("app.log"))
		require.Equal(t, s.writeLines("app.log", "between copy and truncation"), s.poll())
		s.truncateLog()
		assert.Equal(t, s.writeLines("app.log", "new"), s.settle())
	}
}

func TestCopyTruncateUnderAWriterThatKeepsItsOffset(t *testing.T) {
	s := newShipper(t)
	require.Equal(t, s.writeLines("app.log", numbered("first", 50)...), s.poll())
	for i := range 3 {
		hole := strings.Repeat("\x00", len(s.read("app.log")))
		s.copyTruncate(fmt.Sprint("app.log-2025010", i))
		s.write("app.log", hole)
		assert.Equal(t, s.writeLines("app.log", numbered(fmt.Sprint("round", i), 50)...), s.poll())
	}
}

func TestRotationIntoAnotherFolder(t *testing.T) {
	runningAndStopped(t, func(t *testing.T, pause func(*shipper)) {
		s := newShipper(t)
		s.write("old/other.txt", "not ours\n")
		require.Equal(t, s.writeLines("app.log", "a"), s.poll())
		pause(s)
		s.write("app.log", "b\n")
		s.rename("app.log", "old/app.log.2")
		s.write("old/app.log.1", "c\n")
		s.write("app.log", "d\n")
		assert.Equal(t, []string{"b", "c", "d"}, s.settle())
	})
}

func TestALogCreatedAndRotatedBetweenTwoScans(t *testing.T) {
	runningAndStopped(t, func(t *testing.T, pause func(*shipper)) {
		s := newShipper(t, tailing)
		s.write("app.log.7", "from before\n")
		s.ahead += time.Second
		require.Empty(t, s.poll())
		pause(s)
		s.write("app.log.1", "a\n")
		s.write("app.log", "b\n")
		assert.Equal(t, []string{"a", "b"}, s.settle())
	})
}

func TestAGenerationThatScansMissWhileRotationIsAtWork(t *testing.T) {
	for _, interrupt := range []func(*shipper){func(*shipper) {}, (*shipper).kill} {
		s := newShipper(t, paths("app.log"))
		require.Equal(t, s.writeLines("app.log", "first"), s.poll())
		s.rename("app.log", "app.log.2")
		s.writeLines("out of sight", "second")
		s.writeLines("app.log.1", "third")
		s.write("app.log")
		require.Equal(t, []string{"third"}, s.poll())
		for range searchScans {
			require.Empty(t, s.poll())
		}
		interrupt(s)
		s.rename("app.log.2", "app.log.3")
		s.rename("out of sight", "app.log.2")
		assert.Equal(t, []string{"second"}, s.settle())
		assert.Empty(t, s.source.prospectors[0].rotations)
	}
}

func TestAShortGenerationSeenBesideItsNewGzip(t *testing.T) {
	s := newShipper(t, paths("app.log*"))
	require.Equal(t, s.writeLines("app.log", "a"), s.poll())
	s.rename("app.log", "app.log.1")
	s.write("app.log.1.gz", gzipped("a\n"))
	require.Empty(t, s.poll())
	s.remove("app.log.1")
	assert.Empty(t, s.settle())
}

func TestAnEmptyLogThatWasRotatedStillDatesLaterGenerations(t *testing.T) {
	s := newShipper(t, paths("app.log"))
	s.write("app.log")
	s.poll()
	s.remove("app.log")
	s.settle()
	s.stop()
	want := s.writeLines("app.log.1", "a")
	got := s.poll()
	s.kill()
	s.write("app.log")
	assert.Equal(t, want, append(got, s.settle()...))
}

func TestNeighboursAreNotTakenForGenerations(t *testing.T) {
	s := newShipper(t, paths("app.log"))
	require.Equal(t, s.writeLines("app.log", "a"), s.poll())
	for _, name := range []string{"app-2.log", "app.log.lock", "app.logic", "other.log.1", "sub/app.log.1"} {
		s.write(name, "private\n")
	}
	s.rename("app.log", "app.log.1")
	assert.Equal(t, s.writeLines("app.log", "b"), s.settle())
}

func TestADeletedFileIsReadToItsEndAndThenClosed(t *testing.T) {
	s := newShipper(t)
	require.Equal(t, s.writeLines("app.log", "a"), s.poll())
	s.write("app.log", "b\nunfinished")
	s.remove("app.log")
	assert.Equal(t, []string{"b", "unfinished"}, s.settle())
	assert.Empty(t, s.source.handles.open)
}

func TestTruncationWithoutACopyIsReported(t *testing.T) {
	s := newShipper(t)
	s.writeLines("app.log", numbered("old", 20_000)...)
	require.NoError(t, s.next().Commit(t.Context()))
	s.truncateLog()
	assert.Equal(t, s.writeLines("app.log", "new"), s.settle())
	assert.Contains(t, s.log.String(), "no copy was found")
}

func TestAReusedInodeWithTheSameFirstLine(t *testing.T) {
	s := newShipper(t)
	require.Equal(t, s.writeLines("app.log", "header", "a"), s.poll())
	s.stop()
	// Emptying and renaming gives what a deletion and a creation may: a new file with the old node.
	s.truncateLog()
	s.rename("app.log", "other.log")
	assert.Equal(t, s.writeLines("other.log", "header", "b", "c"), s.poll())
}

func TestTheInodeOfAnEmptyLogReusedForACopy(t *testing.T) {
	for _, renameSeen := range []bool{false, true} {
		s := newShipper(t)
		s.write("app.log")
		s.poll()
		if s.rename("app.log", "app.log.1"); renameSeen {
			s.poll()
		}
		s.stop()
		want := s.writeLines("app.log", "a", "b")
		s.writeLines("app.log.1", want...)
		got := s.poll()
		s.truncateLog()
		assert.Equal(t, want, append(got, s.settle()...))
	}
}

func TestEqualAndTinyFilesAreReadAtOnce(t *testing.T) {
	s := newShipper(t)
	require.Empty(t, s.poll())
	same := numbered("same", 100)
	want := slices.Concat(s.writeLines("a.log", same...), s.writeLines("b.log", same...), s.writeLines("c.log", "x"))
	events := s.after(time.Second)
	assert.Equal(t, want, messages(events))
	assert.NotEqual(t, events[0].ID(), events[100].ID())
}

func TestAFileSavedAnewByAnEditorGoesOn(t *testing.T) {
	runningAndStopped(t, func(t *testing.T, pause func(*shipper)) {
		s := newShipper(t)
		require.Equal(t, s.writeLines("app.log", numbered("old", 100)...), s.poll())
		pause(s)
		s.write("saved", s.read("app.log"), "added\n")
		s.rename("saved", "app.log")
		assert.Equal(t, []string{"added"}, s.settle())
	})
}

func TestAFolderThatIsAwayForAWhile(t *testing.T) {
	s := newShipper(t, paths("mount/*.log"))
	require.Equal(t, s.writeLines("mount/app.log", "a"), s.poll())
	s.stop()
	require.NoError(t, os.Rename(s.path("mount"), s.dir+"-away"))
	require.Empty(t, s.settle())
	require.NoError(t, os.Rename(s.dir+"-away", s.path("mount")))
	assert.Empty(t, s.settle())
	assert.Equal(t, s.writeLines("mount/app.log", "b"), s.poll())
}

func TestSymbolicLinks(t *testing.T) {
	runningAndStopped(t, func(t *testing.T, pause func(*shipper)) {
		s := newShipper(t)
		link := func(target, name string) {
			require.NoError(t, os.Symlink(s.path(target), s.path("link")))
			s.rename("link", name)
		}
		s.write("real/first", "a\n")
		link("real/first", "current.log")
		link("real/first", "twin.log")
		link("nowhere", "broken.log")
		require.Equal(t, []string{"a"}, s.poll())
		pause(s)
		s.write("real/first", "b\n")
		s.write("real/second", "c\n")
		link("real/second", "current.log")
		s.remove("twin.log")
		assert.Equal(t, []string{"b", "c"}, s.settle())
	})
}

func TestGzippedFilesThatAGlobMatches(t *testing.T) {
	s := newShipper(t, paths("*"))
	packed := gzipped("a\nb")
	s.write("old.gz", packed[:len(packed)-9])
	s.write("old.xz", "\xfd7zXZ\x00binary\n")
	require.Empty(t, s.poll())
	s.write("old.gz", packed[len(packed)-9:])
	assert.Equal(t, []string{"a", "b"}, s.settle())
	assert.Equal(t, 1, strings.Count(s.log.String(), "not with gzip"))

	s = newShipper(t, paths("*"), tailing)
	s.write("app.log.1.gz", packed)
	require.Empty(t, s.poll())
	s.stop()
	s.rename("app.log.1.gz", "app.log.2.gz")
	assert.Empty(t, s.settle())
}

// Whatever rotation does, and whenever the source looks, stops or dies, each line is delivered once and in order.
func TestRotationProperty(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		glob := rapid.SampledFrom([]string{"app.log", "app.log*"}).Draw(r, "glob")
		s := newShipperIn(r, t.TempDir(), paths(glob), tailing)
		defer s.kill()
		s.want.Events = rapid.SampledFrom([]int{7, 1000}).Draw(r, "batch")
		s.write("app.log")
		s.poll()
		var want []string
		var got receiver
		look := func() {
			switch rapid.SampledFrom([]string{"", "", "", "poll", "batch", "stop", "kill"}).Draw(r, "then") {
			case "poll":
				got.take(r, s.after(time.Second))
			case "batch":
				s.ahead += time.Second
				batch := s.next()
				if got.take(r, batch.Events); batch.Commit != nil && rapid.Bool().Draw(r, "commit") {
					require.NoError(r, batch.Commit(t.Context()))
				} else {
					s.kill()
				}
			case "stop":
				s.stop()
			case "kill":
				s.kill()
			}
		}
		for generation := range rapid.IntRange(1, 5).Draw(r, "generations") {
			for part := range rapid.IntRange(0, 2).Draw(r, "writes") {
				count := rapid.SampledFrom([]int{1, 30}).Draw(r, "lines")
				want = append(want, s.writeLines("app.log", numbered(fmt.Sprint(generation, ".", part), count)...)...)
				look()
			}
			for n := generation; n > 0; n-- {
				for _, suffix := range []string{"", ".gz"} {
					if from := fmt.Sprint("app.log.", n, suffix); s.exists(from) {
						s.rename(from, fmt.Sprint("app.log.", n+1, suffix))
					}
				}
			}
			look()
			if rapid.Bool().Draw(r, "copytruncate") {
				content := s.read("app.log")
				s.write("app.log.1", content[:len(content)/2])
				look()
				s.write("app.log.1", content[len(content)/2:])
				look()
				s.truncateLog()
			} else {
				s.rename("app.log", "app.log.1")
				look()
				s.write("app.log")
			}
			look()
			if name := rapid.SampledFrom([]string{"none", "app.log.1", "app.log.2"}).Draw(r, "compress"); s.exists(name) {
				s.compress(name)
				look()
			}
		}
		for range 5 {
			got.take(r, s.after(time.Minute))
		}
		require.Equal(r, want, messages(got.events))
	})
}

func TestACopyThatIsGzippedBeforeTheTruncationIsNoticed(t *testing.T) {
	s := newShipper(t, paths("app.log", "app.log.?"))
	require.Equal(t, s.writeLines("app.log", numbered("old", 100)...), s.poll())
	s.write("app.log.1", s.read("app.log"))
	require.Empty(t, s.poll())
	s.compress("app.log.1")
	require.Empty(t, s.poll())
	s.truncateLog()
	assert.Equal(t, s.writeLines("app.log", "new"), s.settle())
}

// logrotate gives a gzipped generation the time of its last line, but only after writing it.
func TestAShortGzippedGenerationIsBackdated(t *testing.T) {
	s := newShipper(t, paths("app.log*"))
	require.Equal(t, s.writeLines("app.log", "old"), s.poll())
	s.copyTruncate("app.log.1")
	s.compress("app.log.1")
	written := s.now().Add(5 * time.Second)
	require.NoError(t, os.Chtimes(s.path("app.log.1.gz"), written, written))
	require.Empty(t, s.poll())
	require.NoError(t, os.Chtimes(s.path("app.log.1.gz"), written, written.Add(-2*time.Second)))
	assert.Empty(t, s.settle())
}
