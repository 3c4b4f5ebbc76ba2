package forward

import (
	"encoding/base64"
	"errors"
	"math"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/alogd/alogd/event"
	"github.com/alogd/alogd/internal/inbound"
)

// metadataField holds what Fluent Bit sends beside a record, such as OpenTelemetry's attributes.
const metadataField = "fluent_metadata"

var (
	errNoEntry  = errors.New("an entry must be an array of a time and a record")
	errNoRecord = errors.New("a record must be a map")
	errBadKey   = errors.New("a record has an array or a map for a key")
	errBadTime  = errors.New("an entry's time must be Unix seconds or an EventTime, from 1970 to 9999")
)

// addEntries adds every entry of a stream. One that breaks off becomes unreadable with all that follows it.
func (d *decoder) addEntries(stream []byte) error {
	for len(stream) > 0 {
		count, rest, err := msgp.ReadArrayHeaderBytes(stream)
		when, rest := cut(rest)
		record, rest := cut(rest)
		if err == nil && count == 2 && record != nil {
			err = d.addEntry(stream[:len(stream)-len(rest)], when, record)
		} else if entry, after := cut(stream); entry != nil {
			rest, err = after, d.reject(entry, errNoEntry)
		} else {
			rest, err = nil, d.reject(stream, errNotMessagePack)
		}
		if err != nil {
			return err
		}
		stream = rest
	}
	return nil
}

// addEntry makes an event of a time and a record, or else an unreadable record of whole.
func (d *decoder) addEntry(whole, when, record []byte) error {
	var metadata []byte
	if count, rest, err := arrayHeader(when); err == nil && count == 2 {
		when, metadata = cut(rest)
	}
	if isGroupMarker(when) {
		return nil
	}
	return d.window.Take(len(whole), func() (event.Event, error) {
		if err := d.adopt(when, metadata, record); err != nil {
			return event.Event{}, err
		}
		e := d.builder.Finish()
		e.Tag, e.Label = d.tag, d.label
		return e, nil
	}, func() []byte { return d.readable(whole) })
}

func (d *decoder) reject(value []byte, cause error) error {
	return d.window.Take(0, func() (event.Event, error) { return event.Event{}, cause }, func() []byte { return d.readable(value) })
}

// isGroupMarker recognises the entries with which Fluent Bit opens and closes a group. Their times are -1 and -2.
func isGroupMarker(when []byte) bool {
	seconds, nanos, ok := eventTime(when)
	return ok && seconds >= math.MaxUint32-1 && nanos == 0
}

func (d *decoder) adopt(when, metadata, record []byte) error {
	at, err := d.readTime(when)
	if err != nil {
		return err
	}
	count, rest, err := msgp.ReadMapHeaderBytes(record)
	if err != nil {
		return errNoRecord
	} else if count > event.MaxFields {
		return event.ErrTooManyFields
	}
	d.fields, d.values = d.fields[:0], d.values[:0]
	for range count {
		var name []byte
		if name, rest, err = readName(rest); err != nil {
			return err
		}
		if rest, err = d.addField(name, rest); err != nil {
			return err
		}
	}
	if len(metadata) > 0 {
		if members, _, err := msgp.ReadMapHeaderBytes(metadata); err == nil && members > 0 {
			if _, err := d.addField([]byte(metadataField), metadata); err != nil {
				return err
			}
		}
	}
	d.builder.Reset()
	return d.builder.AdoptFields(d.fields, event.Arrival{Time: at, Type: inbound.DefaultType})
}

func (d *decoder) addField(name, b []byte) (rest []byte, err error) {
	start := len(d.values)
	d.values, rest, err = appendJSON(d.values, b, d.builder.MaxDepth-1)
	d.fields = append(d.fields, event.Field{Name: name, Value: d.values[start:]})
	return rest, err
}

// readTime takes nil and 0 for the time of arrival, as Fluentd does.
func (d *decoder) readTime(value []byte) (time.Time, error) {
	at := time.Unix(-1, 0)
	switch msgp.NextType(value) {
	case msgp.NilType:
		return d.arrived, nil
	case msgp.IntType, msgp.UintType:
		if seconds, _, err := msgp.ReadInt64Bytes(value); err == nil {
			at = time.Unix(seconds, 0)
		}
	case msgp.Float32Type, msgp.Float64Type:
		if seconds, _, err := msgp.ReadFloat64Bytes(value); err == nil && seconds >= 0 && seconds < 1e12 {
			at = time.UnixMicro(int64(math.Round(seconds * 1e6)))
		}
	default:
		if seconds, nanos, ok := eventTime(value); ok {
			at = time.Unix(int64(seconds), int64(nanos))
		}
	}
	switch {
	case !event.ValidTime(at):
		return at, errBadTime
	case at.Unix() == 0:
		return d.arrived, nil
	}
	return at, nil
}

// readable returns a value as text for a dead letter: JSON if it is whole and small, or else base64.
func (d *decoder) readable(value []byte) []byte {
	if len(value) <= 64<<10 {
		if text, rest, err := appendJSON(nil, value, 2*d.builder.MaxDepth); err == nil && len(rest) == 0 {
			return text
		}
	}
	return base64.StdEncoding.AppendEncode(nil, value)
}
