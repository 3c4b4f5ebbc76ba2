package file

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/merge"
)

const (
	codecPlain = "plain"
	codecJSON  = "json"
	codecNginx = "nginx"
)

// encoder makes events of a prospector's records.
type encoder struct {
	json bool
	// beacons is nil unless the codec is nginx.
	beacons                  *beacon.Encoder
	eventType, tag, hostname string
	fields                   []field
	// A configured field named path or offset takes the place of ours.
	ownPath, ownOffset bool
	maxDepth           int

	seed    []byte
	members []event.Field
	tags    []string
}

type field struct {
	key   event.Key
	value string
}

var messageKey, pathKey, hostnameKey = event.NewKey("message"), event.NewKey("path"), event.NewKey("hostname")

func newEncoder(o Options) (*encoder, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("find the host's name: %w", err)
	}
	e := &encoder{
		eventType: cmp.Or(o.Type, o.Fields["type"], "log"), tag: o.Tag, hostname: hostname, maxDepth: o.MaxDepth,
	}
	switch strings.ToLower(o.Codec) {
	case "", codecPlain:
	case codecJSON:
		e.json = true
	case codecNginx:
		if o.Multiline != nil || o.Transactions != nil {
			return nil, errors.New("codec nginx reads single lines: remove multiline and transactionline")
		}
		if o.Beacons == nil {
			return nil, errors.New("codec nginx was given no beacon parser")
		}
		e.beacons = o.Beacons.NewEncoder()
	default:
		return nil, fmt.Errorf("codec is %q: use plain, json or nginx", o.Codec)
	}
	for _, name := range slices.Sorted(maps.Keys(o.Fields)) {
		if name != "type" || o.Fields[name] != e.eventType {
			e.fields = append(e.fields, field{event.NewKey(name), o.Fields[name]})
		}
	}
	_, e.ownPath = o.Fields["path"]
	_, e.ownOffset = o.Fields["offset"]
	if _, own := o.Fields["hostname"]; own {
		e.hostname = ""
	}
	return e, nil
}

// count adds a line to a tally.
func (e *encoder) count(t *tally, line []byte) {
	if t.Lines++; e.beacons != nil {
		t.Place.Advance(line)
	}
}

func (e *encoder) encode(b *event.Builder, t *trail, record merge.Record) (event.Event, error) {
	tag := e.tag
	e.tags = record.Flaws.AppendTags(e.tags[:0])
	switch {
	case e.beacons == nil:
		e.beginLog(b, t, record)
	case record.Flaws != 0:
		return event.Event{}, errors.New("the line is longer than buffer_size")
	default:
		var err error
		if tag, err = e.beacons.BeginLine(b, record.Text, t.position.Place); err != nil {
			return event.Event{}, err
		}
	}
	for _, f := range e.fields {
		b.PutString(f.key, f.value)
	}
	b.AddStrings("tags", e.tags)
	built := b.Finish()
	built.Tag = tag
	return built, nil
}

func (e *encoder) beginLog(b *event.Builder, t *trail, record merge.Record) {
	e.seed = binary.BigEndian.AppendUint64(append(e.seed[:0], t.id[:]...), uint64(record.Offset))
	e.seed = binary.BigEndian.AppendUint64(e.seed, xxh3.Hash(record.Text))
	when := time.UnixMilli(record.Time)
	hasPath, hasHostname, hasOffset := false, false, false
	adopted := false
	if e.json {
		var err error
		if e.members, err = event.AppendReceivedFields(e.members[:0], record.Text); err == nil {
			hasPath, hasHostname, hasOffset = e.has("path"), e.has("hostname"), e.has("offset")
			err = b.AdoptFields(e.members, event.Arrival{Time: when, Seed: e.seed, Type: e.eventType})
		}
		if adopted = err == nil; !adopted {
			e.tags = append(e.tags, "invalid_json")
		}
	}
	if !adopted {
		hasPath, hasHostname, hasOffset = false, false, false
		b.Begin(event.NewID(when, e.seed), e.eventType)
		b.Put(messageKey, record.Text)
	}
	// What a JSON line says of itself is left as it is.
	if !e.ownPath && !hasPath {
		b.PutString(pathKey, t.Path)
	}
	if e.hostname != "" && !hasHostname {
		b.PutString(hostnameKey, e.hostname)
	}
	if !e.ownOffset && !hasOffset {
		b.AddInt("offset", record.Offset)
	}
}

func (e *encoder) has(name string) bool {
	return slices.ContainsFunc(e.members, func(f event.Field) bool { return string(f.Name) == name })
}
