package synth

import (
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/alogd/alogd/beacon"
	"github.com/alogd/alogd/event"
)

// Encoder makes events and access lines from beacons, as a collector behind nginx would.
// It is not safe for concurrent use.
type Encoder struct {
	encoder *beacon.Encoder
	scratch event.Builder
	count   uint64
}

// NewEncoder returns an Encoder. A nil parser stands for the default settings and a fixed key.
func NewEncoder(parser *beacon.Parser) *Encoder {
	if parser == nil {
		parser, _ = beacon.NewParser(beacon.DefaultOptions(), []byte("synth")) // the defaults are valid
	}
	return &Encoder{encoder: parser.NewEncoder()}
}

// Event builds the beacon's event in b. The same beacons in the same order get the same ids.
func (e *Encoder) Event(b *event.Builder, sent Beacon) (event.Event, error) {
	e.count++
	milli := sent.Time.UnixMilli()
	random := xxh3.Hash128(binary.BigEndian.AppendUint64([]byte(sent.Query), e.count)).Bytes()
	hit := beacon.Hit{
		RequestID:  fmt.Appendf(nil, "%d.%03d-%x", milli/1000, milli%1000, random),
		ServerAddr: []byte("192.0.2.1"), Peer: []byte(sent.ClientIP),
		Host: []byte(sent.Host), URL: []byte("/t.gif"), Args: []byte(sent.Query),
		Cookies: []byte(sent.Cookie), Referer: []byte(sent.Referer), Agent: []byte(sent.UserAgent),
		Status: []byte("200"), Size: []byte("43"), ResponseTime: []byte("0.000"),
	}
	hit.ID, _ = beacon.EventID(hit.RequestID)
	tag, err := e.encoder.Begin(b, &hit)
	if err != nil {
		return event.Event{}, err
	}
	if sent.Country != "" {
		b.AddString("country", sent.Country)
	}
	made := b.Finish()
	made.Tag = tag
	return made, nil
}

// AppendLine appends the beacon's access line, with its newline.
func (e *Encoder) AppendLine(dst []byte, sent Beacon) ([]byte, error) {
	e.scratch.Reset()
	if _, err := e.Event(&e.scratch, sent); err != nil {
		return dst, err
	}
	return e.encoder.AppendLine(dst), nil
}
