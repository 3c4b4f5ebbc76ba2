package useragent

import (
	"strings"

	mssola "github.com/mssola/useragent"
)

// maxName bounds each part of an answer, and with it the size of the cache.
const maxName = 32

func identify(header string) Agent {
	header = strings.Trim(header, " \t\"'")
	if header == "" || header == "-" {
		return Agent{}
	}
	parsed := mssola.New(header)
	var agent Agent
	if name, version, isBot := findBot(header, parsed); isBot {
		agent = Agent{Browser: name, Version: version, Device: Bot}
	} else {
		agent.OS, agent.OSVersion = findSystem(header, parsed)
		agent.Browser, agent.Version = findBrowser(header, agent.OS, parsed)
		agent.Device = findDevice(header, agent.OS, parsed)
	}
	for _, part := range [...]*string{&agent.Browser, &agent.Version, &agent.OS, &agent.OSVersion} {
		// The copy lets go of the header.
		*part = strings.Clone(strings.ToValidUTF8((*part)[:min(len(*part), maxName)], ""))
	}
	return agent
}

// versionAfter returns the number that follows a mark, as in "Mark/1.2", "Mark 1_2" or "Mark(1.2)".
func versionAfter(header, mark string) string {
	_, rest, _ := strings.Cut(header, mark)
	rest = strings.TrimLeft(rest, "/ (v")
	rest = rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789._"))]
	return strings.Trim(strings.ReplaceAll(rest, "_", "."), ".")
}

func containsAny(text string, marks ...string) bool {
	for _, mark := range marks {
		if strings.Contains(text, mark) {
			return true
		}
	}
	return false
}
