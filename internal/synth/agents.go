package synth

import (
	"strconv"
	"strings"
)

type agent struct {
	header string
	// slowness multiplies the timings of a page.
	slowness float64
	bot      bool
}

const (
	windows = "Mozilla/5.0 (Windows NT 10.0; Win64; x64"
	mac     = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7"
	iPhone  = "Mozilla/5.0 (iPhone; CPU iPhone OS {v}_{x} like Mac OS X"
	iPad    = "Mozilla/5.0 (iPad; CPU OS {v}_{x} like Mac OS X"
	android = "Mozilla/5.0 (Linux; Android "
	blink   = ") AppleWebKit/537.36 (KHTML, like Gecko) "
	webKit  = ") AppleWebKit/605.1.15 (KHTML, like Gecko) "
	chrome  = "Chrome/{v}.0.0.0 "
	minors  = "5,4,3,2,1,0"
	phones  = "14; SM-S918B,13; Pixel 7,14; V2309A,13; 2211133C,12; NOH-AN00,13; PGT-AN10"
)

// newAgents fills each template's {v} with recent versions and its {x} with variants, the first most often.
func newAgents() (agents choice[*agent]) {
	for _, family := range []struct {
		weight, slowness float64
		template         string
		newest, versions int
		variants         string
	}{
		{24, 1, windows + blink + chrome + "Safari/537.36", 140, 24, ""},
		{8, 0.8, mac + blink + chrome + "Safari/537.36", 140, 16, ""},
		{2, 0.9, "Mozilla/5.0 (X11; Linux x86_64" + blink + chrome + "Safari/537.36", 140, 10, ""},
		{6, 1, windows + blink + chrome + "Safari/537.36 Edg/{v}.0.0.0", 140, 14, ""},
		{5, 1.1, windows + "; rv:{v}.0) Gecko/20100101 Firefox/{v}.0", 143, 16, ""},
		{2, 1, "Mozilla/5.0 (X11; Linux x86_64; rv:{v}.0) Gecko/20100101 Firefox/{v}.0", 143, 10, ""},
		{5, 0.8, mac + webKit + "Version/{v}.{x} Safari/605.1.15", 18, 3, minors},
		{20, 1.9, android + "10; K" + blink + chrome + "Mobile Safari/537.36", 140, 24, ""},
		{2, 1.7, android + "10; K" + blink + chrome + "Safari/537.36", 140, 8, ""},
		{2, 1.8, android + "10; K" + blink + "SamsungBrowser/{v}.0 Chrome/130.0.0.0 Mobile Safari/537.36", 28, 6, ""},
		{2, 2.2, android + "{x}; wv" + blink + "Version/4.0 Chrome/130.0.6723.103 Mobile Safari/537.36 MicroMessenger/8.0.{v}", 60, 8, phones},
		{0.6, 2.3, android + "{x}" + blink + "Version/4.0 Chrome/100.0.4896.58 UCBrowser/{v}.1.0 Mobile Safari/537.36", 17, 3, phones},
		{0.6, 2.1, android + "{x}" + blink + "Version/4.0 Chrome/121.0.6167.71 MQQBrowser/{v}.2 Mobile Safari/537.36", 19, 3, phones},
		{0.8, 1.8, android + "12; HarmonyOS; NOH-AN00" + blink + "Chrome/114.0.5735.196 HuaweiBrowser/{v}.0.4 Mobile Safari/537.36", 16, 4, ""},
		{12, 1.3, iPhone + webKit + "Version/{v}.{x} Mobile/15E148 Safari/604.1", 18, 4, minors},
		{2, 1.5, iPhone + webKit + "Mobile/15E148 MicroMessenger/8.0.60", 18, 3, minors},
		{2, 1.2, iPad + webKit + "Version/{v}.{x} Mobile/15E148 Safari/604.1", 18, 3, minors},
	} {
		var members []*agent
		for age := range family.versions {
			for variant := range strings.SplitSeq(family.variants, ",") {
				header := strings.ReplaceAll(family.template, "{v}", strconv.Itoa(family.newest-age))
				members = append(members, &agent{header: strings.ReplaceAll(header, "{x}", variant), slowness: family.slowness})
			}
		}
		agents.addZipf(family.weight, members)
	}
	var bots []*agent
	for _, header := range []string{
		"Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
		"Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
		"Mozilla/5.0 (compatible; Baiduspider-render/2.0; +http://www.baidu.com/search/spider.html)",
		"Mozilla/5.0 (X11; Linux x86_64" + blink + "HeadlessChrome/138.0.0.0 Safari/537.36",
	} {
		bots = append(bots, &agent{header: header, slowness: 2.5, bot: true})
	}
	agents.addZipf(7, bots)
	return agents
}
