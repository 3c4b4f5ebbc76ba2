package file

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/alogd/alogd/internal/lines"
	"github.com/alogd/alogd/internal/merge"
)

// admitNew starts trails for the new files that globs match, and for unseen generations of rotated logs.
func (s *scan) admitNew() {
	if len(s.found) == 0 && len(s.rotations) == 0 {
		return
	}
	families := map[string][]*trail{}
	for _, t := range s.trails {
		families[t.Family] = append(families[t.Family], t)
	}
	for _, c := range s.found {
		if c.path != "" && !s.followed[c.stat.node] && s.candidates[c.real] != c && (!s.first || s.state.watched(c.path)) {
			s.suspect(c.real, rotation{path: c.path, Since: s.knownUntil(c.path, families[c.real])})
		}
	}
	generations := s.findGenerations()
	candidates := slices.DeleteFunc(s.unclaimed(), func(c *candidate) bool { return c.path == "" && generations[c] == "" })
	// Live files go first, so that a copy of one is known for what it is.
	for _, live := range []bool{true, false} {
		for _, c := range candidates {
			// A generation may have been found through a copy's name, and still belongs with the live log.
			family := s.familyOf(c, families)
			if family == c.real {
				family = cmp.Or(generations[c], family)
			}
			if (family == c.real) != live || s.followed[c.stat.node] {
				continue
			}
			if t := s.admit(c, generations[c], family, families[family]); t != nil {
				families[family], s.unordered[family] = append(families[family], t), true
			}
		}
	}
	s.order()
}

// knownUntil returns up to when a log's generations are known, now that a new file has its name.
// Others may have had the name before, between scans.
func (s *scan) knownUntil(path string, family []*trail) int64 {
	if family != nil {
		newest := slices.MaxFunc(family, func(a, b *trail) int { return cmp.Compare(a.Stat.Modified, b.Stat.Modified) })
		return newest.Stat.Modified
	}
	since := s.firstScan
	if s.state.watched(path) {
		since = s.state.previous.Time
	}
	// Generations that were read and then forgotten must stay out.
	return max(since.UnixNano(), cmp.Or(s.scanned, since).Add(-keepBuried).UnixNano())
}

// findGenerations returns the unseen generations that no glob matches, each with its log's Home.
func (s *scan) findGenerations() map[*candidate]string {
	dirs := map[string]string{} // where to look, and the folder of the logs
	for home := range s.rotations {
		dirs[filepath.Dir(home)] = filepath.Dir(home)
	}
	for _, t := range s.trails {
		if _, rotated := s.rotations[t.Home]; rotated && !t.buried() && dirs[filepath.Dir(t.At)] == "" {
			dirs[filepath.Dir(t.At)] = filepath.Dir(t.Home)
		}
	}
	generations := map[*candidate]string{}
	for dir, homeDir := range dirs {
		for _, entry := range s.list(dir) {
			bySuffix, byInfix := origins(filepath.Join(homeDir, entry.Name()))
			for i, home := range append(bySuffix, byInfix...) {
				r, rotated := s.rotations[home]
				// Without a sure sign of rotation, app.1.log is more likely another program's log.
				if !rotated || !entry.Type().IsRegular() || i >= len(bySuffix) && !r.Certain {
					continue
				}
				if c := s.sibling(filepath.Join(dir, entry.Name())); c != nil && c.path == "" && c.stat.Modified > r.Since {
					generations[c] = home
				}
			}
		}
	}
	return generations
}

// familyOf returns the live log of which c is a generation, or else c's own path.
func (s *scan) familyOf(c *candidate, families map[string][]*trail) string {
	for _, origin := range c.origins {
		if live := s.found[origin]; families[origin] != nil || live != nil && live.path != "" {
			return origin
		}
	}
	return c.real
}

// admit starts a trail for c, unless one of its family accounts for its text.
// If no glob matches c, it takes the name of the log whose rotation led to it.
func (s *scan) admit(c *candidate, rotated, family string, relatives []*trail) *trail {
	path, home := c.path, c.real
	if path == "" {
		path, home = s.rotations[rotated].path, rotated
	}
	if err := c.inspect(); err != nil {
		s.complain(c, err)
		return nil
	}
	for _, t := range relatives {
		if t.buried() && (isRenamed(t, c) || isCopied(t, c)) && s.move(t, c) {
			return nil
		}
	}
	if family != c.real && (c.stat.Size == 0 || slices.ContainsFunc(relatives, func(t *trail) bool { return s.covers(t, c) })) {
		return nil
	}
	t := s.state.newTrail()
	t.Path, t.Home, t.At, t.Family, t.Stat, t.Gzipped = path, home, c.real, family, c.stat, c.gzipped
	t.owner, t.Owner, t.Rules, t.merger, t.active = s.prospector, s.name, s.rulesName, s.rules.NewMerger(merge.State{}), s.now
	if err := s.start(t, c); err != nil {
		s.handles.release(t)
		s.complain(c, err)
		return nil
	}
	s.trails, s.followed[c.stat.node] = append(s.trails, t), true
	return t
}

