package redisconn

import (
	"bytes"
	"slices"

	"github.com/alogd/alogd/event"
)

// An element is the event's JSON. Routing names that the event does not imply go where Logstash indexes nothing:
//
//	{..., "@metadata":{"alogd_v1":{"tag":"app.db","label":"@AUDIT","own":...}}}
//
// "own" holds the event's own @metadata, if it has one, so that no key appears twice.
const (
	metadataField = "@metadata"
	routingField  = "alogd_v1"
)

// Element returns the list element for e. Nearly always that is e.JSON itself.
func Element(e event.Event) []byte {
	ordinary := e.Label == "" && (e.Tag == "" || e.Tag == e.DefaultTag())
	var own event.Value
	if bytes.Contains(e.JSON, []byte(metadataField)) {
		own = e.Get(metadataField)
	}
	// A field of the event's own that looks like routing is wrapped too, or it would be taken for that.
	if ordinary && member(own, routingField) == nil {
		return e.JSON
	}
	element := make([]byte, 0, len(e.JSON)+len(e.Tag)+len(e.Label)+64)
	if own == nil {
		element = append(element, e.JSON[:len(e.JSON)-1]...)
	} else {
		// own is a view of e.JSON, so their capacities tell where it lies.
		at := cap(e.JSON) - cap(own)
		key := bytes.LastIndexByte(e.JSON[:at], ',')
		element = append(append(element, e.JSON[:key]...), e.JSON[at+len(own):len(e.JSON)-1]...)
	}
	element = event.AppendEscaped(append(element, `,"`+metadataField+`":{"`+routingField+`":{"tag":"`...), []byte(e.Tag))
	element = append(event.AppendEscaped(append(element, `","label":"`...), []byte(e.Label)), '"')
	if own != nil {
		element = append(append(element, `,"own":`...), own...)
	}
	return append(element, "}}}"...)
}

// Decoder makes events of list elements. They stay valid until Builder is reset.
type Decoder struct {
	Builder event.Builder
	fields  []event.Field
}

// Decode reverses Element. An element from another product gets no tag, so that the input's applies.
func (d *Decoder) Decode(element []byte, arrival event.Arrival) (event.Event, error) {
	routing, err := d.begin(element, arrival)
	if err != nil {
		return event.Event{}, err
	}
	e := d.Builder.Finish()
	e.Tag, e.Label = string(member(routing, "tag").Text(nil)), string(member(routing, "label").Text(nil))
	if ours := bytes.Contains(element, e.IDText()); ours && e.Tag == "" {
		e.Tag = e.DefaultTag()
	}
	return e, nil
}

// begin begins the event without what Element added, and returns that.
func (d *Decoder) begin(element []byte, arrival event.Arrival) (routing event.Value, err error) {
	if d.Builder.AdoptOwn(element) {
		return nil, nil
	}
	if d.fields, err = event.AppendReceivedFields(d.fields[:0], element); err != nil {
		return nil, err
	}
	if at := find(d.fields, metadataField); at >= 0 {
		routing = member(d.fields[at].Value, routingField)
		if own := member(routing, "own"); own != nil {
			d.fields[at].Value = own
		} else if routing != nil {
			d.fields = slices.Delete(d.fields, at, at+1)
		}
	}
	return routing, d.Builder.AdoptFields(d.fields, arrival)
}

func find(fields []event.Field, name string) int {
	return slices.IndexFunc(fields, func(f event.Field) bool { return string(f.Name) == name })
}

// member returns the named member of an object, or nil.
func member(object event.Value, name string) event.Value {
	if !object.IsObject() {
		return nil
	}
	return event.Event{JSON: object}.Get(name)
}
