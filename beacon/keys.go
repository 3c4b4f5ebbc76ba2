package beacon

import "github.com/alogd/alogd/event"

// The fields whose names are fixed.
var (
	versionKey      = event.NewKey("@version")
	uaBrowserKey    = event.NewKey("ua_browser")
	uaVersionKey    = event.NewKey("ua_version")
	uaOSKey         = event.NewKey("ua_os")
	uaOSVersionKey  = event.NewKey("ua_os_version")
	uaDeviceKey     = event.NewKey("ua_device")
	siteKey         = event.NewKey("site")
	pageKey         = event.NewKey("page")
	sourceKey       = event.NewKey("source")
	countryKey      = event.NewKey("country")
	sizeKey         = event.NewKey("size")
	responseTimeKey = event.NewKey("responsetime")
	visitorKey      = event.NewKey("visitor")
	keyIDKey        = event.NewKey("key_id")
	hostKey         = event.NewKey("host")
	clientIPKey     = event.NewKey("clientip")
	upstreamHostKey = event.NewKey("upstreamhost")
	httpHostKey     = event.NewKey("http_host")
	urlKey          = event.NewKey("url")
	forwardedForKey = event.NewKey("xff")
	refererKey      = event.NewKey("referer")
	agentKey        = event.NewKey("agent")
	statusKey       = event.NewKey("status")
)