func (s *scan) complain(c *candidate, err error) {
	beingCompressed := errors.Is(err, io.ErrUnexpectedEOF) && !s.once && s.now.UnixNano()-c.stat.Modified < int64(time.Minute)
	if !beingCompressed {
		s.report(c.real, err)
	}
}

// start sets where a new trail begins. tail_files skips only what a file held when its path entered the configuration.
func (s *scan) start(t *trail, c *candidate) (err error) {
	skip := s.tail && s.first && c.path != "" && (!s.state.watched(c.path) || s.state.onlyOthersFollowed(c.path, s.prospector))
	if skip && c.gzipped {
		return nil // it will not grow, so it may as well be empty
	}
	if t.Seen, err = c.measure(); err != nil {
		return err
	}
	text, err := s.handles.use(t)
	if err != nil || !skip {
		return err
	}
	var reader lines.Reader
	if err := reader.Reset(text, lines.Position{}, s.charset, s.lineLimit); err != nil {
		return err
	}
	if t.position.Position, err = reader.LastLine(t.Seen.Size); err != nil {
		return err
	}
	t.Marked, t.latest = t.position.Offset, t.position.Offset
	if t.Marked > 0 {
		t.position.tally = tallyOfSkipped(&reader, t.Marked)
	}
	t.Checkpoint = t.position
	return nil
}

// covers reports whether c, which has a rotated name, only repeats the start of the trail's text:
// it is a copy, perhaps still being made. If that cannot be told now, it says yes, and the next scan asks again.
func (s *scan) covers(t *trail, c *candidate) bool {
	switch {
	case t.buried():
		return false
	case t.absent():
		// A file that is renamed while it is being compared fails the comparison.
		return t.searches < searchScans && t.Seen.telling() && c.sharesHead(t.Seen)
	case c.copyOf == t:
		return true
	case t.Gzipped && (t.Seen.Size == 0 || len(c.head) == sampleSize && !c.sharesHead(t.Seen)):
		return false
	}
	text, err := s.handles.use(t)
	if err != nil {
		return missing(err)
	}
	ownGzip := c.real == t.At+".gz"
	same, err := repeats(c, text, ownGzip)
	if !t.Gzipped && err == nil {
		err = t.Seen.verify(text)
	}
	if err != nil {
		return missing(err)
	}
	// Two short generations may well be equal, but no generation repeats the start of a later one by chance.
	if same = same && (!t.retired() || ownGzip || len(c.head) == sampleSize || c.stat.Modified == t.Stat.Modified); same && !ownGzip {
		c.copyOf = t
	}
	return same
}

// repeats reports whether text begins with all of c's. For the gzip of that very file, the head is enough.
func repeats(c *candidate, text *content, ownGzip bool) (bool, error) {
	head := make([]byte, sampleSize)
	n, err := text.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	if !bytes.HasPrefix(head[:n], c.head) {
		return false, nil
	}
	if ownGzip && n == len(c.head) {
		return true, nil
	}
	whole, err := c.measure()
	if err != nil {
		return false, err
	}
	return whole.verify(text) == nil, nil
}

// order renumbers the trails of unordered families that have not been begun, oldest first and the
// live file last, so that a log's generations are read in the order they were written.
func (s *scan) order() {
	var fresh []*trail
	for _, t := range s.trails {
		if t.Serial == 0 || s.unordered[t.Family] && !t.buried() && t.untouched() {
			fresh = append(fresh, t)
		}
	}
	slices.SortFunc(fresh, func(a, b *trail) int { return olderFirst(a.Stat, a.At, b.Stat, b.At) })
	for _, retired := range []bool{true, false} {
		for _, t := range fresh {
			if t.retired() == retired {
				t.Serial = s.state.nextSerial()
				s.state.put(t)
			}
		}
	}
	slices.SortFunc(s.trails, bySerial)
}
