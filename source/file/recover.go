package file

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// recoverLost finds where the text of each lost trail has gone.
func (s *scan) recoverLost() {
	var lost []*trail
	listed := map[string]bool{}
	for _, t := range s.trails {
		if !t.lost || t.buried() {
			continue
		}
		lost = append(lost, t)
		if t.searches++; t.searches <= searchScans {
			s.gather(filepath.Dir(t.At), listed)
			s.gather(filepath.Dir(t.Home), listed)
		}
	}
	if lost = s.match(lost); lost == nil {
		return
	}
	// logrotate's olddir is usually a folder beside the log.
	for _, t := range lost {
		if t.searches <= searchScans {
			s.gatherBelow(t)
		}
	}
	for _, t := range s.match(lost) {
		if t.text != nil {
			s.followed[t.Stat.node] = true
		}
	}
}

func (s *scan) gather(dir string, listed map[string]bool) {
	if listed[dir] {
		return
	}
	listed[dir] = true
	for _, entry := range s.list(dir) {
		if entry.Type().IsRegular() {
			s.sibling(filepath.Join(dir, entry.Name()))
		}
	}
}

func (s *scan) gatherBelow(t *trail) {
	dir, name := filepath.Split(t.Home)
	for _, folder := range s.list(dir) {
		if !folder.IsDir() {
			continue
		}
		for _, entry := range s.list(dir + folder.Name()) {
			if entry.Type().IsRegular() && strings.HasPrefix(entry.Name(), name) {
				s.sibling(filepath.Join(dir, folder.Name(), entry.Name()))
			}
		}
	}
}

// match moves lost trails to candidates, by the strongest evidence first, and returns those left over.
func (s *scan) match(lost []*trail) []*trail {
	if len(lost) == 0 {
		return nil
	}
	candidates := s.unclaimed()
	for _, test := range []func(*trail, *candidate) bool{isRenamed, isCopied, isCopiedShort, isFilledAndRenamed} {
		lost = slices.DeleteFunc(lost, func(t *trail) bool {
			return slices.ContainsFunc(candidates, func(c *candidate) bool {
				return test(t, c) && !s.followed[c.stat.node] && s.move(t, c)
			})
		})
	}
	if len(lost) == 0 {
		return nil
	}
	return lost
}

// isRenamed reports whether c is the trail's own file. A node alone does not prove it, unless the file
// is still open: the node of a deleted file is soon given to another.
func isRenamed(t *trail, c *candidate) bool {
	switch {
	case c.stat.node != t.Stat.node || !c.holds(t.Seen):
		return false
	case t.text != nil || c.stat == t.Stat:
		return true
	case c.real == t.Home:
		return t.Seen.telling() && c.stat.Size > t.Stat.Size
	case t.Seen.Size == 0:
		return false
	}
	return t.Seen.telling() || c.rotatedFrom(t) || !t.buried() && sharesStem(c.real, t.Home)
}

// isCopied reports whether c is another file that holds the trail's text.
func isCopied(t *trail, c *candidate) bool {
	// Some tools keep the time of a file that they compress only to the second.
	recent := c.stat.Modified/int64(time.Second) >= t.Stat.Modified/int64(time.Second)
	var plausible bool
	switch {
	case t.Seen.Size == 0:
	case c.real == t.Home:
		// It was saved by an editor, restored, or mounted anew. A few equal bytes more likely mean a new run of the writer.
		remounted := t.Stat.node != node{} && c.stat.Device != t.Stat.Device
		plausible = c.stat.Modified == t.Stat.Modified && c.stat.Size == t.Stat.Size || t.Gzipped ||
			!t.buried() && remounted || t.Seen.telling() && (!t.buried() || c.stat.Size > t.Stat.Size)
	case t.Seen.telling():
		plausible = recent && !t.buried() || c.rotatedFrom(t)
	default:
		plausible = recent && (c.rotatedFrom(t) || !t.buried() && c.path == "" && sharesStem(c.real, t.Home))
	}
	return plausible && c.holds(t.Seen)
}

// isCopiedShort reports whether c is a copy that lacks the end of what was seen: copytruncate
// destroys the lines that are written between its two steps, and a scan may have seen them.
func isCopiedShort(t *trail, c *candidate) bool {
	if t.text != nil || !c.rotatedFrom(t) || c.stat.Modified < t.Stat.Modified-int64(time.Minute) {
		return false
	}
	if (!t.Seen.telling() || !c.sharesHead(t.Seen)) && (t.Before.Size == 0 || !c.sharesHead(t.Before)) {
		return false
	}
	whole, err := c.measure()
	return err == nil && whole.Size < t.Seen.Size && (whole.Size < t.Before.Size || c.holds(t.Before))
}

// isFilledAndRenamed is isRenamed for a file that was last seen empty, so that only its node speaks for it.
// That node may since have been given to a copy of the live file.
func isFilledAndRenamed(t *trail, c *candidate) bool {
	if t.Seen.Size > 0 || t.buried() || c.stat.node != t.Stat.node || c.real != t.At && !c.rotatedFrom(t) || c.inspect() != nil || c.gzipped {
		return false
	}
	found, err := statPath(t.Family)
	live := newCandidate(t.Path, t.Family, found)
	return err != nil || live.inspect() != nil || !bytes.HasPrefix(live.head, c.head)
}

// move makes a trail go on in a candidate, and reports whether that could be read.
func (s *scan) move(t *trail, c *candidate) bool {
	seen := t.Seen
	if !t.Gzipped || c.stat != t.Stat {
		var err error
		if seen, err = c.measure(); err != nil {
			return false
		}
	}
	if seen.Size < t.Seen.Size {
		t.Marked = min(t.Marked, seen.Size)
		for i := range t.Marks {
			t.Marks[i].End = min(t.Marks[i].End, seen.Size)
		}
		t.forgetSent()
	}
	if c.stat.node != t.Stat.node {
		s.handles.release(t)
	}
	if c.path != "" && !c.rotatedFrom(t) {
		t.Path, t.Home, t.Family = c.path, c.real, c.real // it has a name of its own now
	}
	t.At, t.Stat, t.Gzipped = c.real, c.stat, c.gzipped
	t.lost, t.Buried, t.active = false, time.Time{}, s.now
	s.grow(t, seen)
	s.followed[c.stat.node] = true
	return true
}

// olderFirst orders generations: by time, and within one tick of the clock app.log.10, app.log.9, app.log.
func olderFirst(a stat, aPath string, b stat, bPath string) int {
	return cmp.Or(cmp.Compare(a.Modified, b.Modified), len(bPath)-len(aPath), strings.Compare(bPath, aPath))
}
