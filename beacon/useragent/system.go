package useragent

import (
	"strings"

	mssola "github.com/mssola/useragent"
)

// systems gives each system one name, where mssola passes on whatever the header calls it.
// The order matters: HarmonyOS claims to be Android, which claims to be Linux.
var systems = [...]rule{
	{"OpenHarmony", "HarmonyOS"}, {"HarmonyOS", "HarmonyOS"}, {"Windows Phone", "Windows Phone"}, {"KAIOS", "KaiOS"},
	{"Android", "Android"}, {"; Adr ", "Android"},
	{"iPhone OS", "iOS"}, {"CPU OS", "iOS"}, {"iPad", "iOS"}, {"iPhone", "iOS"},
	{"CrOS", "ChromeOS"}, {"Mac OS X", "macOS"}, {"Macintosh", "macOS"}, {"Tizen", "Tizen"},
}

func findSystem(header string, parsed *mssola.UserAgent) (name, version string) {
	for _, system := range &systems {
		if strings.Contains(header, system.mark) {
			return system.name, versionAfter(header, system.mark)
		}
	}
	switch info := parsed.OSInfo(); {
	case info.Name == "Windows":
		return info.Name, info.Version
	case strings.Contains(header, "Windows"):
		return "Windows", ""
	case strings.Contains(header, "Linux"):
		return "Linux", ""
	default:
		return info.Name, ""
	}
}

func findDevice(header, system string, parsed *mssola.UserAgent) string {
	switch {
	case system == "Windows" || strings.Contains(header, "(PC;"):
		return Desktop // old Windows claims "Tablet PC" on any machine
	case containsAny(header, "iPad", "Tablet", "Kindle"):
		return Tablet
	case system == "iOS" || containsAny(header, "Mobi", "Phone", "Opera Mini"):
		return Mobile
	case (system == "Android" || system == "HarmonyOS") && strings.Contains(header, "Safari/"):
		return Tablet // browsers there say Mobile on phones only
	case system == "Android" || (parsed.Mobile() && system != "Linux" && system != "macOS"):
		return Mobile
	}
	return Desktop
}
