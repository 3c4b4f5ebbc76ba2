package file

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alogd/alogd/internal/journal"
	"github.com/alogd/alogd/internal/merge"
	"github.com/alogd/alogd/internal/regex"
)

const (
	stateFile    = "offsets.jsonl"
	stateVersion = 1

	// The names in the journal. A prefix is followed by a trail's id, or by the Home of a rotated log.
	scanKey        = "scan"
	trailPrefix    = "file/"
	heldPrefix     = "held/"
	rotationPrefix = "rotation/"
)

// state is the offsets file, and the changes that it has yet to be given.
type state struct {
	journal *journal.Journal
	dir     string
	changes map[string]any
	// previous is the last scan of the process before.
	previous savedScan
	// followers lists, by Path, the prospectors that took over a trail from that process.
	followers map[string][]*prospector
	serial    int
}

// savedScan says which files were being watched, and until when.
type savedScan struct {
	Time       time.Time   `json:"time"`
	Selections []selection `json:"selections"`
}

// openState reads the offsets file and hands its trails to the prospectors.
func openState(dir string, prospectors []*prospector, log *slog.Logger) (*state, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, stateFile)
	saved, damaged, err := journal.Open(path, stateVersion)
	if err != nil {
		return nil, fmt.Errorf("read the offsets: %w", err)
	}
	s := &state{journal: saved, dir: dir, changes: map[string]any{}, followers: map[string][]*prospector{}}
	var trails []*trail
	held := map[*trail]merge.State{}
	for key, value := range saved.Values() {
		if home, isRotation := strings.CutPrefix(key, rotationPrefix); isRotation && !resumeRotation(home, value, prospectors) {
			s.changes[key] = nil
		}
		id, isTrail := strings.CutPrefix(key, trailPrefix)
		if !isTrail {
			continue
		}
		t, state, err := decodeTrail(id, value, saved.Values()[heldPrefix+id])
		if err != nil {
			damaged++
			s.changes[key] = nil
			continue
		}
		trails, held[t], s.serial = append(trails, t), state, max(s.serial, t.Serial)
	}
	if value := saved.Values()[scanKey]; value != nil && s.previous.decode(value) != nil {
		damaged++
	}
	if damaged > 0 {
		log.Warn("parts of the offsets file are damaged, so some lines may be sent again", "path", path, "parts", damaged)
	}
	slices.SortFunc(trails, bySerial)
	s.assign(trails, prospectors)
	for _, t := range trails {
		s.resume(t, held[t])
	}
	return s, nil
}

func decodeTrail(id string, value, heldValue []byte) (t *trail, held merge.State, err error) {
	t = new(trail)
	decoded, err := hex.DecodeString(id)
	copy(t.id[:], decoded)
	if err = errors.Join(err, json.Unmarshal(value, &t.savedTrail)); heldValue != nil {
		err = errors.Join(err, json.Unmarshal(heldValue, &held))
	}
	for _, name := range t.names() {
		var bad error
		*name, bad = strconv.Unquote(`"` + *name + `"`)
		err = errors.Join(err, bad)
	}
	return t, held, err
}

// MarshalJSON escapes the names as Go does, since JSON cannot hold one that is not UTF-8.
func (t *trail) MarshalJSON() ([]byte, error) {
	saved := t.savedTrail
	for _, name := range saved.names() {
		quoted := strconv.Quote(*name)
		*name = quoted[1 : len(quoted)-1]
	}
	return json.Marshal(saved)
}

func (t *savedTrail) names() [4]*string { return [...]*string{&t.Path, &t.Home, &t.At, &t.Family} }

func (s *savedScan) decode(value []byte) error {
	err := json.Unmarshal(value, s)
	for i := range s.Selections {
		var bad error
		s.Selections[i].exclude, bad = regex.CompileSet(s.Selections[i].Exclude, func(error) {})
		err = errors.Join(err, bad)
	}
	return err
}

