package file

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// searchScans is for how many scans a moved file is looked for. One may not do: while rotation
// is renaming a row of files, a listing can miss any of them.
const searchScans = 3

// scan is one look at a prospector's files.
type scan struct {
	*prospector
	now   time.Time
	first bool
	// followed is the files that trails account for.
	followed map[node]bool
	// found is the candidates, by real path.
	found map[string]*candidate
	// names caches the listings of folders.
	names map[string][]os.DirEntry
	// unordered is the families in which a generation has shown its first text.
	unordered map[string]bool
}

// look brings the trails up to date with the disk, and starts trails for new files.
func (p *prospector) look(now time.Time) {
	began := time.Now()
	s := &scan{
		prospector: p, now: now, first: p.scanned.IsZero(),
		followed: make(map[node]bool, len(p.trails)), found: map[string]*candidate{}, names: map[string][]os.DirEntry{},
		unordered: map[string]bool{},
	}
	p.firstScan = cmp.Or(p.firstScan, now)
	p.earlierProblems, p.problems = p.problems, map[string]string{}
	inPlace := make(map[string]bool, len(p.trails))
	for _, t := range p.trails {
		if t.buried() {
			continue
		}
		if s.check(t); !t.lost {
			s.followed[t.Stat.node], inPlace[t.At] = true, true
		}
	}
	for _, glob := range p.Globs {
		paths := expand(glob)
		if s.first && len(paths) == 0 {
			s.explainEmpty(glob)
		}
		for _, path := range paths {
			if !inPlace[path] && !p.excludes(path) {
				s.matched(path)
			}
		}
	}
	// One slow scan says nothing of the next.
	took := time.Since(began)
	p.cost, p.lastCost = min(took, p.lastCost), took
	s.recoverLost()
	s.admitNew()
	s.ageRotations()
	p.candidates, p.scanned = s.found, now
}

func (s *scan) explainEmpty(glob string) {
	if dir, err := os.Open(filepath.Dir(glob)); err == nil {
		_ = dir.Close() // it was only a trial
	} else if errors.Is(err, os.ErrPermission) {
		s.report(glob, err)
		return
	}
	s.log.Warn("no file matches yet", "path", glob)
}

// check notes whether a trail's file has grown, or has left its place.
func (s *scan) check(t *trail) {
	found, err := statPath(t.At)
	if err != nil && !missing(err) {
		s.report(t.At, err)
		return
	}
	// Nothing shows that a rotated file that was empty and closed is still the same one.
	doubtful := t.Seen.Size == 0 && t.text == nil && t.At != t.Family && found != t.Stat
	if err == nil && found.node == t.Stat.node && !doubtful {
		t.lost = false
	} else if s.lose(t); t.text == nil {
		return
	} else if found, err = statFile(t.text.file); err != nil {
		s.handles.release(t)
		return
	}
	if found == t.Stat && !t.stale {
		return
	}
	switch err := s.update(t, found); {
	case missing(err):
		s.lose(t)
		// A gzipped file's time is set after it is written, so its node still speaks for it.
		if t.text != nil && !t.Gzipped {
			t.Stat.node = node{} // the node now holds another text
		}
		s.handles.release(t)
	case err != nil:
		s.report(t.At, err)
	}
}

func (s *scan) update(t *trail, found stat) error {
	text, err := s.handles.use(t)
	if err != nil {
		return err
	}
	if t.Gzipped {
		if found != t.Stat {
			return errReplaced
		}
		t.stale = false
		return nil
	}
	// In this order, a truncation between the two steps is noticed.
	seen, err := takeFingerprint(text, found.Size)
	if err == nil {
		err = t.Seen.verify(text)
	}
	if err != nil {
		return err
	}
	if !t.Seen.telling() && t.At == t.Home {
		// So little was known of the file that it may have been filled, copied and emptied unnoticed.
		s.suspect(t.Home, rotation{path: t.Path, Since: t.Stat.Modified})
	}
	t.Stat, t.stale = found, false
	s.grow(t, seen)
	return nil
}

// grow records a later look at a trail's text.
func (s *scan) grow(t *trail, seen fingerprint) {
	if t.Seen.Size == 0 {
		s.unordered[t.Family] = true // an empty file's node may have passed to a later generation
	}
	if seen != t.Seen {
		t.Before, t.Seen, t.active, t.flushed = t.Seen, seen, s.now, false
	}
	s.state.put(t)
}

func (s *scan) lose(t *trail) {
	if t.lost {
		return
	}
	t.lost, t.stale, t.searches, t.active = true, false, 0, s.now
	if t.At == t.Home {
		s.suspect(t.Home, rotation{path: t.Path, Since: t.Stat.Modified, Certain: true})
	}
}

// matched makes a candidate of a name that a glob gave, unless a trail follows its file.
func (s *scan) matched(path string) {
	found, err := statPath(path)
	if err == nil && s.followed[found.node] {
		return
	}
	var resolved string
	if err == nil {
		resolved, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		s.report(path, err)
	} else if !s.state.owns(path) {
		s.consider(path, resolved, found)
	}
}

// sibling returns the candidate for a file that no glob need match, or nil.
func (s *scan) sibling(path string) *candidate {
	if c := s.found[path]; c != nil {
		return c
	}
	found, err := statPath(path)
	if err != nil || s.followed[found.node] {
		return nil
	}
	return s.consider("", path, found)
}

func (s *scan) consider(path, resolved string, found stat) *candidate {
	if c := s.found[resolved]; c != nil {
		return c
	}
	c := s.candidates[resolved]
	if c == nil || c.stat != found || c.path != path {
		c = newCandidate(path, resolved, found)
	}
	s.found[resolved] = c
	return c
}

// list returns a folder's entries, or as many as could be read.
func (s *scan) list(dir string) []os.DirEntry {
	entries, listed := s.names[dir]
	if !listed {
		entries, _ = os.ReadDir(dir)
		s.names[dir] = entries
	}
	return entries
}

// unclaimed returns the candidates that no trail has taken, oldest first.
func (s *scan) unclaimed() []*candidate {
	var all []*candidate
	for _, c := range s.found {
		if !s.followed[c.stat.node] {
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(a, b *candidate) int { return olderFirst(a.stat, a.real, b.stat, b.real) })
	return all
}
