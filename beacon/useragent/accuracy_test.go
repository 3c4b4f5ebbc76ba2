package useragent_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/beacon/useragent"
)

// BenchmarkAccuracy scores the parser on two public lists:
//
//	npm install --prefix /tmp/lists top-user-agents crawler-user-agents
//	ALOGD_TEST_AGENT_LISTS=/tmp/lists/node_modules go test -run - -bench Accuracy -benchtime 1x -v ./beacon/useragent
func BenchmarkAccuracy(b *testing.B) {
	folder := os.Getenv("ALOGD_TEST_AGENT_LISTS")
	if folder == "" {
		b.Skip("set ALOGD_TEST_AGENT_LISTS to the folder that holds the lists")
	}
	var browsers, crawlers []string
	var kinds []struct{ Instances []string }
	readJSON(b, filepath.Join(folder, "top-user-agents/src/index.json"), &browsers)
	readJSON(b, filepath.Join(folder, "crawler-user-agents/crawler-user-agents.json"), &kinds)
	for _, kind := range kinds {
		crawlers = append(crawlers, kind.Instances...)
	}
	score := func(unit string, headers []string, right func(string, useragent.Agent) bool) float64 {
		parser, count := useragent.NewParser(), 0
		for _, header := range headers {
			if agent := parser.Parse([]byte(header)); right(header, agent) {
				count++
			} else if testing.Verbose() {
				b.Logf("missed %s: %v", header, agent)
			}
		}
		percent := 100 * float64(count) / float64(len(headers))
		b.ReportMetric(percent, unit)
		return percent
	}
	b.ReportMetric(0, "ns/op")
	assert.GreaterOrEqual(b, score("%browsers", browsers, agreesWithHeader), 99.0)
	assert.GreaterOrEqual(b, score("%crawlers", crawlers, func(_ string, agent useragent.Agent) bool {
		return agent.Device == useragent.Bot
	}), 95.0)
}

// agreesWithHeader checks the browser, system and device. The list has no labels, so these patterns stand in for them.
func agreesWithHeader(header string, agent useragent.Agent) bool {
	label := func(patternsAndLabels ...string) string {
		for i := 0; i < len(patternsAndLabels); i += 2 {
			if regexp.MustCompile(patternsAndLabels[i]).MatchString(header) {
				return patternsAndLabels[i+1]
			}
		}
		return ""
	}
	return agent.Browser == label("Edg", "Edge", "OPR", "Opera", "Samsung", "Samsung Internet", "YaBr", "Yandex Browser",
		"Electron", "Electron", "Firefox|FxiOS", "Firefox", "Chrome|CriOS", "Chrome", "Safari", "Safari",
		"iPhone|iPad", "iOS WebView", "Macintosh", "macOS WebView") &&
		agent.OS == label("Windows", "Windows", "iPhone|iPad", "iOS", "Macintosh", "macOS", "Android", "Android",
			"CrOS", "ChromeOS", "Linux", "Linux") &&
		agent.Device == label("iPad", "tablet", "Mobile", "mobile", "Android", "tablet", "", "desktop")
}

func readJSON(b *testing.B, path string, into any) {
	text, err := os.ReadFile(path)
	require.NoError(b, err)
	require.NoError(b, json.Unmarshal(text, into))
}