// assign gives each trail to a prospector that selects its file. Prospectors have no names, and users
// reorder and edit them, so the one whose settings are most like its last owner's gets it.
func (s *state) assign(trails []*trail, prospectors []*prospector) {
	type claim struct {
		*prospector
		path string
	}
	// When two prospectors read one file, each must get the trails of just one earlier owner.
	claims := map[claim]string{}
	for _, alike := range []func(*trail, *prospector) bool{
		func(t *trail, p *prospector) bool { return t.Owner == p.name },
		func(t *trail, p *prospector) bool { return t.Rules == p.rulesName },
		func(*trail, *prospector) bool { return true },
	} {
		for _, t := range trails {
			for _, p := range prospectors {
				earlier, claimed := claims[claim{p, t.Path}]
				if t.owner == nil && alike(t, p) && (!claimed || earlier == t.Owner) && (p.matches(t.Path) || p.matches(t.Home)) {
					t.owner, claims[claim{p, t.Path}] = p, t.Owner
				}
			}
		}
	}
}

func (s *state) resume(t *trail, held merge.State) {
	p := t.owner
	if p == nil {
		// Its path has left the configuration. The offset is kept while the file lasts, in case the path comes back.
		if _, err := statPath(t.Home); missing(err) {
			s.remove(t)
		}
		return
	}
	if t.Rules != p.rulesName {
		t.Sent = 0 // it counted other records
	}
	if t.Owner != p.name {
		t.Owner, t.Rules = p.name, p.rulesName
		s.put(t)
	}
	t.position, t.latest, t.committed = t.Checkpoint, t.Checkpoint.Offset, t.Sent
	t.merger, t.lost, t.active = p.rules.NewMerger(held), t.buried(), time.Now()
	p.trails, s.followers[t.Path] = append(p.trails, t), append(s.followers[t.Path], p)
}

// watched reports whether the process before would have read a file at path.
func (s *state) watched(path string) bool {
	return slices.ContainsFunc(s.previous.Selections, func(earlier selection) bool { return earlier.matches(path) })
}

// onlyOthersFollowed reports whether the file at path is known, but new to p.
func (s *state) onlyOthersFollowed(path string, p *prospector) bool {
	return s.followers[path] != nil && !slices.Contains(s.followers[path], p)
}

// owns reports whether path is one of the state's own files, which a wide glob may match.
func (s *state) owns(path string) bool {
	return strings.HasPrefix(path, filepath.Join(s.dir, stateFile))
}

func (s *state) newTrail() *trail {
	t := new(trail)
	_, _ = rand.Read(t.id[:]) // it never fails
	return t
}

func (s *state) nextSerial() int {
	s.serial++
	return s.serial
}

func (t *trail) key(prefix string) string { return prefix + hex.EncodeToString(t.id[:]) }

func (s *state) put(t *trail) { s.changes[t.key(trailPrefix)] = t }

func (s *state) putHeld(t *trail, held merge.State) {
	if key := t.key(heldPrefix); held.Block != nil || held.Transactions != nil {
		s.changes[key] = held
	} else if s.changes[key] != nil || s.journal.Values()[key] != nil {
		s.changes[key] = nil
	}
}

func (s *state) remove(t *trail) {
	s.changes[t.key(trailPrefix)], s.changes[t.key(heldPrefix)] = nil, nil
}

// putScan notes what the prospectors watch. Each must have scanned.
func (s *state) putScan(prospectors []*prospector) {
	scan := savedScan{Time: prospectors[0].scanned}
	for _, p := range prospectors {
		if scan.Selections = append(scan.Selections, p.selection); p.scanned.Before(scan.Time) {
			scan.Time = p.scanned
		}
	}
	s.changes[scanKey] = scan
}

// save writes the changes as one.
func (s *state) save(sync bool) error {
	if err := s.journal.Write(s.changes, sync); err != nil {
		return fmt.Errorf("save the offsets: %w", err)
	}
	clear(s.changes)
	return nil
}
