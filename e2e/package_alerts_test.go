package e2e

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/alogd/alogd/internal/testserver"
)

func TestAlertRules(t *testing.T) {
	promtool, dir := installedProgram(t, "promtool", "bin/promtool"), t.TempDir()
	rules := readText(t, "../deploy/alerts.yml")
	writeFile(t, dir, "alerts.yml", rules)
	writeFile(t, dir, "alogd-token", "a token")
	mustExec(t, dir, promtool, "check", "config", writeFile(t, dir, "prometheus.yml", documented(t, "deploying.md", "scrape_configs")))

	cases := readText(t, "testdata/alerts.yml")
	mustExec(t, dir, promtool, "test", "rules", writeFile(t, dir, "cases.yml", cases))
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(rules, -1) {
		assert.Contains(t, cases, `alertname="`+alert[1]+`"`, "no case makes it fire")
	}
}

func TestAlertsNameRealMetrics(t *testing.T) {
	d := start(t, t.TempDir(), "index", "--from", "redis://"+testserver.Redis(t).Addr, "--from", "heartbeat:", "--to", "file:out.json")
	rules := readText(t, "../deploy/alerts.yml")
	metrics := regexp.MustCompile(`alogd_\w+`).FindAllString(rules, -1)
	selectors := regexp.MustCompile(`kind=~"(.*?)"`).FindAllStringSubmatch(rules, -1)
	require.NotEmpty(t, metrics)
	require.NotEmpty(t, selectors)
	eventually(t, func(c *assert.CollectT) {
		_, scraped := send(c, http.MethodGet, d.AdminURL+"/metrics", "")
		for _, metric := range metrics {
			assert.True(c, regexp.MustCompile(`(?m)^`+metric+`[ {]`).MatchString(scraped), metric)
		}
		for _, selector := range selectors {
			for _, kind := range regexp.MustCompile(`\w+`).FindAllString(selector[1], -1) {
				assert.Contains(c, scraped, `alogd_problems{kind="`+kind+`"}`)
			}
		}
	})
}
