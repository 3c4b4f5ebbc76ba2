package event

import "strings"

// BeaconType is the type of events made from beacons and access lines.
const BeaconType = "web"

// BeaconTag returns the tag for a beacon's hit type. The set is closed, since visitors choose the hit type.
func BeaconTag(hitType []byte) string {
	switch string(hitType) {
	case "pageview":
		return "web.pageview"
	case "event":
		return "web.event"
	case "timing":
		return "web.timing"
	case "exception":
		return "web.exception"
	}
	return "web.other"
}

// DefaultTag returns the tag that follows from the event's own fields: its BeaconTag, or else its type.
// A broker need not carry a tag that equals it.
func (e Event) DefaultTag() string {
	if eventType := e.Type(); string(eventType) != BeaconType {
		// A type cannot choose a label, or make a tag too long to carry.
		const maxLen = 1024
		return strings.ReplaceAll(strings.ToValidUTF8(string(eventType[:min(len(eventType), maxLen)]), ""), "@", "_")
	}
	return BeaconTag(e.Get("arg_t").First().Text(nil))
}
