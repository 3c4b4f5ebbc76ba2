package file

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/merge"
	"github.com/alogd/alogd/source"
)

// receiver keeps each id once, as the store does, and requires a repeat to equal its original.
type receiver struct {
	events  event.Batch
	byID    map[event.ID]string
	repeats int
}

func (r *receiver) take(t require.TestingT, events event.Batch) {
	if r.byID == nil {
		r.byID = map[event.ID]string{}
	}
	for _, e := range cloned(events) {
		if original, repeated := r.byID[e.ID()]; repeated {
			require.Equal(t, original, string(e.JSON))
			r.repeats++
			continue
		}
		r.byID[e.ID()], r.events = string(e.JSON), append(r.events, e)
	}
}

func TestHalfALineARestartAndTheOtherHalf(t *testing.T) {
	for _, end := range []func(*shipper){(*shipper).stop, (*shipper).kill} {
		s := newShipper(t)
		s.write("app.log", "one\ntw")
		require.Equal(t, []string{"one"}, s.settle())
		end(s)
		s.write("app.log", "o\n")
		assert.Equal(t, []string{"two"}, s.poll())
	}
}

func TestUncommittedEventsComeAgainUnchanged(t *testing.T) {
	s := newShipper(t)
	s.writeLines("app.log", "a", "a")
	sent := cloned(s.next().Events)
	s.ahead += time.Hour
	s.writeLines("app.log", "b")
	sent = append(sent, cloned(s.next().Events)...)
	s.kill()
	s.want.Events = 1
	assert.Equal(t, sent, s.after(48*time.Hour))
	assert.NotEqual(t, sent[0].ID(), sent[1].ID())
	assert.WithinDuration(t, sent[0].Time().Add(time.Hour), sent[2].Time(), time.Minute)
}

func TestTailFilesSkipsOnlyWhatANewPathHolds(t *testing.T) {
	s := newShipper(t, tailing)
	s.write("a.log", "old\nbegun")
	s.write("b.txt", "old\n")
	require.Empty(t, s.poll())
	s.write("a.log", " and ended\n")
	s.write("later.log", "new file\n")
	assert.Equal(t, []string{"begun and ended", "new file"}, s.poll())

	s.kill()
	s.write("stopped.log", "while stopped\n")
	s.group[0].Paths = []string{"*"}
	assert.Equal(t, []string{"while stopped"}, s.poll())
	assert.Equal(t, s.writeLines("b.txt", "added path"), s.poll())
}

func TestOnce(t *testing.T) {
	s := newShipper(t, tailing, once, threads)
	s.write("app.log", "a\nT1 begin\nhalf")
	assert.Equal(t, []string{"a", "half", "T1 begin"}, s.poll())
	s.stop()
	assert.Empty(t, s.poll())
	s.stop()
	s.write("app.log", " and half\nb")
	assert.Equal(t, []string{"half and half", "b"}, s.poll())
	s.stop()
	s.write("app.log", "\r\nc\n")
	assert.Equal(t, []string{"c"}, s.poll())
}

func TestOffsetsSurviveEditsOfTheProspectors(t *testing.T) {
	s := newShipper(t)
	errors, all, other := s.group[0], s.group[0], s.group[0]
	errors.IncludeLines, errors.Type = []string{"ERROR"}, "errors"
	other.Paths = []string{"*.txt"}
	s.group = []Options{errors, all, other}
	write := func(round string) []string {
		s.writeLines("app.log", "ERROR "+round, "INFO "+round)
		s.writeLines("app.txt", "text "+round)
		return []string{"ERROR " + round, "ERROR " + round, "INFO " + round, "text " + round}
	}
	require.ElementsMatch(t, write("first"), s.poll())

	s.stop()
	errors.Paths, all.Fields = []string{"more/*", "app.log"}, map[string]string{"team": "x"}
	s.group = []Options{other, all, errors}
	require.ElementsMatch(t, write("reordered and edited"), s.poll())

	s.stop()
	s.group = []Options{errors}
	require.Equal(t, write("removed")[:1], s.poll())

	s.stop()
	all.Paths = []string{"*.txt", "*.log"}
	s.group = []Options{all, errors}
	assert.ElementsMatch(t, []string{"ERROR removed", "INFO removed", "text removed"}, s.poll())
}

func TestASecondProspectorOnAKnownFileStartsAtItsEnd(t *testing.T) {
	s := newShipper(t, tailing)
	require.Empty(t, s.poll())
	require.Equal(t, s.writeLines("app.log", "a"), s.poll())
	s.stop()
	s.group = append(s.group, s.group[0])
	require.Empty(t, s.poll())
	s.write("app.log", "b\n")
	assert.Equal(t, []string{"b", "b"}, s.poll())
}

