package query

import "bytes"

// The fields that the definitions rest on.
const (
	SiteField    = "site"
	PageField    = "page"
	VisitorField = "visitor"
	// SourceField is utm_source, else the host of an outside referrer. A direct visit lacks it.
	SourceField   = "source"
	CampaignField = "arg_utm_campaign"
	BrowserField  = "ua_browser"
	SystemField   = "ua_os"
	DeviceField   = "ua_device"
	CountryField  = "country"
	RefererField  = "referer"
	URLField      = "url"
	TagsField     = "tags"
	HitField      = "arg_t"
	// ErrorField groups errors: exceptions with the same description are one group.
	ErrorField    = "arg_exDescription"
	CategoryField = "arg_eventCategory"
	ActionField   = "arg_eventAction"
	LabelField    = "arg_eventLabel"
)

// The values that the definitions rest on.
const (
	BeaconType      = "web"
	BeaconURLSuffix = ".gif"
	BotDevice       = "bot"
	PrefetchTag     = "prefetch"
)

// Scope is a class of events.
type Scope string

// Every scope but Everything holds only beacons that are not tagged PrefetchTag. A beacon is an event
// of BeaconType that has a HitField, and whose URLField ends in BeaconURLSuffix.
const (
	Everything   Scope = "all"
	Beacons      Scope = "beacons"
	Pageviews    Scope = "pageviews"
	CustomEvents Scope = "events"
	Errors       Scope = "errors"
)

// Scopes lists every scope, the widest first.
func Scopes() []Scope { return []Scope{Everything, Beacons, Pageviews, CustomEvents, Errors} }

// Hit returns the first value of HitField that the scope's beacons have, or "" if any will do.
func (s Scope) Hit() string {
	switch s {
	case Pageviews:
		return "pageview"
	case CustomEvents:
		return "event"
	case Errors:
		return "exception"
	default:
		return ""
	}
}

// ScopeOf returns the narrowest scope of an event, given the first values of its fields
// and whether any of its tags is PrefetchTag.
func ScopeOf(eventType, url, hit []byte, prefetch bool) Scope {
	if prefetch || len(hit) == 0 || string(eventType) != BeaconType || !bytes.HasSuffix(url, []byte(BeaconURLSuffix)) {
		return Everything
	}
	for _, scope := range [...]Scope{Pageviews, CustomEvents, Errors} {
		if string(hit) == scope.Hit() {
			return scope
		}
	}
	return Beacons
}

// Dimensions lists the fields that the overview breaks pageviews down by.
func Dimensions() []string {
	return []string{PageField, SourceField, CampaignField, BrowserField, SystemField, DeviceField, CountryField}
}
