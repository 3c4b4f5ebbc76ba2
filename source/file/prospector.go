package file

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/alogd/alogd/internal/lines"
	"github.com/alogd/alogd/internal/merge"
	"github.com/alogd/alogd/internal/regex"
)

// prospector keeps the trails of the files that one Options selects.
type prospector struct {
	selection
	charset          *lines.Charset
	include, exclude regex.Set
	rules            *merge.Rules
	encoder          *encoder
	lineLimit        int
	interval         time.Duration
	tail, once       bool
	// name sums up all the settings, and rulesName those that decide which records a text gives.
	name, rulesName string

	state   *state
	handles *handles
	log     *slog.Logger

	// trails are in the order of their serials.
	trails []*trail
	// candidates is what the last scan looked at and left alone, by real path.
	candidates map[string]*candidate
	// rotations is the logs that may have generations nobody has seen, by Home.
	rotations map[string]rotation
	// problems is what has been said of each path, so that it is said once.
	problems, earlierProblems map[string]string

	firstScan, scanned, nextScan time.Time
	// cost is how long it takes to look at the files when nothing has moved.
	cost, lastCost time.Duration
	// slowMatch is when a match that took too long was last reported.
	slowMatch time.Time
}

func newProspector(o Options, log *slog.Logger) (*prospector, error) {
	p := &prospector{
		lineLimit: int(o.BufferSize), interval: o.IdleTimeout, tail: o.TailFiles && !o.Once, once: o.Once,
		log: log, rotations: map[string]rotation{}, problems: map[string]string{},
	}
	if o.IdleTimeout <= 0 || o.BufferSize <= 0 {
		return nil, errors.New("idle_timeout and buffer_size must be above zero")
	}
	var err error
	if p.selection, err = newSelection(o.Paths, o.ExcludeFiles, p.gaveUp); err != nil {
		return nil, err
	}
	if p.charset, err = lines.LookupCharset(o.Encoding); err != nil {
		return nil, fmt.Errorf("encoding: %w", err)
	}
	if p.include, err = regex.CompileSet(o.IncludeLines, p.gaveUp); err != nil {
		return nil, fmt.Errorf("include_lines: %w", err)
	}
	if p.exclude, err = regex.CompileSet(o.ExcludeLines, p.gaveUp); err != nil {
		return nil, fmt.Errorf("exclude_lines: %w", err)
	}
	if p.rules, err = merge.Compile(o.Multiline, o.Transactions, p.gaveUp); err != nil {
		return nil, err
	}
	if p.encoder, err = newEncoder(o); err != nil {
		return nil, err
	}
	p.rulesName = summary(o.Encoding, o.BufferSize, o.IncludeLines, o.ExcludeLines, o.Multiline, o.Transactions)
	p.name = summary(p.rulesName, p.selection, cmp.Or(o.Codec, codecPlain), o.Type, o.Fields)
	return p, nil
}

func summary(settings ...any) string {
	text, _ := json.Marshal(settings) // they are strings and numbers
	return strconv.FormatUint(xxh3.Hash(text), 36)
}

// keeps applies include_lines and exclude_lines.
func (p *prospector) keeps(line []byte) bool {
	return (p.include == nil || p.include.Match(line)) && !p.exclude.Match(line)
}

func (p *prospector) gaveUp(err error) {
	if time.Since(p.slowMatch) > time.Minute {
		p.slowMatch = time.Now()
		p.log.Warn("a line counts as not matching; simplify the expression", "error", err)
	}
}

// report logs a file's problem unless the last scan had it too. A file that is just not there has none.
func (p *prospector) report(path string, err error) {
	if missing(err) {
		return
	}
	if p.problems[path] != err.Error() && p.earlierProblems[path] != err.Error() {
		p.log.Warn("cannot read a file; the others go on", "path", path, "error", err)
	}
	p.problems[path] = err.Error()
}