func TestHeldLinesSurviveTheRemovalOfTheirRulesAndTheirFile(t *testing.T) {
	s := newShipper(t, threads)
	s.write("app.log", "T1 begin\nT1 x\n")
	require.Empty(t, s.poll())
	s.stop()
	s.remove("app.log")
	s.group[0].Transactions = nil
	assert.Equal(t, []string{"T1 begin\nT1 x"}, s.settle())
}

func TestAFileNameThatIsNotUTF8(t *testing.T) {
	s := newShipper(t)
	name := "\xc8\xd5\xd6\xbe \"1\".log"
	if os.WriteFile(s.path(name), nil, 0o600) != nil {
		t.Skip("this file system refuses the name")
	}
	require.Equal(t, s.writeLines(name, "a"), s.poll())
	s.stop()
	assert.Equal(t, s.writeLines(name, "b"), s.settle())
}

func TestNothingIsSentBeforeItsMarkIsSaved(t *testing.T) {
	s := newShipper(t)
	s.write("app.log", "a\n")
	obstacle := filepath.Join(s.group[0].StateDir, stateFile+".tmp")
	require.NoError(t, os.MkdirAll(obstacle, 0o700))
	s.start()
	for range 2 {
		_, err := s.source.Read(t.Context(), s.want)
		require.ErrorContains(t, err, "save the offsets")
	}
	require.NoError(t, os.Remove(obstacle))
	assert.Equal(t, []string{"a"}, s.poll())
}

// However the text is cut into writes and batches, and wherever the process stops or dies, the events are
// those of one undisturbed merger. Only a kill repeats any.
func TestMergingAcrossChunksAndRestartsProperty(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		s := newShipperIn(r, t.TempDir(), threads, func(o *Options) {
			o.Transactions.Timeout, o.Transactions.MaxLines = time.Hour, 5
			if rapid.Bool().Draw(r, "multiline") {
				o.Multiline = &merge.Multiline{Pattern: `^T`, Timeout: time.Hour, MaxLines: 3}
			}
		})
		defer s.kill()
		lines, content := drawLog(r)
		kills, timeouts := rapid.Bool().Draw(r, "kills"), rapid.Bool().Draw(r, "time-outs")
		var got receiver
		var inFlight []source.Batch
		commit := func(count int) {
			for _, batch := range inFlight[:count] {
				require.NoError(r, batch.Commit(t.Context()))
			}
			inFlight = inFlight[count:]
		}
		for content != "" {
			switch rapid.SampledFrom([]string{"write", "write", "read", "read", "commit", "restart", "wait"}).Draw(r, "step") {
			case "write":
				size := min(rapid.SampledFrom([]int{1, 4, 30, 30_000}).Draw(r, "bytes"), len(content))
				s.write("app.log", content[:size])
				content = content[size:]
			case "read":
				s.ahead += time.Second
				s.want.Events = rapid.IntRange(1, 4).Draw(r, "batch")
				if batch := s.next(); batch.Commit != nil {
					got.take(r, batch.Events)
					inFlight = append(inFlight, batch)
				}
			case "commit":
				commit(min(1, len(inFlight)))
			case "restart":
				if kills {
					inFlight = nil
					s.kill()
				}
				commit(len(inFlight))
				s.stop()
			case "wait":
				if timeouts {
					s.ahead += 40 * time.Minute
				}
			}
		}
		commit(len(inFlight))
		for range 3 {
			got.take(r, s.after(2*time.Hour))
		}
		require.True(r, kills || got.repeats == 0, "a clean restart repeated an event")
		require.ElementsMatch(r, lines, strings.FieldsFunc(strings.Join(messages(got.events), "\n"), func(c rune) bool { return c == '\n' }))
		if !timeouts {
			require.ElementsMatch(r, mergeUndisturbed(r, s.group[0], lines), messages(got.events))
		}
	})
}

func drawLog(r *rapid.T) (lines []string, content string) {
	for i := range rapid.IntRange(1, 25).Draw(r, "lines") {
		line := rapid.SampledFrom([]string{"T1", "T12", "T2", " at"}).Draw(r, "thread") +
			rapid.SampledFrom([]string{" begin", " 上", " end"}).Draw(r, "word") + fmt.Sprint(" #", i)
		if rapid.IntRange(0, 9).Draw(r, "long") == 0 {
			line += strings.Repeat(".", smallState) // the checkpoint then lags behind the commits
		}
		lines, content = append(lines, line), content+line+"\n"
	}
	return lines, content
}

func mergeUndisturbed(t require.TestingT, options Options, lines []string) (records []string) {
	rules, err := merge.Compile(options.Multiline, options.Transactions, nil)
	require.NoError(t, err)
	merger, emit := rules.NewMerger(merge.State{}), func(record merge.Record) { records = append(records, string(record.Text)) }
	for _, line := range lines {
		merger.Add(merge.Record{Text: []byte(line)}, emit)
	}
	for merger.Size() > 0 {
		merger.Expire(merge.Never, emit)
	}
	return records
}
